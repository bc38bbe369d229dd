"""SAPPHIRE's result packet, and the trace of the stages from the N-block on."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import RESULT, TRACE, Trace
from lanner_hw.lib.idioms import named, one_of, register
from lanner_hw.sapphire.back.decision import SCORE
from lanner_hw.sapphire.back.fisher_sums import SUM
from lanner_hw.sapphire.back.loading import setting
from lanner_hw.sapphire.back.svm import DECISION
from lanner_hw.sapphire.front.ports import SUMMARY
from lanner_hw.sapphire.ports import HANDSHAKE, LOAD_WORDS, Handshake, Records, Values
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_hw.sapphire.tap import Tap, trace
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import Stage
from lanner_spec.sapphire.layout import POLYNOMIAL_BIT, Word, absent_units
from lanner_spec.streams import BAD_FRAME_BIT, FAULT_BIT


class Packet(wiring.Component):
    """Sends a packet for each `decision`, a word per cycle, with the checksums of its frame.

    The words that are known before the decision wait in a RAM, so that the earlier blocks can go on
    to the next frame. They are stored at the Fisher block's three `checkpoint`s, which are passed
    only once the packet before has left. A model that uses a unit that the build lacks makes
    every frame a fault.
    """

    load: Records
    descriptors: Values
    posteriors: Values
    sums: Values
    fisher: Values
    dots: Values
    scores: Records
    checkpoint: Handshake
    summary: stream.Interface
    decision: stream.Interface
    o: stream.Interface
    model_fault: Signal
    trace: list[Trace]
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._ram = RamGrid(Banks.of(build).packet)
        self._absent = absent_units(build)
        self._bad, self._fault = register("bad", 1), register("fault", 1)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "descriptors": In(Values.signature(payload=f.DESCRIPTOR.shape)),
                "posteriors": In(Values.signature(payload=f.POSTERIOR.shape)),
                "sums": In(Values.signature(payload=SUM.shape)),
                "fisher": In(Values.signature(payload=f.FISHER.shape)),
                "dots": In(Values.signature(payload=f.dot_format(build.max_terms).shape)),
                "scores": In(Records.signature(payload=SCORE)),
                "checkpoint": In(HANDSHAKE),
                "summary": In(stream.Signature(SUMMARY)),
                "decision": In(stream.Signature(DECISION)),
                "o": Out(stream.Signature(RESULT)),
                "model_fault": Out(1),
                "trace": Out(TRACE).array(len(Stage) * build.trace),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = self._ram
        sent = named(m, "sent", self.decision.valid & self.decision.ready)
        # The Fisher block's three stages never overlap, so they share a tap.
        shared = [self.posteriors, self.sums, self.fisher]
        taps = [
            self._tap(m, "descriptors", [self.descriptors], self.summary.ready),
            self._tap(m, "fisher", shared, self.checkpoint.ready),
            self._tap(m, "dots", [self.dots], sent),
        ]
        index, taken = self._send(m, taps[-1].checksum)
        self._store(m, taps[0].checksum, taps[1].checksum, sent)
        m.d.comb += [
            self.model_fault.eq(sent & self._fault),
            self.active.eq(
                Cat(self.load.valid, self._ram.en, taken, *(t.active for t in taps)).any()
            ),
        ]
        if self.trace:
            self._trace(m, index, taken, sent)
        return m

    def _tap(self, m: Module, name: str, sources: list[Values], clear: Value) -> Tap:
        """The checksum of whichever source is valid."""
        values = one_of((each.valid, each.payload) for each in sources)
        m.submodules[f"{name}_tap"] = tap = Tap(Stage[name.upper()], values.shape(), traced=False)
        m.d.comb += [
            tap.i.valid.eq(Cat(each.valid for each in sources).any()),
            tap.i.payload.eq(values),
            tap.clear.eq(clear),
        ]
        return tap

    def _store(self, m: Module, descriptors: Value, fisher: Value, sent: Signal) -> None:
        """Write the words from the count of points to the vector's checksum, and each score."""
        ram, summary = self._ram, self.summary.payload
        slot = Signal(range(Word.DOTS + 1), init=Word.POINTS.value)
        words = {
            Word.POINTS: summary.points,
            Word.CORNERS: summary.corner_checksum,
            Word.POOLED: summary.pooled_checksum,
            Word.DESCRIPTORS: descriptors,
        }
        summed_up = self.summary.valid | (slot > Word.DESCRIPTORS)
        storing = named(m, "storing", self.checkpoint.valid & summed_up & (slot != Word.DOTS))
        m.d.comb += [
            self.summary.ready.eq(storing & (slot == Word.DESCRIPTORS)),
            self.checkpoint.ready.eq(storing & (slot > Word.DESCRIPTORS)),
        ]
        choices = [(storing & (slot == word), value) for word, value in words.items()]
        choices += [(self.checkpoint.ready, fisher), (self.scores.valid, self.scores.payload.value)]
        m.d.comb += ram.wdata.eq(one_of(choices))
        with m.If(storing | self.scores.valid):
            m.d.comb += [ram.en.eq(1), ram.we.eq(1)]
            m.d.comb += ram.addr.eq(Mux(storing, slot, Word.SCORES + self.scores.payload.object))
        with m.If(storing):
            m.d.sync += slot.eq(slot + 1)
        with m.Elif(sent):
            m.d.sync += slot.eq(slot.init)
        lacking = Cat(setting(m, self.load, name) for name in self._absent).any()
        with m.If(self.summary.ready):
            m.d.sync += [self._bad.eq(summary.bad), self._fault.eq(summary.fault | lacking)]

    def _send(self, m: Module, dots_checksum: Value) -> tuple[Signal, Signal]:
        """Offer the packet's words. Returns the word's number, and whether it is taken."""
        ram, decision, out = self._ram, self.decision.payload, self.o.payload
        index = Signal(range(Word.SCORES + f.MAX_OBJECTS))
        taken, following = (
            named(m, "taken", self.o.valid & self.o.ready),
            named(m, "following", index + 1),
        )
        fault = self._fault | decision.fault
        words = {
            Word.LABEL: decision.label | self._bad << BAD_FRAME_BIT | fault << FAULT_BIT,
            Word.SCORE: decision.score,
            Word.LINEAR_SCORE: decision.linear_score,
            Word.DOTS: dots_checksum,
            Word.FIRED: decision.fired,
        }
        choices = [(index == word, value) for word, value in words.items()]
        choices += [
            (~index.matches(*words), ram.rdata),
            (index == Word.POINTS, decision.polynomial << POLYNOMIAL_BIT),
        ]
        last_word = Mux(decision.last_object == 0, Word.DOTS, Word.SCORES + decision.last_object)
        m.d.comb += [
            self.o.valid.eq(self.decision.valid),
            out.word.eq(one_of(choices)),
            out.last.eq(index == last_word),
            self.decision.ready.eq(self.o.ready & out.last),
            ram.en.eq(taken & ~out.last & ~following.matches(*words)),
            ram.addr.eq(following),
        ]
        with m.If(taken):
            m.d.sync += index.eq(Mux(out.last, 0, following))
        return index, taken

    def _trace(self, m: Module, index: Signal, taken: Signal, sent: Signal) -> None:
        decision, checkpoint = self.decision.payload, self.checkpoint.ready
        scores = Array([decision.linear_score, decision.score, decision.label])
        stages = {
            Stage.DESCRIPTORS: (
                self.descriptors.valid,
                self.descriptors.payload,
                self.summary.ready,
            ),
            Stage.POSTERIORS: (self.posteriors.valid, self.posteriors.payload, checkpoint),
            Stage.SUMS: (self.sums.valid, self.sums.payload, checkpoint),
            Stage.FISHER: (self.fisher.valid, self.fisher.payload, checkpoint),
            Stage.DOTS: (self.dots.valid, self.dots.payload, sent),
            Stage.SCORE: (taken & (index < len(scores)), Value.cast(scores[index]), sent),
        }
        for channel, (stage, source) in zip(self.trace, stages.items(), strict=True):
            trace(m, channel, stage.value, *source)
