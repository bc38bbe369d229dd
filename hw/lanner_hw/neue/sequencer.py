"""Runs the program in the table, once for each frame."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, flow, register
from lanner_hw.neue.shapes import READ_LATENCY, pass_shape
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.layout import TABLE_BITS, Op

_FINE_BITS = 3


class Sequencer(wiring.Component):
    """While `frame` is high, fetches instructions from word 0 on, and starts the unit for each.

    `instruction` is stable from its `start_` pulse until `done`. After a decision, `goes_on` and
    `child` say what follows. `finished` pulses when there is an answer, or a `fault`; `sent` ends
    the frame.

    A jump back, an unknown instruction, one that runs for 2**`timeout` cycles, the end of the
    table and a `misfit` frame are faults. So no table can make an image run for ever.
    """

    frame: Signal
    misfit: Signal
    timeout: Signal
    read: Any
    entry: Signal
    instruction: Signal
    start_image: Signal
    start_pass: Signal
    start_feature: Signal
    start_decision: Signal
    done: Signal
    goes_on: Signal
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
        pulses = ("start_image", "start_pass", "start_feature", "start_decision", "finished")
        super().__init__(
            {name: In(1) for name in ("frame", "misfit", "done", "goes_on", "sent")}
            | {name: Out(1) for name in (*pulses, "fault")}
            | {
                "read": Out(flow(address=build.table.address_bits)),
                "timeout": In(layout.TIMEOUT_BITS),
                "entry": In(TABLE_BITS),
                "instruction": Out(TABLE_BITS * self._words[Op.PASS]),
                "child": In(build.table.address_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        build, longest = self._build, self._words[Op.PASS]
        counter = register("counter", range(2 * build.table.depth + longest))
        made = register("made", build.feature_slots)
        word = Signal(range(longest))
        arrived = self._fetch(m, word)
        m.d.comb += self.read.address.eq(counter + word)
        current = data.View(pass_shape(build), self.instruction[: pass_shape(build).size])
        slot = current.stage[: (build.feature_slots - 1).bit_length()]
        starts = (self.start_image, self.start_pass, self.start_feature, self.start_decision)
        m.d.sync += [pulse.eq(0) for pulse in (*starts, self.finished)]

        def finish(fault: int) -> None:
            m.d.sync += [self.finished.eq(1), self.fault.eq(fault)]
            m.next = "send"

        late = Signal()
        with m.FSM() as fsm:
            with m.State("idle"), m.If(self.frame):
                m.d.sync += [counter.eq(0), made.eq(0), self.start_image.eq(1)]
                m.next = "fetch"
            with m.State("fetch"):
                m.d.comb += self.read.valid.eq(1)
                m.d.sync += word.eq(word + 1)
                with m.If(word == longest - 1):
                    m.d.sync += word.eq(0)
                    m.next = "decode"
            with m.State("decode"), m.If(arrived):
                length = sum(Mux(current.op == op, words, 0) for op, words in self._words.items())
                m.d.sync += counter.eq(counter + length)
                m.next = "run"
                with m.If(self.misfit | (current.op == 0) | (counter >= build.table.depth)):
                    finish(fault=1)
                with m.Elif(current.op == Op.PASS):
                    m.d.sync += self.start_pass.eq(1)
                with m.Elif(current.op == Op.DECIDE):
                    m.d.sync += self.start_decision.eq(1)
                    m.next = "decide"
                with m.Elif(made.bit_select(slot, 1)):
                    m.next = "fetch"
                with m.Else():
                    m.d.sync += [made.eq(made | 1 << slot), self.start_feature.eq(1)]
            with m.State("run"):
                with m.If(self.done):
                    m.next = "fetch"
                with m.Elif(late):
                    finish(fault=1)
            with m.State("decide"), m.If(self.done):
                with m.If(self.goes_on):
                    m.next = "jump"
                with m.Else():
                    finish(fault=0)
                m.d.sync += (backwards := register("backwards", 1)).eq(self.child < counter)
            with m.State("jump"):
                m.d.sync += counter.eq(self.child)
                m.next = "fetch"
                with m.If(backwards):
                    finish(fault=1)
            with m.State("send"), m.If(self.sent):
                m.next = "idle"
        m.d.comb += late.eq(self._watch(m, fsm.ongoing("run"), arrived))
        return m

    def _watch(self, m: Module, running: Value, restart: Value) -> Value:
        """Whether an instruction has had its time. Most of the count is clocked only rarely."""
        fine = register("fine", _FINE_BITS)
        coarse = register("coarse", (1 << layout.TIMEOUT_BITS) - _FINE_BITS)
        with m.If(restart | running):
            m.d.sync += fine.eq(Mux(restart, 0, fine + 1))
        with m.If(restart | running & fine.all()):
            m.d.sync += coarse.eq(Mux(restart, 0, coarse + 1))
        return Cat(fine, coarse).bit_select(self.timeout, 1)

    def _fetch(self, m: Module, word: Signal) -> Value:
        """Take in as many words as the longest instruction has. The result marks the last."""
        longest = self._words[Op.PASS]
        opening = self.read.valid & (word == 0)
        turns = delayed(m, "turn", opening, READ_LATENCY + longest - 1, rare=True)[READ_LATENCY:]
        # The table is read for every output; the instruction's many flip-flops need not see that.
        entry = Mux(Cat(turns).any(), self.entry, 0)
        for number, turn in enumerate(turns):
            held = register(f"word{number}", TABLE_BITS)
            m.d.comb += self.instruction.word_select(number, TABLE_BITS).eq(held)
            with m.If(turn):
                m.d.sync += held.eq(entry)
        return turns[-1]
