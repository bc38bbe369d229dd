"""The eight colour components, and the planes that texture is taken from."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.neue.features.formats import BYTE, PIXEL, TERMS, delays, hold
from lanner_spec.neue.features import PLANES


class Colour(wiring.Component):
    """Splits a pixel among the RGB cube's corners: black, white, a primary and a secondary.

    With the channels sorted, those get 255 − high, low, high − middle and middle − low.
    `terms` follows `valid` by two cycles, and is not registered. One pixel per cycle.
    """

    LATENCY = 2

    valid: Signal
    pixel: data.View
    terms: data.View

    def __init__(self) -> None:
        super().__init__({"valid": In(1), "pixel": In(PIXEL), "terms": Out(TERMS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid = delays(m, "busy", self.valid, self.LATENCY)
        p = self.pixel
        with m.If(valid[0]):
            r, g, b = (hold(m, name, p[name]) for name in "rgb")
            rg, gb, rb = (hold(m, f"{u}_over_{v}", p[u] >= p[v]) for u, v in ("rg", "gb", "rb"))
        with m.If(valid[1]):
            high = hold(m, "high", Mux(rg & rb, r, Mux(gb, g, b)))
            middle = hold(m, "middle", Mux(rg ^ rb, r, Mux(rg ^ gb, b, g)))
            low = hold(m, "low", Mux(~rg & ~rb, r, Mux(gb, b, g)))
            # A primary is present if its channel is highest, a secondary if its opposite is lowest.
            hues = Cat(rg & rb, rb & gb, ~rg & gb, ~rg & ~rb, ~rb & ~gb, rg & ~gb)
            hues = hold(m, "hues", hues)
        shares = [high - middle, middle - low] * 3 + [low, ~high]
        for k, (share, present) in enumerate(zip(shares, [*hues, 1, 1], strict=True)):
            m.d.comb += self.terms["values"][k].eq(share[:BYTE])
            m.d.comb += self.terms.add[2 * k].eq(valid[-1] & present)
        return m


class GreyPlane(wiring.Component):
    """Brightness or a colour difference, each of the form (u + v + 2w) / 4, rounded down.

    Latency 2; one pixel per cycle.
    """

    LATENCY = 2

    valid: Signal
    plane: Signal
    pixel: data.View
    grey: Signal

    def __init__(self) -> None:
        super().__init__(
            {"valid": In(1), "plane": In(range(len(PLANES))), "pixel": In(PIXEL), "grey": Out(BYTE)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid = delays(m, "busy", self.valid, 1)
        r, g, b = self.pixel.r, self.pixel.g, self.pixel.b
        red_green, blue_yellow = self.plane[0], self.plane[1]
        u = Mux(blue_yellow, ~r, r)
        v = Mux(blue_yellow, ~g, Mux(red_green, r, b))
        w = Mux(blue_yellow, b, Mux(red_green, ~g, g))
        with m.If(valid[0]):
            outer, inner = hold(m, "outer", (u + v)[1:]), hold(m, "inner", w)
        with m.If(valid[1]):
            grey = hold(m, "mixed", (outer + inner)[1:])
        m.d.comb += self.grey.eq(grey)
        return m
