"""Sums over a cell."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, hold, lowest_bit, named, one_of, register
from lanner_hw.neue.features.formats import LANES, TERMS, CellValues
from lanner_spec.neue.features import CELL_SUM, CHANNELS

SUMS = CellValues.signature(value=CELL_SUM.shape, last=1)


class Pool(wiring.Component):
    """Sixteen accumulators on eight adders.

    `cell_end` comes with a cell's last terms. The sums that `mask` names then leave, one per
    cycle from three cycles later, and are cleared; no terms may come for as many cycles.
    `last`, given with `cell_end`, marks the last of those sums.
    """

    start: Signal
    mask: Signal
    terms: data.View
    cell_end: Signal
    last: Signal
    o: CellValues

    def __init__(self) -> None:
        super().__init__(
            {
                "start": In(1),
                "mask": In(CHANNELS),
                "terms": In(TERMS),
                "cell_end": In(1),
                "last": In(1),
                "o": Out(SUMS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # One register clears a sum and reads it; at the start, all are cleared and none is read.
        clear = Signal(CHANNELS)
        self._drain(m, self._accumulate(m, clear), clear)
        return m

    def _accumulate(self, m: Module, clear: Signal) -> list[Signal]:
        wanted, add = named(m, "wanted", self.terms.add & self.mask), Signal(CHANNELS)
        m.d.sync += add.eq(wanted)
        sums = [register(f"sum{k}", CELL_SUM.shape) for k in range(CHANNELS)]
        for lane in range(LANES):
            first, second = pair = 2 * lane, 2 * lane + 1
            with m.If(wanted[first] | wanted[second]):
                term = hold(m, f"term{lane}", self.terms["values"][lane])
                to_second = hold(m, f"to_second{lane}", wanted[second])
            total = Mux(to_second, sums[second], sums[first]) + term
            total = named(m, f"total{lane}", total[: CELL_SUM.bits])
            for k in pair:
                with m.If(add[k] | clear[k]):
                    m.d.sync += sums[k].eq(Mux(clear[k], 0, total))
        return sums

    def _drain(self, m: Module, sums: list[Signal], clear: Signal) -> None:
        waiting, last_cell = Signal(CHANNELS), Signal()
        draining, ending = Signal(), Signal()
        chosen = named(m, "chosen", lowest_bit(waiting))
        with m.If(self.cell_end):
            m.d.sync += [waiting.eq(self.mask), last_cell.eq(self.last)]
        with m.Elif(waiting.any()):
            m.d.sync += waiting.eq(waiting & ~chosen)
        m.d.sync += [
            clear.eq(Mux(self.start, self.mask, chosen)),
            draining.eq(waiting.any()),
            ending.eq(last_cell & (waiting == chosen)),
            self.o.valid.eq(draining),
            self.o.last.eq(draining & ending),
        ]
        picked = one_of((clear[k], total) for k, total in enumerate(sums))
        m.d.comb += self.o.value.eq(held(m, "picked", picked, draining))
