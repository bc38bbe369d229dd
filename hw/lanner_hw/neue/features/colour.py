"""The eight colour components, and the planes that texture is taken from."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, hold, named
from lanner_hw.neue.features.formats import PIXEL, TERMS
from lanner_spec.neue.features import PLANES, SAMPLE


class Colour(wiring.Component):
    """Splits a pixel among the RGB cube's corners: black, white, a primary and a secondary.

    With the channels sorted, those get 255 − high, low, high − middle and middle − low.
    `terms` follows `valid` by a cycle, and is not registered. One pixel per cycle.
    """

    LATENCY = 1

    valid: Signal
    pixel: data.View
    terms: data.View

    def __init__(self) -> None:
        super().__init__({"valid": In(1), "pixel": In(PIXEL), "terms": Out(TERMS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid = delayed(m, "busy", self.valid, self.LATENCY)
        r, g, b = self.pixel.r, self.pixel.g, self.pixel.b
        rg, gb = named(m, "red_over_green", r >= g), named(m, "green_over_blue", g >= b)
        rb = named(m, "red_over_blue", r >= b)
        with m.If(self.valid):
            high = hold(m, "high", Mux(rg & rb, r, Mux(gb, g, b)))
            middle = hold(m, "middle", Mux(rg ^ rb, r, Mux(rg ^ gb, b, g)))
            low = hold(m, "low", Mux(~rg & ~rb, r, Mux(gb, b, g)))
            # A primary is present if its channel is highest, a secondary if its opposite is lowest.
            order = Cat(rg & rb, rb & gb, ~rg & gb, ~rg & ~rb, ~rb & ~gb, rg & ~gb)
            hues = hold(m, "hues", order)
        primary = named(m, "primary", (high - middle)[: SAMPLE.bits])
        secondary = named(m, "secondary", (middle - low)[: SAMPLE.bits])
        white, black = low, ~high
        shares = [primary, secondary] * len(PIXEL.members) + [white, black]
        for k, (share, present) in enumerate(zip(shares, [*hues, 1, 1], strict=True)):
            m.d.comb += self.terms["values"][k].eq(share)
            m.d.comb += self.terms.add[2 * k].eq(valid[-1] & present)
        return m


class GreyPlane(wiring.Component):
    """Brightness or a colour difference, each of the form (u + v + 2w) / 4, rounded down.

    Latency 1; one pixel per cycle.
    """

    LATENCY = 1

    valid: Signal
    plane: Signal
    pixel: data.View
    grey: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "valid": In(1),
                "plane": In(range(len(PLANES))),
                "pixel": In(PIXEL),
                "grey": Out(SAMPLE.bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        r, g, b = self.pixel.r, self.pixel.g, self.pixel.b
        red_green, blue_yellow = self.plane[0], self.plane[1]
        u = Mux(blue_yellow, ~r, r)
        v = Mux(blue_yellow, ~g, Mux(red_green, r, b))
        w = Mux(blue_yellow, b, Mux(red_green, ~g, g))
        with m.If(self.valid):
            grey = hold(m, "mixed", (u + v + w.shift_left(1)).shift_right(2)[: SAMPLE.bits])
        m.d.comb += self.grey.eq(grey)
        return m
