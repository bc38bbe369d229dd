"""Runs the program in the table, once for each frame."""

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, follower, named, one_of
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import READ_LATENCY, Read, pass_shape
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.layout import TABLE_BITS, Op


class Sequencer(Block):
    """While `frame` is high, fetches instructions from word 0 on, and starts the unit for each.

    `instruction` is stable from its `start_` pulse until `done`. After a decision, `descends` and
    `child` say what follows. `finished` pulses when there is an answer, or a `fault`; `sent` ends
    the frame. `decoding` and `running` drive the watchdog.

    A jump back, an unknown instruction, one that runs until the watchdog has `expired`, the end of
    the table and a frame of the `wrong_size` are faults. So no image runs for ever.
    """

    frame: Signal
    wrong_size: Signal
    read: Read
    entry: Signal
    instruction: Signal
    start_image: Signal
    start_pass: Signal
    start_feature: Signal
    start_decision: Signal
    decoding: Signal
    running: Signal
    expired: Signal
    done: Signal
    descends: Signal
    child: Signal
    finished: Signal
    fault: Signal
    sent: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        self._words = {
            Op.PASS: layout.layer_pass(build).words,
            Op.FEATURE: layout.feature(build).words,
            Op.DECIDE: layout.decide(build).words,
        }
        self._longest = max(self._words.values())
        inputs = ("frame", "wrong_size", "expired", "done", "descends", "sent")
        starts = ("start_image", "start_pass", "start_feature", "start_decision")
        super().__init__(
            dict.fromkeys(inputs, In(1))
            | dict.fromkeys((*starts, "decoding", "running", "finished", "fault"), Out(1))
            | {
                "read": Out(Read.signature(address=build.table.address_bits)),
                "entry": In(TABLE_BITS),
                "instruction": Out(TABLE_BITS * self._longest),
                "child": In(build.table.address_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        program_counter = Signal(range(2 * self._build.table.depth + self._longest))
        features_made = Signal(max(self._build.feature_slots, 1))
        backwards = Signal()
        asked_all = self._fetch(m, program_counter)
        starts = (self.start_image, self.start_pass, self.start_feature, self.start_decision)
        pulses = (*starts, self.finished)
        m.d.sync += [pulse.eq(0) for pulse in pulses]

        with m.FSM(name="step") as fsm:
            with m.State("IDLE"), m.If(self.frame):
                m.d.sync += [program_counter.eq(0), features_made.eq(0), self.start_image.eq(1)]
                m.next = "FETCH"
            with m.State("FETCH"):
                m.d.comb += self.read.valid.eq(1)
                with m.If(asked_all):
                    m.next = "DECODE"
            with m.State("DECODE"), m.If(self.decoding):
                self._decode(m, program_counter, features_made)
            with m.State("RUN"):
                m.d.comb += self.running.eq(1)
                with m.If(self.done):
                    m.next = "FETCH"
                with m.Elif(self.expired):
                    self._finish(m, fault=True)
            with m.State("DECIDE"), m.If(self.done):
                m.d.sync += backwards.eq(self.child < program_counter)
                with m.If(self.descends):
                    m.next = "JUMP"
                with m.Else():
                    self._finish(m, fault=False)
            with m.State("JUMP"):
                m.d.sync += program_counter.eq(self.child)
                m.next = "FETCH"
                with m.If(backwards):
                    self._finish(m, fault=True)
            with m.State("SEND"), m.If(self.sent):
                m.next = "IDLE"

        # The clock stops while a unit runs, which is nearly always.
        waiting = self.running & ~self.done & ~self.expired | fsm.ongoing("IDLE") & ~self.frame
        m.d.comb += self.active.eq(~waiting | Cat(pulses).any())
        return m

    def _fetch(self, m: Module, program_counter: Signal) -> Value:
        """Read as many words as the longest instruction has. The result marks the last read."""
        word_number = Signal(range(self._longest))
        asked_all = named(m, "asked_all", word_number == self._longest - 1)
        m.d.comb += self.read.address.eq(program_counter + word_number)
        with m.If(self.read.valid):
            m.d.sync += word_number.eq(Mux(asked_all, 0, word_number + 1))

        first_read = self.read.valid & (word_number == 0)
        arrivals = delayed(m, "arriving", first_read, READ_LATENCY + self._longest - 1)
        arrivals = arrivals[READ_LATENCY:]
        # The table is read for every output; the instruction's many flip-flops need not see that.
        # They take zeros from a reset's first cycle, since other followers depend on them.
        fetched = named(m, "fetched", Mux(Cat(arrivals).any() & ~ResetSignal(), self.entry, 0))
        for number, arrival in enumerate(arrivals):
            word = follower(m, f"word{number}", fetched, arrival)
            m.d.comb += self.instruction.word_select(number, TABLE_BITS).eq(word)
        m.d.comb += self.decoding.eq(arrivals[-1])
        return asked_all

    def _decode(self, m: Module, program_counter: Signal, features_made: Signal) -> None:
        """Start the instruction's unit, or step over a feature that this image already has."""
        build, shape = self._build, pass_shape(self._build)
        current = data.View(shape, self.instruction[: shape.size])
        length = one_of((current.op == op, Value.cast(words)) for op, words in self._words.items())
        m.d.sync += program_counter.eq(program_counter + length)
        m.next = "RUN"
        unknown = (current.op == 0) | (current.op == Op.FEATURE) & (build.feature_slots == 0)
        with m.If(self.wrong_size | unknown | (program_counter >= build.table.depth)):
            self._finish(m, fault=True)
        with m.Elif(current.op == Op.PASS):
            m.d.sync += self.start_pass.eq(1)
        with m.Elif(current.op == Op.DECIDE):
            m.d.sync += self.start_decision.eq(1)
            m.next = "DECIDE"
        if build.feature_slots:
            slot = current.stage[: (build.feature_slots - 1).bit_length()]
            with m.Elif(features_made.bit_select(slot, 1)):
                m.next = "FETCH"
            with m.Else():
                m.d.sync += [features_made.eq(features_made | 1 << slot), self.start_feature.eq(1)]

    def _finish(self, m: Module, *, fault: bool) -> None:
        m.d.sync += [self.finished.eq(1), self.fault.eq(fault)]
        m.next = "SEND"
