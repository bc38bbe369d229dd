"""Sums over a cell, and the one place where a feature drops bits."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import flow, hold, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.square_root import pipeline_square_root
from lanner_hw.neue.features.formats import BYTE, LANES, SUM_BITS, TERMS
from lanner_spec.neue.features import (
    CELL_BITS,
    CHANNELS,
    COLOUR_MEAN,
    RESPONSE,
    TEXTURE_MEAN,
)

SUMS, BYTES = flow(value=SUM_BITS, last=1), flow(value=BYTE, last=1)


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
    o: Any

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
        wanted = self.terms.add & self.mask
        # One register clears a sum and reads it; at the start, all are cleared and none is read.
        add, clear = Signal(CHANNELS), Signal(CHANNELS)
        m.d.sync += add.eq(wanted)
        sums = [Signal(SUM_BITS, name=f"sum_{k}", reset_less=True) for k in range(CHANNELS)]
        for lane in range(LANES):
            pair = 2 * lane, 2 * lane + 1
            with m.If(wanted.word_select(lane, 2).any()):
                value = hold(m, f"term_{lane}", self.terms["values"][lane])
                second = hold(m, f"second_{lane}", wanted[pair[1]])
            total = Mux(second, sums[pair[1]], sums[pair[0]]) + value
            for k in pair:
                with m.If(add[k] | clear[k]):
                    m.d.sync += sums[k].eq(Mux(clear[k], 0, total))

        left = Signal(CHANNELS)
        draining, final = Signal(), Signal(reset_less=True)
        with m.If(self.cell_end):
            m.d.sync += [left.eq(self.mask), final.eq(self.last)]
        with m.Elif(left.any()):
            m.d.sync += left.eq(left & ~_lowest(left))
        m.d.sync += [clear.eq(Mux(self.start, self.mask, _lowest(left))), draining.eq(left.any())]
        ending = hold(m, "ending", final & (left == _lowest(left)))
        m.d.sync += [self.o.valid.eq(draining), self.o.last.eq(draining & ending)]
        with m.If(draining):
            picked: Value = Const(0)
            for k, total in enumerate(sums):
                picked |= Mux(clear[k], total, 0)
            picked = hold(m, "picked", picked)
        m.d.comb += self.o.value.eq(picked)
        return m


def _lowest(bits: Value) -> Value:
    return Cat(bits[k] & ~bits[:k].any() for k in range(len(bits)))


class Narrow(wiring.Component):
    """sum / 2**shift if `linear`; else the floor of that mean's square root, which saturates.

    One value per cycle. Latency 1 if `linear`, else 5.
    """

    linear: Signal
    texture: Signal
    shift: Signal
    i: Any
    o: Any

    def __init__(self) -> None:
        super().__init__(
            {
                "linear": In(1),
                "texture": In(1),
                "shift": In(range(CELL_BITS + 1)),
                "i": In(SUMS),
                "o": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        total = self.i.value
        fixed = Mux(
            self.texture, total.shift_left(TEXTURE_MEAN.frac), total.shift_left(COLOUR_MEAN.frac)
        )
        wide = (fixed >> self.shift)[: RESPONSE.bits + TEXTURE_MEAN.frac]
        scale = Pipeline(m, "scale", self.i.valid, last=self.i.last)
        scale.stage(mean=saturate(wide, COLOUR_MEAN.bits))
        mean, last = scale["mean"], scale["last"]
        root = Pipeline(m, "root", scale.valid & ~self.linear, mean=mean, last=last)
        pipeline_square_root(root, "mean", "root")
        m.d.comb += [
            self.o.valid.eq(root.valid | (scale.valid & self.linear)),
            self.o.value.eq(Mux(self.linear, mean[COLOUR_MEAN.frac :], root["root"])),
            self.o.last.eq(self.o.valid & Mux(self.linear, last, root["last"])),
        ]
        return m
