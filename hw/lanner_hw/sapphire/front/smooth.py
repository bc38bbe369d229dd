"""The G-block: smoothing on an array of multipliers."""

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.raster import (
    Raster,
    branch,
    count,
    emit,
    marked,
    marks_of,
    past_border,
    setting_ports,
)
from lanner_hw.sapphire.ports import Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.fixed import Q
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import POOLING_BASE, TAP_STRIDE, TAPS_BASE
from lanner_spec.streams import WORD_BITS

#: A load word, with its address counted from the first tap's.
TAP_WRITES = Records.signature(
    payload=data.StructLayout({"taps": WORD_BITS, "index": range(POOLING_BASE - TAPS_BASE)})
)

# The taps sum to at most one, so no sum is wider than a product.
_SUM = Q(f.PIXEL.bits + f.TAP.bits, f.TAP.frac)
_DROPPED = _SUM.frac - f.SMOOTH.frac
_HALF = 1 << _DROPPED - 1


class Smooth(wiring.Component):
    """Correlate with the kernel, on `g_rows` × `g_lanes` multipliers.

    This is a transposed filter: each column of pixels, the newest line first, is multiplied by each
    of the kernel's columns and added to what the next of those had for the pixel before. A lane
    works on one of the kernel's columns at a time, and takes `last_pass` + 1 passes over it. That
    makes `last_step` + 1 steps for a pixel, a cycle each, whose taps are a word of RAM.

    `coming` is high a read's latency before `column` changes. The image loses `kernel_radius`
    pixels at each edge. The latency from `column` is the passes, and one more if `deep_pipelines`.
    """

    coming: Signal
    column: data.View
    o: Raster
    table: Records
    busy: Signal
    kernel_radius: Signal
    last_pass: Signal
    last_step: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._rows, self._lanes = build.g_array
        self._side, self._deep = build.g_columns, build.deep_pipelines
        self._bank = Banks.of(build).taps
        super().__init__(
            {
                "coming": In(1),
                "column": In(marked(data.ArrayLayout(f.PIXEL.shape, self._side))),
                "o": Out(Raster.of(f.SMOOTH.shape)),
                "table": In(TAP_WRITES),
                "busy": Out(1),
                **setting_ports("kernel_radius", "last_pass", "last_step"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        p = self._steps(m)
        # The first of the kernel's columns completes a result.
        done = named(m, "done", p["last_turn"] & (p["group"] == 0))
        whole = past_border(m, p.valid & done, self.column, Cat(0, self.kernel_radius))
        taps = data.View(data.ArrayLayout(f.TAP.shape, self._rows * self._lanes), p["taps"])
        pixels = [self._pixel(row, p["turn"]) for row in range(self._rows)]
        products = {
            f"product_{lane}_{row}": pixel * taps[lane * self._rows + row]
            for lane in range(self._lanes)
            for row, pixel in enumerate(pixels)
        }
        p.stage_if(self._deep, **products, wanted=done & whole, marks=marks_of(self.column))
        total = self._accumulate(m, p)
        results = branch(m, "results", p, p["wanted"])
        emit(m, self.o, results, total[_DROPPED:])
        m.d.comb += self.active.eq(self.busy | p.busy | results.busy | self.table.valid)
        return m

    def _steps(self, m: Module) -> Pipeline:
        """Each step's `taps`, its `group` of the kernel's columns, and its `turn` among passes."""
        passes, groups = (-(-self._side // size) for size in (self._rows, self._lanes))
        last_step, last_turn = Signal(), Signal()
        step = count(m, "step", _bits(passes * groups), step=self.busy, restart=last_step)
        turn = count(m, "turn", _bits(passes), step=self.busy, restart=last_turn)
        group = count(m, "group", _bits(groups), step=self.busy & last_turn, restart=last_step)
        m.d.comb += [
            self.busy.eq(self.coming | (step != 0)),
            last_step.eq(step == self.last_step[: len(step)]),
            last_turn.eq(turn == self.last_pass[: len(turn)]),
        ]

        words, written, low = [], self.table.payload, exact_log2(TAP_STRIDE)
        for number in range(self._bank.tables):
            m.submodules[f"taps{number}"] = ram = RamGrid(self._bank)
            m.d.comb += [
                ram.we.eq(self.table.valid & (written.index[low:] == number)),
                ram.en.eq(ram.we | self.busy),
                ram.addr.eq(Mux(ram.we, written.index[:low], step)),
                ram.wdata.eq(written.taps),
            ]
            words.append(ram.rdata)
        p = Pipeline(m, "steps", self.busy)
        p.stage(turn=turn, last_turn=last_turn, group=group)
        p.stage_if(self._deep, taps=Cat(words)[: self._rows * self._lanes * f.TAP.bits])
        return p

    def _pixel(self, row: int, turn: Value) -> Value:
        """The pixel that a row of multipliers has in a pass."""
        pixels = [self.column.value[up] for up in range(row, self._side, self._rows)]
        # The taps beyond the largest kernel are zero, so any pixel will do for them.
        pixels += pixels[-1:] * ((1 << len(turn)) - len(pixels))
        return Value.cast(Array(pixels)[turn])

    def _accumulate(self, m: Module, p: Pipeline) -> Value:
        """Add each lane's products to its column's total. Returns the first lane's new total."""
        # A column beyond the kernel stands for a sum of zero, so it holds the rounding half.
        totals = [Signal(_SUM.shape, init=_HALF, name=f"total{n}") for n in range(self._side)]
        befores = [*totals[1:], Const(_HALF, _SUM.bits)]
        first_turn = p["turn"] == 0 if self._rows < self._side else Const(1)
        results = []
        for lane in range(self._lanes):
            columns = range(lane, self._side, self._lanes)
            start = Signal(_SUM.shape, name=f"start{lane}")
            products = (p[f"product_{lane}_{row}"] for row in range(self._rows))
            result = named(m, f"result{lane}", sum(products, start)[: _SUM.bits])
            for group, left in enumerate(columns):
                with m.If(p["group"] == group):
                    m.d.comb += start.eq(Mux(first_turn, befores[left], totals[left]))
                    with m.If(p.valid):
                        m.d.sync += totals[left].eq(result)
            results.append(result)
        return results[0]


def _bits(values: int) -> int:
    """The width of a counter of so many values."""
    return max(values - 1, 1).bit_length()
