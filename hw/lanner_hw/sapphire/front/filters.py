"""The transforms T3 and T4: a fixed filter for each axis."""

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from lanner_hw.lib.idioms import held, tree_sum, trim
from lanner_hw.sapphire.front.axes import AXES
from lanner_hw.sapphire.front.raster import Raster, emit, follow, past_border
from lanner_spec.sapphire import front_formats as f


class Filters(wiring.Component):
    """Correlate with `taps` [axis, row, column], rounding half up. Axes with no taps are zero.

    The filters are symmetric, so pixels whose taps have one size are summed before the one
    multiplication by it. The image loses two pixels at each edge. Latency 3.
    """

    i: Raster
    o: Raster
    active: Signal

    def __init__(self, taps: NDArray[np.int64]) -> None:
        self._taps = taps
        column = data.ArrayLayout(f.SMOOTH.shape, f.FILTER_WINDOW)
        super().__init__({"i": In(Raster.of(column)), "o": Out(Raster.of(AXES)), "active": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, source = Module(), self.i
        columns = [source.payload.value.as_value()]
        for left in range(1, f.FILTER_WINDOW):
            columns.append(held(m, f"column{left}", columns[-1], source.valid))
        # In the order of the taps: from the top left, row by row.
        window = [
            column.word_select(up, f.SMOOTH.bits)
            for up in reversed(range(f.FILTER_WINDOW))
            for column in reversed(columns)
        ]

        whole = past_border(m, source.valid, source.payload, f.FILTER_WINDOW - 1)
        p = follow(m, "filters", source, whole)
        sizes = [np.unique(np.abs(taps[taps != 0])).tolist() for taps in self._taps]
        p.stage(
            **{
                f"sum_{axis}_{size}": _signed_sum(window, taps.ravel(), size)
                for axis, taps in enumerate(self._taps)
                for size in sizes[axis]
            }
        )
        responses = {}
        for axis, own in enumerate(sizes):
            total = tree_sum([p[f"sum_{axis}_{size}"] * size for size in own])
            rounded = (total + f.FILTER_TAP.one // 2).shift_right(f.FILTER_TAP.frac)
            responses[f"response{axis}"] = trim(rounded, f.AXIS.bits + 1)
        p.stage(**responses)
        axes = Cat(Cat(abs(p[name])[: f.AXIS.bits], p[name][-1]) for name in responses)
        emit(m, self.o, p, Cat(axes, Const(0, AXES.size - len(axes))))
        m.d.comb += self.active.eq(source.valid | p.busy)
        return m


def _signed_sum(window: list[Value], taps: NDArray[np.int64], size: int) -> Value:
    """The pixels whose tap is `size`, less those whose tap is its negative."""
    plus, minus = ([window[k] for k in np.flatnonzero(taps == tap)] for tap in (size, -size))
    return _sum(plus) - _sum(minus)


def _sum(pixels: list[Value]) -> Value:
    return tree_sum(pixels) if pixels else Const(0)
