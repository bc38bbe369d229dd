"""The T-block: a line buffer, and those of the transforms that the build has."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import one_of
from lanner_hw.sapphire.front.axes import AXES
from lanner_hw.sapphire.front.filters import Filters
from lanner_hw.sapphire.front.gradients import Gradients
from lanner_hw.sapphire.front.lines import Lines
from lanner_hw.sapphire.front.raster import Raster, newest_lines, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.filters import FILTERS
from lanner_spec.sapphire.front_load import TRANSFORM_UNITS


class Transform(wiring.Component):
    """Smoothed pixels to a value on each axis, by the unit that `transform` names."""

    i: Raster
    o: Raster
    transform: Signal
    diagonals: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank, self._deep = Banks.of(build).smooth_lines, build.deep_pipelines
        self._built = [unit for unit in TRANSFORM_UNITS if getattr(build, unit)]
        super().__init__(
            {
                "i": In(Raster.of(f.SMOOTH.shape)),
                "o": Out(Raster.of(AXES)),
                **setting_ports("transform", "diagonals"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.lines = lines = Lines(f.SMOOTH, self._bank, deep=self._deep)
        wiring.connect(m, wiring.flipped(self.i), lines.i)
        units: list[tuple[Value, Gradients | Filters]] = []
        if {"t1", "t2"} & set(self._built):
            m.submodules.gradients = gradients = Gradients(deep=self._deep)
            m.d.comb += [
                gradients.rectify.eq(self._uses("t2") if "t1" in self._built else 1),
                gradients.diagonals.eq(self.diagonals),
            ]
            units.append((self._uses("t1", "t2"), gradients))
        for name, taps in FILTERS.items():
            if (unit := name.lower()) in self._built:
                m.submodules[unit] = filters = Filters(taps)
                units.append((self._uses(unit), filters))

        for chosen, block in units:
            m.d.comb += block.i.valid.eq(lines.o.valid & chosen)
            m.d.comb += newest_lines(lines.o.payload, block.i.payload)
        m.d.comb += [
            self.o.valid.eq(Cat(block.o.valid for _, block in units).any()),
            self.o.payload.eq(
                one_of((chosen, block.o.payload.as_value()) for chosen, block in units)
            ),
            self.active.eq(lines.active | Cat(block.active for _, block in units).any()),
        ]
        return m

    def _uses(self, *units: str) -> Value:
        """Whether the model uses one of `units`. No frame gets here if its unit is missing."""
        codes = [TRANSFORM_UNITS.index(unit) for unit in units if unit in self._built]
        if len(codes) in (0, len(self._built)):
            return Const(bool(codes))
        return self.transform.matches(*codes)
