"""The Fisher-vector block: from a frame's descriptors to one vector."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, held, named
from lanner_hw.sapphire.back.fisher_cursor import FisherCursor
from lanner_hw.sapphire.back.fisher_lanes import FisherLanes
from lanner_hw.sapphire.back.fisher_norm import FISHER_ELEMENT, FisherNorm
from lanner_hw.sapphire.back.fisher_sums import SUM, FisherSums
from lanner_hw.sapphire.back.posterior import Posterior
from lanner_hw.sapphire.gating import add_gated
from lanner_hw.sapphire.ports import HANDSHAKE, LOAD_WORDS, Handshake, Records, Values
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild


class Fisher(wiring.Component):
    """Eq. 7–10, with each lane working on one dimension at a time.

    A descriptor comes on `i` as W words. The lanes measure its distance from each of the K
    components (K·W cycles); then each component whose posterior is not zero has its sums updated
    (W + 1 cycles), and the others are skipped. After `end` the sums are read twice, and the vector
    leaves on `o`.

    `posteriors` and `sums` show those stages' values. The block waits at a `checkpoint` after the
    last of a frame's posteriors, of its sums and of its vector. The first must not be passed until
    the SVM can take a vector.
    """

    load: Records
    i: stream.Interface
    end: Handshake
    checkpoint: Handshake
    o: Records
    posteriors: Values
    sums: Values
    busy: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lane_count, self._deep = build.fisher_lanes, build.deep_pipelines
        self._cursor, self._lanes = FisherCursor(build), FisherLanes(build)
        self._posterior, self._sums = Posterior(build), FisherSums(build)
        self._norm = FisherNorm(build)
        # Whether the sums are this frame's. They are cleared while its first point is measured.
        self._begun = Signal(name="begun")
        self._scan_read, self._second_scan = Signal(name="scan_read"), Signal(name="second_scan")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(stream.Signature(build.fisher_lanes * f.DESCRIPTOR.bits)),
                "end": In(HANDSHAKE),
                "checkpoint": Out(HANDSHAKE),
                "o": Out(Records.signature(payload=FISHER_ELEMENT)),
                "posteriors": Out(Values.signature(payload=f.POSTERIOR.shape)),
                "sums": Out(Values.signature(payload=SUM.shape)),
                "busy": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, posterior, norm = Module(), self._posterior, self._norm
        m.submodules.cursor = cursor = self._cursor
        m.submodules.lanes = lanes = self._lanes
        working = add_gated(m, platform, posterior=posterior, sums=self._sums, norm=norm)
        loaded = (cursor.load, lanes.load, posterior.load, norm.load)
        wiring.connect(m, wiring.flipped(self.load), *loaded)
        wiring.connect(m, lanes.parts, posterior.i)
        wiring.connect(m, norm.o, wiring.flipped(self.o))
        m.d.comb += [
            lanes.i.valid.eq(self.i.valid & self.i.ready),
            lanes.i.payload.eq(self.i.payload),
            lanes.word.eq(cursor.word),
            lanes.address.eq(cursor.address),
            lanes.last_word.eq(cursor.word_end),
            self.posteriors.valid.eq(posterior.o.valid & posterior.o.ready),
            self.posteriors.payload.eq(posterior.o.payload.value),
        ]
        self._connect_sums(m)
        last_lane = self._offer_sums(m)
        with m.FSM(name="fisher") as fsm:
            self._point_states(m)
            self._frame_states(m, last_lane)

        no_word = fsm.ongoing("LOAD") & ~self.i.valid
        held_up = fsm.ongoing("FLUSH") & ~self.end.ready
        m.d.comb += self.busy.eq(~no_word & ~held_up)
        ending = no_word & self.end.valid
        m.d.comb += self.active.eq(self.load.valid | self.busy | ending | lanes.busy | working)
        return m

    def _connect_sums(self, m: Module) -> None:
        """They are updated behind the lanes, and cleared and scanned at the cursor."""
        lanes, sums, request = self._lanes, self._sums, self._sums.i
        clearing = named(m, "clearing", lanes.measure & ~self._begun)
        # A posterior reaches the sums together with the first terms that it weighs.
        taken = named(m, "taken", self.posteriors.valid & ~self._posterior.o.payload.zero)
        due = delayed(m, "posterior_due", taken, lanes.latency, rare=True)[-1]
        posterior = held(m, "posterior_taken", self.posteriors.payload, taken)
        m.d.comb += [
            sums.posterior.eq(held(m, "posterior_in_use", posterior, due)),
            sums.terms.eq(lanes.terms),
            request.valid.eq(lanes.updates.valid | clearing | self._scan_read),
            request.payload.address.eq(
                Mux(lanes.updates.valid, lanes.updates.payload, self._cursor.address)
            ),
            request.payload.keep.eq(self._begun),
            request.payload.write.eq(~self._scan_read),
        ]

    def _point_states(self, m: Module) -> None:
        """Store a descriptor, measure its distances, and update the sums of its components."""
        cursor, lanes, posteriors = self._cursor, self._lanes, self._posterior.o

        def leave_component() -> None:
            m.next = "WEIGH"
            with m.If(cursor.component_end):
                m.next = "LOAD"

        with m.State("LOAD"):
            m.d.comb += [self.i.ready.eq(1), cursor.step_word.eq(self.i.valid)]
            with m.If(self.i.valid & cursor.word_end):
                m.d.comb += self._posterior.start.eq(1)
                m.next = "MEASURE"
            with m.Elif(~self.i.valid & self.end.valid):
                m.next = "FLUSH"
        with m.State("MEASURE"):
            m.d.comb += [lanes.measure.eq(1), cursor.step.eq(1)]
            with m.If(cursor.word_end & cursor.component_end):
                m.d.sync += self._begun.eq(1)
                m.next = "WEIGH"
        with m.State("WEIGH"):
            # Deep sums write late, so two updates must lie further apart.
            m.d.comb += posteriors.ready.eq(~lanes.updates.valid if self._deep else 1)
            with m.If(self.posteriors.valid & posteriors.payload.zero):
                m.d.comb += cursor.skip.eq(1)
                leave_component()
            with m.Elif(self.posteriors.valid):
                m.next = "UPDATE"
        with m.State("UPDATE"):
            m.d.comb += [lanes.update.eq(1), cursor.step.eq(1)]
            with m.If(cursor.word_end):
                leave_component()

    def _frame_states(self, m: Module, last_lane: Value) -> None:
        """Give the norm every sum twice, and start afresh."""
        norm, checkpoint = self._norm, self.checkpoint
        with m.State("FLUSH"):
            m.d.comb += checkpoint.valid.eq(~self._lanes.busy)
            with m.If(checkpoint.ready):
                m.d.comb += [norm.start.eq(1), self.end.ready.eq(1)]
                m.next = "READ"
        with m.State("READ"):
            m.d.comb += self._scan_read.eq(1)
            m.next = "AWAIT"
        with m.State("AWAIT"):
            m.next = "OFFER"
        with m.State("OFFER"):
            m.d.comb += norm.i.valid.eq(1)
            with m.If(norm.i.ready & norm.i.payload.last):
                m.next = "SCANNED"
            with m.Elif(norm.i.ready & last_lane):
                m.next = "READ"
        with m.State("SCANNED"), m.If(~self._second_scan | norm.o.valid & norm.o.payload.last):
            m.next = "SETTLE"
        with m.State("SETTLE"):  # A checksum takes two cycles.
            m.next = "CHECK"
        with m.State("CHECK"):
            m.d.comb += checkpoint.valid.eq(1)
            with m.If(checkpoint.ready):
                m.d.sync += self._second_scan.eq(~self._second_scan)
                m.next = "READ"
                with m.If(self._second_scan):
                    m.d.sync += self._begun.eq(0)
                    m.next = "LOAD"

    def _offer_sums(self, m: Module) -> Signal:
        """Walk the sums as the norm takes them, means first. Returns whether a word ends."""
        cursor, offer = self._cursor, self._norm.i
        lane, variances = Signal(range(max(2, self._lane_count))), Signal()
        last_lane = named(m, "last_lane", lane == self._lane_count - 1)
        run_end = named(m, "run_end", last_lane & cursor.word_end)
        kind_end = named(m, "kind_end", run_end & cursor.component_end)
        taken = named(m, "sum_taken", offer.valid & offer.ready)
        with m.If(taken):
            m.d.comb += cursor.step.eq(last_lane)
            m.d.sync += lane.eq(Mux(last_lane, 0, lane + 1))
            with m.If(kind_end):
                m.d.sync += variances.eq(~variances)
        both = self._sums.o[lane if self._lane_count > 1 else 0]
        m.d.comb += [
            offer.payload.value.eq(Mux(offer.valid, Mux(variances, both.variance, both.mean), 0)),
            offer.payload.run_end.eq(run_end),
            offer.payload.last.eq(kind_end & variances),
            self.sums.valid.eq(taken & ~self._second_scan),
            self.sums.payload.eq(offer.payload.value),
        ]
        return last_lane
