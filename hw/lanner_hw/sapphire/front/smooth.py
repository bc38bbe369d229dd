"""The G-block: smoothing on a systolic array."""

from typing import NamedTuple

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.raster import Raster, marks_of, past_border, setting_ports
from lanner_spec.fixed import Q
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild

# The taps sum to at most one, so no sum is wider than a product.
_SUM = Q(f.PIXEL.bits + f.TAP.bits, f.TAP.frac)
_DROPPED = _SUM.frac - f.SMOOTH.frac
_HALF = 1 << _DROPPED - 1


def taps_layout(build: SapphireBuild) -> data.ArrayLayout:
    return data.ArrayLayout(data.ArrayLayout(f.TAP.shape, build.g_columns), build.g_columns)


class _Step(NamedTuple):
    """The control at one diagonal of the array: whether a pass is there, and which."""

    valid: Value
    turn: Value


class Smooth(wiring.Component):
    """Correlate with `taps`, on `g_rows` × `g_columns` multiply-add cells.

    `taps[up][left]` weighs the pixel `up` lines above and `left` columns before the newest. Each
    input is a column of pixels, the newest line first, and must hold until the next. Pixels move
    right through the cells, and sums move down. A kernel taller than the array takes
    `last_pass` + 1 passes, one a cycle, so inputs must be that far apart. The accumulator under
    each column adds the passes to what its left neighbour had for the pixel before. Columns that
    lie beyond the kernel only pass the pixels on.

    The image loses `kernel_radius` pixels at each edge. Latency `g_rows` + `g_columns` + passes, or
    one less where products are not registered: without `deep_pipelines`, on two rows or more.
    """

    i: Raster
    o: Raster
    busy: Signal
    taps: data.View
    kernel_radius: Signal
    last_pass: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._rows, self._columns = build.g_rows, build.g_columns
        self._passes = -(-self._columns // self._rows)
        self._product_registers = build.deep_pipelines or self._rows == 1
        # The step at which a column's last register loads, counted from its first pixel's.
        self._depth = self._rows if self._product_registers else self._rows - 1
        super().__init__(
            {
                "i": In(Raster.of(data.ArrayLayout(f.PIXEL.shape, self._columns))),
                "o": Out(Raster.of(f.SMOOTH.shape)),
                "busy": Out(1),
                "taps": In(taps_layout(build)),
                **setting_ports("kernel_radius", "last_pass"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        span = named(m, "span", Cat(0, self.kernel_radius))
        wave = self._start_passes(m, span)
        steps = [_Step(wave.valid, wave["turn"])]
        for _ in range(self._depth + self._columns + 1):
            wave.stage()
            steps.append(_Step(wave.valid, wave["turn"]))

        pixels = [self._shift_pixels(m, row, steps) for row in range(self._rows)]
        total: Value = Const(_HALF, _SUM.bits)
        for column in range(self._columns):
            left = self._columns - 1 - column
            used = named(m, f"used{column}", span >= left) if left else Const(1)
            own = [_Step(step.valid & used, step.turn) for step in steps[column:]]
            foot = self._multiply_column(m, column, [row[column] for row in pixels], own)
            total = _accumulate(m, column, foot, total, own[self._depth :])
        m.d.comb += [
            self.o.valid.eq(wave.valid & wave["done"]),
            self.o.payload.eq(Cat(total[_DROPPED:], wave["marks"])),
            self.active.eq(self.busy | wave.busy),
        ]
        return m

    def _start_passes(self, m: Module, span: Signal) -> Pipeline:
        """The wavefront of control that runs along the array's diagonals with each pass."""
        turn = Signal(range(max(2, self._passes)))
        last_turn = named(m, "last_turn", turn == self.last_pass)
        m.d.comb += self.busy.eq(self.i.valid | (turn != 0))
        with m.If(self.busy):
            m.d.sync += turn.eq(Mux(last_turn, 0, turn + 1))
        whole = past_border(m, self.i, span)
        done = last_turn & Mux(self.i.valid, whole, held(m, "was_whole", whole, self.i.valid))
        return Pipeline(m, "wave", self.busy, turn=turn, done=done, marks=marks_of(self.i))

    def _lines(self, row: int) -> range:
        """The lines of the kernel that a row of cells works on, one in each pass."""
        return range(row, self._columns, self._rows)

    def _shift_pixels(self, m: Module, row: int, steps: list[_Step]) -> list[Signal]:
        """The pixel in each cell of a row."""
        pixel = _for_turn([self.i.payload.value[up] for up in self._lines(row)], steps[0].turn)
        for step in range(_lag(row)):
            pixel = held(m, f"skew_{row}_{step}", pixel, steps[step].valid)
        cells = []
        for column, step in enumerate(range(_lag(row), _lag(row) + self._columns)):
            pixel = held(m, f"pixel_{row}_{column}", pixel, steps[step].valid)
            cells.append(pixel)
        return cells

    def _multiply_column(
        self, m: Module, column: int, pixels: list[Signal], steps: list[_Step]
    ) -> Value:
        """The sum of a column's products, from its last register."""
        left = self._columns - 1 - column
        products: list[tuple[Value, _Step]] = []
        for row, pixel in enumerate(pixels):
            multiply = steps[_lag(row) + 1]
            tap = _for_turn([self.taps[up][left] for up in self._lines(row)], multiply.turn)
            if self._product_registers:
                product = held(m, f"product_{row}_{column}", pixel * tap, multiply.valid)
                products.append((product, steps[_lag(row) + 2]))
            else:
                products.append((pixel * tap, multiply))
        total = products[0][0]
        for row, (term, add) in enumerate(products[1:], 1):
            total = held(m, f"sum_{row}_{column}", (total + term)[: _SUM.bits], add.valid)
        return total


def _lag(row: int) -> int:
    """The first two rows' products meet in the first adder; later rows lag a cycle each."""
    return max(row - 1, 0)


def _accumulate(
    m: Module, column: int, foot: Value, neighbour: Value, steps: list[_Step]
) -> Signal:
    """Add a column's passes to what its left `neighbour` had for the pixel before."""
    take, add = steps[:2]
    # An unused column stands for a sum of zero, so it holds the rounding half from reset on.
    total = Signal(_SUM.shape, init=_HALF, name=f"total{column}")
    start = neighbour
    if column:
        start = held(m, f"handed{column}", neighbour, take.valid & (take.turn == 0))
    with m.If(add.valid):
        m.d.sync += total.eq(foot + Mux(add.turn == 0, start, total))
    return total


def _for_turn(values: list[Value], turn: Value) -> Value:
    """The value for a pass; zero for one that lies beyond the largest kernel."""
    padding = [Const(0, f.PIXEL.bits)] * ((1 << len(turn)) - len(values))
    return Value.cast(Array(values + padding)[turn])
