"""The G-block: smoothing on a systolic array."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.raster import past_border, raster, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild

# The taps sum to at most one, so no sum is wider than a product.
_SUM_BITS = f.PIXEL.bits + f.TAP.bits
_DROP = f.TAP.bits - f.SMOOTH.frac
_HALF = 1 << (_DROP - 1)


class Smooth(wiring.Component):
    """Correlate with `taps`, on `g_rows` × `g_columns` multiply-add cells.

    `taps[up][left]` weighs the pixel `up` lines above and `left` columns before the newest. Each
    input is a column of pixels, the newest line first, and must hold until the next. Pixels move
    right through the cells, and sums move down. A kernel taller than the array takes
    `last_pass` + 1 passes, one a cycle, so inputs must be that far apart. The accumulator under
    each column adds the passes to what its left neighbour had for the pixel before.

    The image loses `kernel_radius` pixels at each edge. Latency `g_rows` + `g_columns` + passes.
    """

    i: Any
    o: Any
    busy: Signal
    taps: Any
    kernel_radius: Signal
    last_pass: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._rows, self._columns = build.g_rows, build.g_columns
        self._passes = -(-self._columns // self._rows)
        side = self._columns
        super().__init__(
            {
                "i": In(raster(data.ArrayLayout(f.PIXEL.bits, side))),
                "o": Out(raster(f.SMOOTH.bits)),
                "busy": Out(1),
                "taps": In(data.ArrayLayout(data.ArrayLayout(f.TAP.bits, side), side)),
                **setting_ports("kernel_radius", "last_pass"),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        turn = Signal(range(max(2, self._passes)))
        working, final = self.i.valid | (turn != 0), turn == self.last_pass
        with m.If(working):
            m.d.sync += turn.eq(Mux(final, 0, turn + 1))
        m.d.comb += self.busy.eq(working)
        whole = past_border(m, self.i, Cat(0, self.kernel_radius))
        done = final & Mux(self.i.valid, whole, held(m, "whole", whole, self.i.valid))

        # A wavefront of control runs along the array's diagonals with each pass.
        marks = Cat(self.i.payload.line_end, self.i.payload.last_line)
        wave = Pipeline(m, "wave", working, turn=turn, done=done, marks=marks)
        valid, turns = [wave.valid], [wave["turn"]]
        for _ in range(self._rows + self._columns + 1):
            wave.stage()
            valid.append(wave.valid)
            turns.append(wave["turn"])

        total: Value = Const(_HALF, _SUM_BITS)
        for column, below in enumerate(self._cells(m, valid, turns)):
            step = self._rows + column + 1
            # An unused column only ever holds the rounding half, so it starts with that.
            handed = Signal(_SUM_BITS, init=_HALF, name=f"handed_{column}")
            with m.If(valid[step - 1] & (turns[step - 1] == 0)):
                m.d.sync += handed.eq(total)
            total = Signal(_SUM_BITS, init=_HALF, name=f"edge_{column}")
            with m.If(valid[step]):
                start = handed if column else _HALF
                m.d.sync += total.eq(below + Mux(turns[step] == 0, start, total))
        m.d.comb += [
            self.o.valid.eq(wave.valid & wave["done"]),
            self.o.payload.eq(Cat(total[_DROP:], wave["marks"])),
        ]
        return m

    def _cells(self, m: Module, valid: list[Value], turns: list[Value]) -> list[Value]:
        """The sum at the foot of each column, at step `g_rows` + column + 1 of the wavefront."""
        sums: list[Value] = []
        for row in range(self._rows):
            lines = range(row, self._passes * self._rows, self._rows)
            pixel = _choose(
                [self.i.payload.value[up] for up in lines if up < self._columns], turns[0]
            )
            # The first two rows' products meet in the first adder; later rows lag a cycle each.
            lag = max(row - 1, 0)
            for step in range(lag):
                pixel = held(m, f"skew_{row}_{step}", pixel, valid[step])
            for column in range(self._columns):
                step, cell = lag + column, f"{row}_{column}"
                pixel = held(m, f"pixel_{cell}", pixel, valid[step])
                left = self._columns - 1 - column
                taps = [self.taps[up][left] for up in lines if up < self._columns]
                tap = _choose(taps, turns[step + 1])
                product = held(m, f"product_{cell}", pixel * tap, valid[step + 1])
                if row == 0:
                    sums.append(product)
                else:
                    grown = (sums[column] + product)[:_SUM_BITS]
                    sums[column] = held(m, f"sum_{cell}", grown, valid[step + 2])
        return sums


def _choose(values: list[Value], turn: Value) -> Value:
    """The value for a pass; zero for one that lies beyond the largest kernel."""
    padding = [Const(0, f.PIXEL.bits)] * ((1 << len(turn)) - len(values))
    return Value.cast(Array(values + padding)[turn])
