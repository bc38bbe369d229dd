"""The eight 3×3 Gabor filters, from additions alone."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, hold, named, trim
from lanner_hw.neue.features.formats import TERMS, WINDOW
from lanner_spec.neue.features import CHANNELS, ORIENTATIONS, PARTS, RESPONSE


class Gabor(wiring.Component):
    """An odd and an even filter at each orientation, rectified.

    The odd filters need only the differences of opposite pixels, the even ones only their sums.
    A filter that `mask` leaves out does not toggle. With `magnitude`, an orientation's first
    channel takes |odd| + |even|. `terms` follows `valid` by two cycles, and is not registered.
    One window per cycle.
    """

    LATENCY = 2

    valid: Signal
    mask: Signal
    magnitude: Signal
    window: data.View
    terms: data.View

    def __init__(self) -> None:
        super().__init__(
            {
                "valid": In(1),
                "mask": In(CHANNELS),
                "magnitude": In(1),
                "window": In(WINDOW),
                "terms": Out(TERMS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid = delayed(m, "busy", self.valid, self.LATENCY)
        want_even = named(m, "want_even", self.magnitude | self.mask[2::PARTS].any())
        odds, evens = self._odd(m, self.valid), self._even(m, self.valid & want_even)
        for k, name in enumerate(ORIENTATIONS):
            with m.If(valid[1] & self.mask[PARTS * k]):
                odd = hold(m, f"odd_{name}", trim(odds[k], RESPONSE.bits + 1))
                with m.If(want_even):
                    even = hold(m, f"even_{name}", trim(evens[k], RESPONSE.bits + 1))
            even_size, even_sign = named(m, f"even_size_{name}", abs(even)), even[-1]
            negative = named(m, f"negative_{name}", odd[-1] & ~self.magnitude)
            m.d.comb += [
                self.terms["values"][2 * k].eq(abs(odd) + Mux(self.magnitude, even_size, 0)),
                self.terms["values"][2 * k + 1].eq(even_size),
            ]
            for part, on in enumerate((~negative, negative, ~even_sign, even_sign)):
                m.d.comb += self.terms.add[PARTS * k + part].eq(valid[-1] & on)
        return m

    def _opposites(self) -> dict[str, tuple[Value, Value]]:
        w = self.window
        return {
            "across": (w[1][2], w[1][0]),
            "falling": (w[2][2], w[0][0]),
            "down": (w[2][1], w[0][1]),
            "rising": (w[0][2], w[2][0]),
        }

    def _odd(self, m: Module, valid: Value) -> list[Value]:
        """Each orientation's odd response, a cycle after `valid`."""
        with m.If(valid):
            across, falling, down, rising = (
                hold(m, f"{name}_difference", far - near)
                for name, (far, near) in self._opposites().items()
            )
        outer = [falling + rising, falling, falling - rising, -rising]
        inner = [across, across + down, down, down - across]
        return [a + b.shift_left(1) for a, b in zip(outer, inner, strict=True)]

    def _even(self, m: Module, valid: Value) -> list[Value]:
        """Each orientation's even response, a cycle after `valid`."""
        with m.If(valid):
            across, falling, down, rising = (
                hold(m, f"{name}_sum", far + near)
                for name, (far, near) in self._opposites().items()
            )
            centre = hold(m, "centre", self.window[1][1])
        cross = named(m, "upright", (centre.shift_left(2) - falling - rising).shift_right(1))
        tilt = named(m, "tilt", down - across)
        spot = named(m, "spot", (centre.shift_left(4) - across - down).shift_right(1))
        first, second = (
            (spot + along.shift_left(1) - normal.shift_left(2) - normal).shift_right(2)
            for along, normal in ((rising, falling), (falling, rising))
        )
        return [cross + tilt, first, cross - tilt, second]
