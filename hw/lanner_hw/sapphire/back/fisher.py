"""The Fisher-vector block: from a frame's descriptors to one vector."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.back.fisher_cursor import FisherCursor
from lanner_hw.sapphire.back.fisher_lanes import FisherLanes
from lanner_hw.sapphire.back.fisher_norm import FISHER_ELEMENT, FisherNorm
from lanner_hw.sapphire.back.fisher_sums import SUM, FisherSums
from lanner_hw.sapphire.back.posterior import Posterior
from lanner_hw.sapphire.gating import add_gated, register_flags
from lanner_hw.sapphire.ports import HANDSHAKE, LOAD_WORDS, Handshake, Records, Values
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild


class Fisher(wiring.Component):
    """Eq. 7–10, with each lane working on one dimension at a time.

    A descriptor comes on `i` as W words. The lanes measure its distance from each of the K
    components (K·W cycles); then each component whose posterior is not zero has its sums updated
    (2·W cycles), and the others are skipped. On `end`, once `free` says that the SVM can take it,
    the sums are read twice (4·K·D cycles) and the vector leaves on `o`; then `end` is taken.

    `posteriors` and `sums` show those stages' values.
    """

    load: Records
    i: stream.Interface
    end: Handshake
    free: Signal
    o: Records
    posteriors: Values
    sums: Values
    busy: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lane_count = build.fisher_lanes
        self._cursor, self._lanes = FisherCursor(build), FisherLanes(build)
        self._posterior, self._sums = Posterior(build), FisherSums(build)
        self._norm = FisherNorm(build)
        # The components that this frame has updated. The others' sums count as zeros.
        self._touched = Signal(build.max_components, name="touched")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(stream.Signature(build.fisher_lanes * f.DESCRIPTOR.bits)),
                "end": In(HANDSHAKE),
                "free": In(1),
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
        wiring.connect(m, lanes.distances, posterior.i)
        wiring.connect(m, norm.o, wiring.flipped(self.o))

        is_touched = named(m, "is_touched", self._touched.bit_select(cursor.component, 1))
        was_touched, terms, request = register("was_touched", 1), lanes.terms.payload, self._sums.i
        m.d.comb += [
            lanes.i.valid.eq(self.i.valid & self.i.ready),
            lanes.i.payload.eq(self.i.payload),
            lanes.word.eq(cursor.word),
            lanes.address.eq(cursor.address),
            lanes.last_word.eq(cursor.word_end),
            request.valid.eq(lanes.terms.valid),
            request.payload.terms.eq(terms.terms),
            request.payload.address.eq(terms.address),
            request.payload.row.eq(terms.row),
            request.payload.keep.eq(was_touched),
            request.payload.add.eq(1),
            self.posteriors.valid.eq(posterior.o.valid & posterior.o.ready),
            self.posteriors.payload.eq(posterior.o.payload),
        ]
        scanning, second_scan = Signal(), Signal()
        scan_end = self._scan(m, scanning, second_scan, is_touched)
        with m.FSM(name="fisher") as fsm:
            self._point_states(m, is_touched, was_touched)
            self._frame_states(m, scanning, second_scan, scan_end)

        resting = named(m, "resting", fsm.ongoing("LOAD") | fsm.ongoing("FLUSH"))
        flag_moves = register_flags(m, [(self.busy, lanes.i.valid | ~resting)])
        starting = self.i.valid | fsm.ongoing("LOAD") & self.end.valid
        m.d.comb += self.active.eq(
            self.load.valid | starting | ~resting | lanes.busy | working | flag_moves
        )
        return m

    def _point_states(self, m: Module, is_touched: Signal, was_touched: Signal) -> None:
        """Store a descriptor, measure its distances, and update the sums of its components."""
        cursor, posteriors = self._cursor, self._posterior.o

        def take_posterior() -> None:
            m.d.comb += posteriors.ready.eq(1)
            with m.If(cursor.component_end):
                m.next = "LOAD"
            with m.Else():
                m.next = "WEIGH"

        with m.State("LOAD"):
            m.d.comb += [self.i.ready.eq(1), cursor.step_word.eq(self.i.valid)]
            with m.If(self.i.valid & cursor.word_end):
                m.next = "MEASURE"
            with m.Elif(~self.i.valid & self.end.valid):
                m.next = "FLUSH"
        with m.State("MEASURE"):
            m.d.comb += [self._lanes.measure.eq(1), cursor.step.eq(1)]
            with m.If(cursor.word_end & cursor.component_end):
                m.next = "WEIGH"
        with m.State("WEIGH"), m.If(posteriors.valid):
            with m.If(posteriors.payload == 0):
                m.d.comb += cursor.skip.eq(1)
                take_posterior()
            with m.Else():
                # The divider keeps two updates further apart than the pipeline is long.
                m.d.sync += [
                    self._sums.posterior.eq(posteriors.payload),
                    was_touched.eq(is_touched),
                    self._touched.bit_select(cursor.component, 1).eq(1),
                ]
                m.next = "UPDATE"
        with m.State("UPDATE"):
            m.d.comb += self._lanes.update.eq(1)
            m.next = "STEP"
        with m.State("STEP"):
            m.d.comb += cursor.step.eq(1)
            with m.If(cursor.word_end):
                take_posterior()
            with m.Else():
                m.next = "UPDATE"

    def _frame_states(
        self, m: Module, scanning: Signal, second_scan: Signal, scan_end: Value
    ) -> None:
        """Scan the sums twice, and start afresh."""
        norm = self._norm
        with m.State("FLUSH"), m.If(self.free & ~self._lanes.busy & ~self._sums.busy):
            m.d.comb += norm.start.eq(1)
            m.next = "SCAN"
        with m.State("SCAN"):
            m.d.comb += scanning.eq(1)
            with m.If(scan_end):
                m.next = "SCANNED"
        with m.State("SCANNED"):
            with m.If(norm.again):
                m.d.sync += second_scan.eq(1)
                m.next = "SCAN"
            with m.If(norm.o.valid & norm.o.payload.last):
                m.next = "DONE"
        with m.State("DONE"):
            m.d.comb += self.end.ready.eq(1)
            m.d.sync += [self._touched.eq(0), second_scan.eq(0)]
            m.next = "LOAD"

    def _scan(self, m: Module, scanning: Signal, second_scan: Signal, is_touched: Signal) -> Signal:
        """Give the norm a sum per cycle, means first. Returns whether this is the last."""
        cursor, request, out = self._cursor, self._sums.i, self._norm.i
        lane, row = Signal(range(max(2, self._lane_count))), Signal()
        last_lane = named(m, "last_lane", lane == self._lane_count - 1)
        run_end = named(m, "run_end", last_lane & cursor.word_end)
        row_end = named(m, "row_end", run_end & cursor.component_end)
        scan_end = named(m, "scan_end", row_end & row)
        with m.If(scanning):
            m.d.comb += cursor.step.eq(last_lane)
            m.d.sync += lane.eq(Mux(last_lane, 0, lane + 1))
            with m.If(row_end):
                m.d.sync += row.eq(~row)

        p = Pipeline(m, "scan", scanning, lane=lane, run_end=run_end, last=scan_end)
        p.stage(address=cursor.address, row=row, keep=is_touched)
        with m.If(p.valid):
            m.d.comb += [
                request.valid.eq(p["lane"] == 0),
                request.payload.address.eq(p["address"]),
                request.payload.row.eq(p["row"]),
                request.payload.keep.eq(p["keep"]),
                request.payload.add.eq(0),
            ]
        for _ in range(FisherSums.READ_LATENCY):
            p.stage()
        p.stage(value=self._sums.o[p["lane"] if self._lane_count > 1 else 0])
        m.d.comb += [
            out.valid.eq(p.valid),
            out.payload.value.eq(p["value"]),
            out.payload.run_end.eq(p["run_end"]),
            out.payload.last.eq(p["last"]),
            self.sums.valid.eq(p.valid & second_scan),
            self.sums.payload.eq(p["value"]),
        ]
        return scan_end
