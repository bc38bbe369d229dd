"""The T-block: gradients, shared out among orientations."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import Lines
from lanner_hw.sapphire.front.raster import emit, follow, past_border, raster, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_banks import front_banks

#: The gradient on the axes x, y, x + y and y - x.
AXES = data.ArrayLayout(data.StructLayout({"size": f.AXIS.bits, "negative": 1}), f.AXES)

_CORDIC_BITS = f.AXIS.bits + f.CORDIC_GUARD


class Transform(wiring.Component):
    """T1 (or T2, with `rectify`) on two axes (or four, with `diagonals`).

    The gradient is folded into the first octant, where both transforms give four sizes: on its
    major and minor axes, and on the near and far diagonals. The last stage unfolds them. The image
    loses one pixel at each edge. One pixel per cycle; latency 15 for T1 and 8 for T2.
    """

    i: Any
    o: Any
    rectify: Signal
    diagonals: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank = front_banks(build)["smooth_lines"]
        super().__init__(
            {
                "i": In(raster(f.SMOOTH.bits)),
                "o": Out(raster(AXES)),
                **setting_ports("rectify", "diagonals"),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        p = self._fold(m)
        folded = {name: p[name] for name in ("larger", "smaller", "octant", "marks")}
        t1 = Pipeline(m, "t1", p.valid & ~self.rectify, **folded)
        t2 = Pipeline(m, "t2", p.valid & self.rectify, **folded)
        sizes = zip(self._split(t1), self._rectified(t2), strict=True)
        major, minor, near, far = (Mux(self.rectify, two, one) for one, two in sizes)
        near, far = (Mux(self.diagonals, size, 0) for size in (near, far))
        steep, left, up = Mux(self.rectify, t2["octant"], t1["octant"])

        out = Pipeline(m, "axes", t1.valid | t2.valid)
        out.stage(
            axes=Cat(
                *(Mux(steep, minor, major), left),
                *(Mux(steep, major, minor), up),
                *(Mux(left == up, near, far), Mux(steep, up, left)),
                *(Mux(left == up, far, near), Mux(steep, up, ~left)),
            ),
            marks=Mux(self.rectify, t2["marks"], t1["marks"]),
        )
        emit(m, self.o, out, out["axes"])
        return m

    def _fold(self, m: Module) -> Pipeline:
        m.submodules.lines = lines = Lines(bits=f.SMOOTH.bits, bank=self._bank)
        wiring.connect(m, wiring.flipped(self.i), lines.i)
        valid, column = lines.o.valid, lines.o.payload.value
        before = held(m, "left", held(m, "centre", column[1], valid), valid)
        dy = held(m, "dy", column[0] - column[2], valid)
        p = follow(m, "gradients", lines.o, past_border(m, lines.o, 2))
        p.stage(dx=column[1] - before, dy=dy)
        p.stage(
            across=abs(p["dx"])[: f.SMOOTH.bits],
            down=abs(p["dy"])[: f.SMOOTH.bits],
            signs=Cat(p["dx"][-1], p["dy"][-1]),
        )
        steep = p["down"] > p["across"]
        p.stage(
            larger=Mux(steep, p["down"], p["across"]),
            smaller=Mux(steep, p["across"], p["down"]),
            octant=Cat(steep, p["signs"]),
        )
        return p

    def _split(self, p: Pipeline) -> list[Value]:
        """T1: the length, split linearly by angle between the two nearest directions."""
        x: Value = Cat(Const(0, f.CORDIC_GUARD), p["larger"])
        y = Cat(Const(0, f.CORDIC_GUARD), p["smaller"], 0).as_signed()
        turns: Value = Cat()
        for step in range(1, len(f.CORDIC_ANGLES) + 1):
            below = y[-1]
            size = (y ^ below.replicate(len(y)))[step:-1]
            turn = ((x >> step) ^ (~below).replicate(len(y)))[: len(y)]
            p.stage(
                x=(x + size)[:_CORDIC_BITS],
                # Each rotation halves the bound on y.
                y=(y + turn + ~below)[: _CORDIC_BITS + 1 - step].as_signed(),
                turns=Cat(turns, below),
            )
            x, y, turns = p["x"], p["y"], p["turns"]
        length = x - (x >> 3) - (x >> 6) + (1 << (f.CORDIC_GUARD - 1))
        # The first turn is always the same way.
        angles = Array(_angle(way << 1) for way in range(1 << len(turns) - 1))
        p.stage(length=length[f.CORDIC_GUARD :][: f.AXIS.bits], angle=Value.cast(angles[turns[1:]]))
        # Without diagonals the directions are two octants apart.
        p.stage(share=(p["length"] * p["angle"])[f.ANGLE.bits - 1 :])
        halves = Mux(self.diagonals, p["share"], p["share"][1:])
        second = (halves[1:] + halves[0])[: f.AXIS.bits]
        p.stage(first=(p["length"] - second)[: f.AXIS.bits], second=second)
        return [p["first"], Mux(self.diagonals, 0, p["second"]), p["second"], Const(0)]

    def _rectified(self, p: Pipeline) -> list[Value]:
        """T2: the gradient's two parts, and those of the gradient turned through 45°."""
        larger, smaller = p["larger"], p["smaller"]
        p.stage(near=larger + smaller, far=(larger - smaller)[: f.SMOOTH.bits])
        half = f.COSINE.one // 2
        turned = {name: p[name] * f.SQRT_HALF + half for name in ("near", "far")}
        p.stage(**{name: size[f.COSINE.frac :][: f.AXIS.bits] for name, size in turned.items()})
        return [p["larger"], p["smaller"], p["near"], p["far"]]


def _angle(turns: int) -> int:
    """The angle that CORDIC has turned through; a set bit is a turn back."""
    total = sum(-a if turns >> step & 1 else a for step, a in enumerate(f.CORDIC_ANGLES))
    return min(max(total, 0), f.ANGLE.max)
