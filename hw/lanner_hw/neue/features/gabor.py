"""The eight 3×3 Gabor filters, from additions alone."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.neue.features.formats import TERMS, WINDOW, delays, hold
from lanner_spec.neue.features import CHANNELS, ORIENTATIONS, PARTS, RESPONSE_BITS


class Gabor(wiring.Component):
    """An odd and an even filter at each orientation, rectified.

    The odd filters need only the differences of opposite pixels, the even ones only their sums.
    A filter that `mask` leaves out does not toggle. With `magnitude`, an orientation's first
    channel takes |odd| + |even|. `terms` follows `valid` by four cycles, and is not registered.
    One window per cycle.
    """

    LATENCY = 4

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
        valid = delays(m, "busy", self.valid, self.LATENCY)
        want_even = self.magnitude | self.mask[2::PARTS].any()
        odd_valid, even_valid = valid, [flag & want_even for flag in valid]
        filters = zip(self._odd(m, odd_valid), self._even(m, even_valid), strict=True)
        for k, (odd, even) in enumerate(filters):
            wanted = self.mask[PARTS * k]
            odd_size, odd_sign = _rectify(m, f"odd_{ORIENTATIONS[k]}", odd, odd_valid, wanted)
            even_size, even_sign = _rectify(m, f"even_{ORIENTATIONS[k]}", even, even_valid, wanted)
            negative = odd_sign & ~self.magnitude
            m.d.comb += [
                self.terms["values"][2 * k].eq(odd_size + Mux(self.magnitude, even_size, 0)),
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

    def _odd(self, m: Module, valid: list[Value]) -> list[Value]:
        with m.If(valid[0]):
            across, falling, down, rising = (
                hold(m, f"{name}_difference", far - near)
                for name, (far, near) in self._opposites().items()
            )
        with m.If(valid[1]):
            outer = [falling + rising, falling, falling - rising, -rising]
            inner = [across, across + down, down, down - across]
            return [
                hold(m, f"outer_{name}", a) + hold(m, f"inner_{name}", b).shift_left(1)
                for name, a, b in zip(ORIENTATIONS, outer, inner, strict=True)
            ]

    def _even(self, m: Module, valid: list[Value]) -> list[Value]:
        with m.If(valid[0]):
            across, falling, down, rising = (
                hold(m, f"{name}_sum", far + near)
                for name, (far, near) in self._opposites().items()
            )
            centre = hold(m, "centre", self.window[1][1])
        with m.If(valid[1]):
            cross = hold(m, "cross", centre.shift_left(2) - falling - rising).shift_right(1)
            tilt = hold(m, "tilt", down - across)
            spot = hold(m, "spot", centre.shift_left(4) - across - down).shift_right(1)
            ridges = [
                hold(m, f"ridge_{k}", along.shift_left(1) - normal.shift_left(2) - normal)
                for k, (along, normal) in enumerate(((rising, falling), (falling, rising)))
            ]
        first, second = ((spot + ridge).shift_right(2) for ridge in ridges)
        return [cross + tilt, first, cross - tilt, second]


def _rectify(
    m: Module, name: str, value: Value, valid: list[Value], wanted: Value
) -> tuple[Value, Value]:
    with m.If(valid[2] & wanted):
        response = hold(m, name, value, RESPONSE_BITS + 1)
    with m.If(valid[3] & wanted):
        size = hold(m, f"{name}_size", abs(response), RESPONSE_BITS)
        return size, hold(m, f"{name}_sign", response[-1])
