"""The corner measure of the interest-point detector (IPD)."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.raster import emit, follow, past_border, raster
from lanner_spec.sapphire import front_formats as f

_BOX = 3
_TERMS = {"xx": ("dx", "dx"), "yy": ("dy", "dy"), "xy": ("dx", "dy")}


class Harris(wiring.Component):
    """Eq. 6, 2·det / (trace + 1), of the structure tensor over a 3×3 box.

    It takes columns of five pixels and works out all three lines of gradients afresh, which costs
    less than line buffers of products would. The tensor is shifted right until its trace fits
    MANTISSA_BITS, and the quotient is shifted back. The image loses two pixels at each edge.
    One pixel per cycle; latency 20.
    """

    i: Any
    o: Any

    def __init__(self) -> None:
        column = data.ArrayLayout(f.PIXEL.bits, f.HARRIS_WINDOW)
        super().__init__({"i": In(raster(column)), "o": Out(raster(f.RESPONSE.bits))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        p = self._tensor(m)
        p.stage(trace=(p["xx"] + p["yy"])[f.MANTISSA.bits :], xy=abs(p["xy"])[: f.TENSOR.bits])
        shift = Signal(range(len(p["trace"]) + 1))
        for place, bit in enumerate(p["trace"]):
            with m.If(bit):
                m.d.comb += shift.eq(place + 1)
        cut = {term: (p[term] >> shift)[: f.MANTISSA.bits] for term in _TERMS}
        # |xy| is at most half the trace, and each product at most a quarter of its square.
        p.stage(xx=cut["xx"], yy=cut["yy"], xy=cut["xy"][:-1], shift=shift)
        product_bits = 2 * f.MANTISSA.bits - 2
        p.stage(
            plus=trim(p["xx"] * p["yy"], product_bits),
            minus=p["xy"] * p["xy"],
            trace=trim(p["xx"] + p["yy"], f.MANTISSA.bits),
        )
        determinant = p["plus"] - p["minus"]
        p.stage(work=Mux(determinant[-1], 0, Cat(0, determinant[:product_bits])))
        quotient = _divide(p, f.MANTISSA.bits - 1)
        p.stage(response=(quotient << p["shift"])[: f.RESPONSE.bits])
        emit(m, self.o, p, p["response"])
        return m

    def _tensor(self, m: Module) -> Pipeline:
        """The sums `xx`, `yy` and `xy` over the box, for the pixels that have a whole one."""
        right = self.i.payload.value
        middle = [held(m, f"middle_{k}", right[k], self.i.valid) for k in range(f.HARRIS_WINDOW)]
        p = follow(m, "columns", self.i, whole=past_border(m, self.i, f.HARRIS_WINDOW - 1))
        rows = range(1, _BOX + 1)
        p.stage(
            **{f"dx{k}": right[k] - held(m, f"left_{k}", middle[k], self.i.valid) for k in rows},
            **{f"dy{k}": middle[k - 1] - middle[k + 1] for k in rows},
        )
        p.stage(
            **{
                f"{term}{k}": _bounded(term, p[f"{a}{k}"] * p[f"{b}{k}"], 1)
                for term, (a, b) in _TERMS.items()
                for k in rows
            }
        )
        p.stage(**{t: _bounded(t, p[f"{t}1"] + p[f"{t}2"] + p[f"{t}3"], _BOX) for t in _TERMS})
        sums = {}
        for term in _TERMS:
            pair = _bounded(term, p[term] + held(m, f"{term}_last", p[term], p.valid), 2 * _BOX)
            sums[term] = _bounded(term, p[term] + held(m, f"{term}_pair", pair, p.valid), _BOX**2)
        boxes = Pipeline(m, "boxes", p.valid & p["whole"], marks=p["marks"])
        boxes.stage(**sums)
        return boxes


def _bounded(term: str, value: Value, products: int) -> Value:
    """A sum of products of gradients, in the bits that it needs. Only `xy` can be negative."""
    bits = (products * f.PIXEL.max**2).bit_length()
    return trim(value, bits + 1) if term == "xy" else value[:bits]


def _divide(p: Pipeline, bits: int) -> Value:
    """⌊`work` / (`trace` + 1)⌋, a bit per stage. Quotient bits enter `work` from below."""
    for _ in range(bits):
        work = p["work"]
        grown = work[bits - 1 :]
        # Adding the complement subtracts trace + 1; the carry says whether it went.
        less = grown + Cat(~p["trace"], 1)
        remainder = Mux(less[-1], less, grown)[: len(p["trace"])]
        p.stage(work=Cat(less[-1], work[: bits - 1], remainder))
    return p["work"][:bits]
