"""The transforms T1 and T2: gradients, shared out among orientations."""

from typing import NamedTuple

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.axes import AXES
from lanner_hw.sapphire.front.raster import (
    BeatPipeline,
    Raster,
    emit,
    follow,
    past_border,
    setting_ports,
)
from lanner_spec.sapphire import front_formats as f

_CORDIC_BITS = f.AXIS.bits + f.CORDIC_GUARD
# Longer chains of adders would spend more on glitches than these registers do.
_REGISTERED_STEPS = (2, 5)


class _Sizes(NamedTuple):
    """A gradient in the first octant: on the two axes, and on the near and far diagonals."""

    major: Value
    minor: Value
    near: Value
    far: Value


class Gradients(wiring.Component):
    """T1 (or T2, with `rectify`) on the axes x and y, and with `diagonals` on x + y and y - x.

    The gradient is folded into the first octant, where both transforms give four sizes: on its
    major and minor axes, and on the near and far diagonals. The last stage unfolds them. The image
    loses one pixel at each edge. The latency is 5 for T1 and 2 for T2, or 13 and 6 if `deep`.
    """

    i: Raster
    o: Raster
    rectify: Signal
    diagonals: Signal
    active: Signal

    def __init__(self, *, deep: bool) -> None:
        self._deep = deep
        super().__init__(
            {
                "i": In(Raster.of(data.ArrayLayout(f.SMOOTH.shape, f.GRADIENT_WINDOW))),
                "o": Out(Raster.of(AXES)),
                "rectify": In(1),
                **setting_ports("diagonals"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, deep = Module(), self._deep
        p = _differences(m, self.i, deep=deep)
        _fold(m, p, deep=deep)
        t1, t2 = _fork(m, "t1", p, ~self.rectify), _fork(m, "t2", p, self.rectify)
        _polar(m, t1, deep=deep)
        both = zip(_Sizes._fields, self._split(m, t1), _project(t2, deep=deep), strict=True)
        sizes = _Sizes(*(named(m, name, Mux(self.rectify, two, one)) for name, one, two in both))
        octant = named(m, "octant", Mux(self.rectify, t2["octant"], t1["octant"]))

        marks = Mux(self.rectify, t2["marks"], t1["marks"])
        out = Pipeline(m, "axes", named(m, "sizes_valid", t1.valid | t2.valid), marks=marks)
        emit(m, self.o, out, self._unfold(m, sizes, octant))
        m.d.comb += self.active.eq(self.i.valid | p.busy | t1.busy | t2.busy | out.busy)
        return m

    def _split(self, m: Module, p: Pipeline) -> _Sizes:
        """T1: the length, split linearly by angle between the two nearest directions."""
        p.stage_if(self._deep, share=(p["length"] * p["angle"])[f.ANGLE.frac - 1 :])
        # Without diagonals the directions are two octants apart.
        halves = named(m, "halves", Mux(self.diagonals, p["share"], p["share"][1:]))
        second = named(m, "second", (halves[1:] + halves[0])[: f.AXIS.bits])
        p.stage_if(self._deep, first=(p["length"] - second)[: f.AXIS.bits], second=second)
        return _Sizes(p["first"], Mux(self.diagonals, 0, p["second"]), p["second"], Const(0))

    def _unfold(self, m: Module, sizes: _Sizes, octant: Signal) -> Value:
        """The sizes and signs of AXES."""
        steep, left, up = octant
        near = named(m, "near_used", Mux(self.diagonals, sizes.near, 0))
        far = named(m, "far_used", Mux(self.diagonals, sizes.far, 0))
        same_signs = named(m, "same_signs", left == up)
        return Cat(
            Cat(Mux(steep, sizes.minor, sizes.major), left),
            Cat(Mux(steep, sizes.major, sizes.minor), up),
            Cat(Mux(same_signs, near, far), Mux(steep, up, left)),
            Cat(Mux(same_signs, far, near), Mux(steep, up, ~left)),
        )


def _differences(m: Module, columns: Raster, *, deep: bool) -> Pipeline:
    """The central differences `dx` and `dy`, from columns of three pixels."""
    valid, column = columns.valid, columns.payload.value
    left = held(m, "left", held(m, "centre", column[1], valid), valid)
    dy = held(m, "dy", column[0] - column[2], valid)
    p = follow(
        m, "gradients", columns, past_border(m, valid, columns.payload, f.GRADIENT_WINDOW - 1)
    )
    p.stage_if(deep, dx=column[1] - left, dy=dy)
    return p


def _fold(m: Module, p: Pipeline, *, deep: bool) -> None:
    """Add the stages that give the gradient's `larger` and `smaller` part, and its `octant`."""
    p.stage_if(
        deep,
        across=abs(p["dx"])[: f.SMOOTH.bits],
        down=abs(p["dy"])[: f.SMOOTH.bits],
        signs=Cat(p["dx"][-1], p["dy"][-1]),
    )
    steep = named(m, "steep", p["down"] > p["across"])
    p.stage(
        larger=Mux(steep, p["down"], p["across"]),
        smaller=Mux(steep, p["across"], p["down"]),
        octant=Cat(steep, p["signs"]),
        marks=p["marks"],
    )


def _fork(m: Module, name: str, folded: Pipeline, chosen: Value) -> Pipeline:
    """One transform's pipeline. Unless that is `chosen`, its logic sees zeros and stays still."""
    parts = {key: Mux(chosen, folded[key], 0) for key in ("larger", "smaller")}
    valid = named(m, f"{name}_valid", folded.valid & chosen)
    p = BeatPipeline(m, name, valid, octant=folded["octant"], marks=folded["marks"])
    p.stage_if(False, **parts)
    return p


def _polar(m: Module, p: Pipeline, *, deep: bool) -> None:
    """Add the CORDIC stages that give the folded gradient's `length` and `angle`."""
    x: Value = Cat(Const(0, f.CORDIC_GUARD), p["larger"])
    y = Cat(Const(0, f.CORDIC_GUARD), p["smaller"], 0).as_signed()
    turns: Value = Cat()
    for step in range(1, len(f.CORDIC_ANGLES) + 1):
        # Each step turns towards the x axis. The ones' complement stands in for |y|.
        below = y[-1]
        above = named(m, f"above{step}", ~below)
        x_step = (y ^ below.replicate(len(y)))[step:-1]
        y_step = ((x >> step) ^ above.replicate(len(y)))[: len(y)]
        p.stage_if(
            deep or step in _REGISTERED_STEPS,
            x=(x + x_step)[:_CORDIC_BITS],
            # Each rotation halves the bound on y.
            y=(y + y_step + above)[: _CORDIC_BITS + 1 - step].as_signed(),
            turns=Cat(turns, below),
        )
        x, y, turns = p["x"], p["y"], p["turns"]
    # 1 - 1/8 - 1/64 undoes the rotations' gain of 1.164.
    length = x - (x >> 3) - (x >> 6) + (1 << f.CORDIC_GUARD - 1)
    # The first turn is always the same way.
    angles = Array(_angle(way << 1) for way in range(1 << len(turns) - 1))
    p.stage(length=length[f.CORDIC_GUARD :][: f.AXIS.bits], angle=Value.cast(angles[turns[1:]]))


def _angle(turns: int) -> int:
    """The angle that CORDIC has turned through; a set bit is a turn back."""
    total = sum(-a if turns >> step & 1 else a for step, a in enumerate(f.CORDIC_ANGLES))
    return min(max(total, 0), f.ANGLE.max)


def _project(p: Pipeline, *, deep: bool) -> _Sizes:
    """T2: the gradient's two parts, and those of the gradient turned through 45°."""
    larger, smaller = p["larger"], p["smaller"]
    p.stage_if(deep, near=larger + smaller, far=(larger - smaller)[: f.SMOOTH.bits])
    turned = {name: p[name] * f.SQRT_HALF + f.COSINE.one // 2 for name in ("near", "far")}
    p.stage_if(deep, **{key: size[f.COSINE.frac :][: f.AXIS.bits] for key, size in turned.items()})
    return _Sizes(p["larger"], p["smaller"], p["near"], p["far"])
