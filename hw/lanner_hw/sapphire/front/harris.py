"""The corner measure of the interest-point detector (IPD)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import bit_length, held, named, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.raster import Raster, emit, follow, past_border
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild

_TERMS = {"xx": ("dx", "dx"), "yy": ("dy", "dy"), "xy": ("dx", "dy")}
_ROWS = range(1, f.HARRIS_BOX + 1)
# The determinant is at most a quarter of the trace's square.
_DETERMINANT_BITS = 2 * f.MANTISSA.bits - 2
_QUOTIENT_BITS = f.MANTISSA.bits - 1


class Harris(wiring.Component):
    """Eq. 6, 2·det / (trace + 1), of the structure tensor over a 3×3 box.

    It takes columns of five pixels and works out all three lines of gradients afresh, which costs
    less than line buffers of products would. The tensor is shifted right until its trace fits
    12 bits, and the quotient is shifted back. The image loses two pixels at each edge.
    One pixel per cycle; latency 20 with `deep_pipelines`, else 10.
    """

    i: Raster
    o: Raster
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._deep = build.deep_pipelines
        column = data.ArrayLayout(f.PIXEL.shape, f.HARRIS_WINDOW)
        super().__init__(
            {"i": In(Raster.of(column)), "o": Out(Raster.of(f.RESPONSE.shape)), "active": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        columns = self._column_products(m)
        p = _box_sums(m, columns)
        _cut_to_mantissas(m, p, deep=self._deep)
        _determinant(m, p, deep=self._deep)
        _divide(m, p, bits_per_stage=1 if self._deep else 3)
        p.stage(response=(p["quotient"] << p["shift"])[: f.RESPONSE.bits])
        emit(m, self.o, p, p["response"])
        m.d.comb += self.active.eq(self.i.valid | columns.busy | p.busy)
        return m

    def _column_products(self, m: Module) -> Pipeline:
        """The sums `xx`, `yy` and `xy` of the gradients' products down one column of the box."""
        valid, right = self.i.valid, self.i.payload.value
        middle = [held(m, f"middle{k}", right[k], valid) for k in range(f.HARRIS_WINDOW)]
        p = follow(m, "columns", self.i, whole=past_border(m, self.i, f.HARRIS_WINDOW - 1))
        p.stage(
            **{f"dx{k}": right[k] - held(m, f"left{k}", middle[k], valid) for k in _ROWS},
            **{f"dy{k}": middle[k - 1] - middle[k + 1] for k in _ROWS},
        )
        p.stage_if(
            self._deep,
            **{
                f"{term}{k}": _bounded(term, p[f"{a}{k}"] * p[f"{b}{k}"], 1)
                for term, (a, b) in _TERMS.items()
                for k in _ROWS
            },
        )
        sums = {term: p[f"{term}1"] + p[f"{term}2"] + p[f"{term}3"] for term in _TERMS}
        p.stage(**{term: _bounded(term, total, len(_ROWS)) for term, total in sums.items()})
        return p


def _bounded(term: str, value: Value, products: int) -> Value:
    """A sum of products of gradients, in the bits that it needs. Only `xy` can be negative."""
    bits = (products * f.PIXEL.max**2).bit_length()
    return trim(value, bits + 1) if term == "xy" else value[:bits]


def _box_sums(m: Module, columns: Pipeline) -> Pipeline:
    """The tensor: each term over the last three columns, for the pixels that have a whole box."""
    sums = {}
    for term in _TERMS:
        newest = columns[term]
        before = held(m, f"{term}_before", newest, columns.valid)
        pair = _bounded(term, newest + before, 2 * f.HARRIS_BOX)
        pair_before = held(m, f"{term}_pair_before", pair, columns.valid)
        sums[term] = _bounded(term, newest + pair_before, f.HARRIS_BOX**2)
    whole = named(m, "whole", columns.valid & columns["whole"])
    boxes = Pipeline(m, "boxes", whole, marks=columns["marks"])
    boxes.stage(**sums)
    return boxes


def _cut_to_mantissas(m: Module, p: Pipeline, *, deep: bool) -> None:
    """Shift the three terms right by `shift`, so that their trace fits a mantissa."""
    excess = (p["xx"] + p["yy"])[f.MANTISSA.bits :]
    p.stage_if(deep, excess=excess, xy=abs(p["xy"])[: f.TENSOR.bits])
    shift = bit_length(m, "shift", p["excess"])
    cut = {term: (p[term] >> shift)[: f.MANTISSA.bits] for term in _TERMS}
    # |xy| is at most half the trace.
    p.stage(xx=cut["xx"], yy=cut["yy"], xy=cut["xy"][:-1], shift=shift)


def _determinant(m: Module, p: Pipeline, *, deep: bool) -> None:
    """Add the stages that give `trace` and `dividend`: twice the determinant, or else zero."""
    p.stage_if(
        deep,
        diagonal=trim(p["xx"] * p["yy"], _DETERMINANT_BITS),
        cross=p["xy"] * p["xy"],
        trace=trim(p["xx"] + p["yy"], f.MANTISSA.bits),
    )
    determinant = named(m, "determinant", p["diagonal"] - p["cross"])
    p.stage(dividend=Mux(determinant[-1], 0, Cat(0, determinant[:_DETERMINANT_BITS])))


def _divide(m: Module, p: Pipeline, *, bits_per_stage: int) -> None:
    """`quotient` = ⌊`dividend` / (`trace` + 1)⌋, by restoring division."""
    # The quotient's bits enter the dividend from below as its own leave for the remainder.
    for bit in reversed(range(_QUOTIENT_BITS)):
        dividend = p["dividend"]
        remainder, rest = dividend[_QUOTIENT_BITS - 1 :], dividend[: _QUOTIENT_BITS - 1]
        # Adding the complement subtracts trace + 1; the carry says whether it went.
        trial = named(m, f"trial{bit}", remainder + Cat(~p["trace"], 1))
        goes = trial[-1]
        if bit:
            reduced = Mux(goes, trial, remainder)[: f.MANTISSA.bits]
            p.stage_if(bit % bits_per_stage == 0, dividend=Cat(goes, rest, reduced))
        else:
            p.stage(quotient=Cat(goes, rest))
