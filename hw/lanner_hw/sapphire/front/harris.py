"""The corner measure of the interest-point detector (IPD)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import bit_length, held, named, register, square, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.raster import Raster, branch, follow, past_border
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import BEAT

_TERMS = ("xx", "yy", "xy")
# The determinant is at most a quarter of the trace's square.
_DETERMINANT_BITS = 2 * f.MANTISSA.bits - 2
_QUOTIENT_BITS = f.MANTISSA.bits - 1
_DIVISION_STEPS = -(-_QUOTIENT_BITS // BEAT) * BEAT


class Harris(wiring.Component):
    """Eq. 6, 2·det / (trace + 1), of the structure tensor over a 3×3 box.

    It takes columns of five pixels and works out all three lines of gradients afresh, one in each
    cycle, which costs less than line buffers of products would. The tensor is shifted right until
    its trace fits 12 bits, and the quotient is shifted back. The image loses two pixels at each
    edge. Latency 10, or 24 with `deep_pipelines`.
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
        m, deep = Module(), self._deep
        columns = follow(m, "columns", self.i)
        turns = [columns.valid]
        columns.stage(whole=past_border(m, self.i.valid, self.i.payload, f.HARRIS_WINDOW - 1))
        for _ in range(BEAT - 2):
            turns.append(columns.valid)
            columns.stage()
        products = self._products(m, turns, columns.valid)
        columns.stage_if(deep)
        sums = {term: _box_sum(m, term, products, columns.valid) for term in _TERMS}
        columns.stage()

        p = branch(m, "boxes", columns, columns["whole"])
        p.stage_if(deep, **sums)
        _cut_to_mantissas(m, p, deep=deep)
        _determinant(m, p, deep=deep)
        # A divider that makes one step in a cycle needs three beats.
        dividers = _DIVISION_STEPS // BEAT if deep else 1
        for number in range(dividers):
            _divide_for_a_beat(m, f"divider{number}", p, _DIVISION_STEPS // BEAT // dividers)
        p.stage(quotient=p["dividend"][:_QUOTIENT_BITS], shift=p["shift"], marks=p["marks"])
        response = (p["quotient"] << p["shift"])[: f.RESPONSE.bits]
        p.stage_if(deep, response=response, marks=p["marks"])
        m.d.comb += [
            self.o.valid.eq(p.valid),
            self.o.payload.eq(Cat(p["response"], p["marks"])),
            self.active.eq(self.i.valid | columns.busy | p.busy),
        ]
        return m

    def _products(self, m: Module, turns: list[Value], done: Value) -> Pipeline:
        """The gradient's products on each line of the box, in its turn. `done` follows the last."""
        right = [self.i.payload.value[up] for up in range(f.HARRIS_WINDOW)]
        middle = [held(m, f"middle{up}", pixel, done) for up, pixel in enumerate(right)]
        left = [held(m, f"left{up}", middle[up], done) for up in range(1, f.HARRIS_BOX + 1)]

        def in_turn(pixels: list[Signal]) -> Value:
            return Mux(turns[0], pixels[0], Mux(turns[1], pixels[1], pixels[2]))

        p = Pipeline(m, "products", named(m, "any_turn", Cat(turns).any()))
        dx = named(m, "dx", in_turn(right[1:]) - in_turn(left))
        dy = named(m, "dy", in_turn(middle) - in_turn(middle[2:]))
        # Small gradients of either sign leave the upper bits of a magnitude still.
        p.stage(x=abs(dx)[: f.PIXEL.bits], y=abs(dy)[: f.PIXEL.bits], negative=dx[-1] ^ dy[-1])
        x, y, deep = p["x"], p["y"], self._deep
        p.stage_if(deep, xx=_square(x, deep=deep), yy=_square(y, deep=deep), xy=x * y)
        return p


def _square(value: Value, *, deep: bool) -> Value:
    """Deep pipelines are for FPGAs, where a whole multiplier is faster than half of one."""
    return value * value if deep else square(value)


def _bounded(term: str, value: Value, products: int) -> Value:
    """A sum of products of gradients, in the bits that it needs. Only `xy` can be negative."""
    bits = (products * f.PIXEL.max**2).bit_length()
    return trim(value, bits + 1) if term == "xy" else value[:bits]


def _box_sum(m: Module, term: str, products: Pipeline, last: Value) -> Value:
    """A term of the tensor, from the cycle after the `last` product of each column."""
    most = (f.HARRIS_BOX - 1) * f.PIXEL.max**2
    partial = register(f"{term}_partial", range(-most if term == "xy" else 0, most + 1))
    product = products[term]
    if term == "xy":
        negative = products["negative"]
        flipped = Cat(product, 0) ^ negative.replicate(len(product) + 1)
        total = partial + flipped.as_signed() + negative
    else:
        total = partial + product
    column: Value = named(m, f"{term}_column", _bounded(term, total, f.HARRIS_BOX))
    with m.If(last):
        m.d.sync += partial.eq(0)
    with m.Elif(products.valid):
        m.d.sync += partial.eq(column)
    columns = [column := held(m, f"{term}{age}", column, last) for age in range(f.HARRIS_BOX)]
    return _bounded(term, sum(columns[1:], columns[0]), f.HARRIS_BOX**2)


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
        cross=_square(p["xy"], deep=deep),
        trace=trim(p["xx"] + p["yy"], f.MANTISSA.bits),
    )
    determinant = named(m, "determinant", p["diagonal"] - p["cross"])
    doubled = Mux(determinant[-1], 0, Cat(0, determinant[:_DETERMINANT_BITS]))
    p.stage_if(deep, dividend=doubled)


def _divide_for_a_beat(m: Module, name: str, p: Pipeline, steps_per_cycle: int) -> None:
    """Add a beat of the restoring division of `dividend` by `trace` + 1.

    The quotient's bits enter the dividend from below as its own leave for the remainder.
    """
    word = register(name, _DIVISION_STEPS + f.MANTISSA.bits)
    loading, dividend = p.valid, p["dividend"]
    p.stage(trace=p["trace"])
    after: Value = word
    for step in range(steps_per_cycle):
        remainder, rest = after[_DIVISION_STEPS - 1 :], after[: _DIVISION_STEPS - 1]
        # Adding the complement subtracts trace + 1; the carry says whether it went.
        trial = named(m, f"{name}_trial{step}", remainder + Cat(~p["trace"], 1))
        reduced = Mux(trial[-1], trial, remainder)[: f.MANTISSA.bits]
        after = named(m, f"{name}_after{step}", Cat(trial[-1], rest, reduced))
    running = []
    for _ in range(BEAT - 1):
        running.append(p.valid)
        p.stage()
    with m.If(loading):
        m.d.sync += word.eq(dividend)
    with m.Elif(Cat(running).any()):
        m.d.sync += word.eq(after)
    p.stage_if(False, dividend=after)
