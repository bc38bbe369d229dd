"""Turns a camera's pixels into RGB, and keeps those of the crop."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.camera.ports import FORMAT, PLACE, PLACED, RGB_PIXEL
from lanner_hw.lib.idioms import named, register, struct_register
from lanner_hw.lib.ram import Ram
from lanner_spec import camera as spec
from lanner_spec.camera import ORDERS, Encoding
from lanner_spec.streams import CHANNEL_BITS, PIXEL_BITS, SIZE_BITS


class Converter(wiring.Component):
    """Latency 1. A Bayer pixel takes two cycles, a YUV pair three, and any other pixel one.

    A pixel outside the crop never waits for the output.
    """

    i: stream.Interface
    o: stream.Interface
    format: data.View
    known: Signal
    """The format is one that it converts."""

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(PLACED)),
                "o": Out(stream.Signature(RGB_PIXEL)),
                "format": In(FORMAT),
                "known": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, pixel = Module(), self.i.payload
        # A Bayer pixel, and the second of a YUV pair, stay at the input for two steps.
        step, second_step, two_steps = Signal(), Signal(), Signal()
        rgb, place = Signal(PIXEL_BITS), PLACE(Signal(PLACE.size, name="place"))
        earlier = register("earlier", 2 * CHANNEL_BITS)
        from_yuv = self._yuv(m, earlier, second_step)
        from_bayer, column = self._bayer(m, earlier, step, second_step)
        earlier_place = struct_register("earlier_place", PLACE)

        m.d.comb += place.eq(pixel.place)
        with m.Switch(self.format.encoding):
            for encoding, names in ORDERS.items():
                with m.Case(encoding.value):
                    m.d.comb += self.known.eq(self.format.order < len(names))
        with m.Switch(self.format.encoding):
            with m.Case(Encoding.GREY.value):
                m.d.comb += rgb.eq(self._byte(0).replicate(3))
            with m.Case(Encoding.RGB565.value):
                m.d.comb += rgb.eq(self._rgb565(m))
            with m.Case(Encoding.RGB888.value), m.Switch(self.format.order):
                for order, name in enumerate(ORDERS[Encoding.RGB888]):
                    with m.Case(order):
                        m.d.comb += rgb.eq(Cat(self._byte(name.index(each)) for each in "rgb"))
            with m.Case(Encoding.YUV422.value):
                m.d.comb += [rgb.eq(from_yuv), two_steps.eq(pixel.column[0])]
                with m.If(~pixel.column[0]):
                    m.d.comb += place.in_crop.eq(0)
                    with m.If(step):
                        m.d.sync += [earlier.eq(pixel.bytes), earlier_place.eq(pixel.place)]
                with m.Elif(~second_step):
                    m.d.comb += place.eq(earlier_place)
            with m.Case(Encoding.BAYER.value):
                m.d.comb += [rgb.eq(from_bayer), two_steps.eq(1)]
                with m.If(~second_step):
                    m.d.comb += place.in_crop.eq(0)
                # Amaranth would see a loop through an `Elif`, since `step` follows `place`.
                with m.If(second_step & step):
                    m.d.sync += earlier.eq(column)

        can_step = named(m, "can_step", ~place.in_crop | self.o.ready | ~self.o.valid)
        result = register("result", RGB_PIXEL.size)
        m.d.comb += [
            step.eq(self.i.valid & can_step),
            self.i.ready.eq(can_step & (second_step | ~two_steps)),
            self.o.payload.as_value().eq(result),
        ]
        with m.If(step):
            m.d.sync += second_step.eq(~self.i.ready)
        with m.If(step & place.in_crop):
            m.d.sync += [self.o.valid.eq(1), result.eq(Cat(rgb, place.line_end, place.frame_end))]
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        return m

    def _byte(self, number: int) -> Value:
        return self.i.payload.bytes.word_select(number, CHANNEL_BITS)

    def _rgb565(self, m: Module) -> Value:
        low_first, blue_high = self.format.order[0], self.format.order[1]
        first, second = self._byte(0), self._byte(1)
        word = named(m, "word", Mux(low_first, Cat(first, second), Cat(second, first)))
        fields = word[11:], word[5:11], word[:5]
        high, green, low = (Cat(each[2 * len(each) - CHANNEL_BITS :], each) for each in fields)
        return Mux(blue_high, Cat(low, green, high), Cat(high, green, low))

    def _yuv(self, m: Module, earlier: Signal, second_step: Signal) -> Value:
        """The earlier pixel of the pair in the first step, and the later in the second."""
        chroma_first, v_first = self.format.order[0], self.format.order[1]
        # Zero in other formats, so that the multipliers stand still.
        both = Cat(earlier, self._byte(0), self._byte(1))
        pair = named(m, "pair", Mux(self.format.encoding == Encoding.YUV422.value, both, 0))
        parts = [pair.word_select(n, CHANNEL_BITS) for n in range(4)]
        lumas = named(m, "lumas", Mux(chroma_first, Cat(parts[1::2]), Cat(parts[::2])))
        chromas = named(m, "chromas", Mux(chroma_first, Cat(parts[::2]), Cat(parts[1::2])))
        u_then_v = named(m, "u_then_v", Mux(v_first, chromas.rotate_left(CHANNEL_BITS), chromas))
        u, v = (
            named(m, name, Cat(part[:-1], ~part[-1]).as_signed())  # less 128
            for name, part in (("u", u_then_v[:CHANNEL_BITS]), ("v", u_then_v[CHANNEL_BITS:]))
        )
        luma = named(m, "luma", lumas.word_select(second_step, CHANNEL_BITS))
        luma_and_half = Cat(1, luma).shift_left(spec.YUV_FRACTION - 1)  # The half rounds.
        sums = {
            "red": luma_and_half + v * spec.RED_FROM_V,
            "green": luma_and_half - u * spec.GREEN_FROM_U - v * spec.GREEN_FROM_V,
            "blue": luma_and_half + u * spec.BLUE_FROM_U,
        }
        return Cat(
            _clipped(named(m, name, each.shift_right(spec.YUV_FRACTION)))
            for name, each in sums.items()
        )

    def _bayer(
        self, m: Module, earlier: Signal, step: Signal, second_step: Signal
    ) -> tuple[Value, Value]:
        """RGB from the 2×2 samples that end at this one; and this column of them, for the next."""
        pixel, sample = self.i.payload, self._byte(0)
        m.submodules.line = line = Ram(depth=1 << SIZE_BITS, width=CHANNEL_BITS)
        m.d.comb += [
            line.en.eq(step & (self.format.encoding == Encoding.BAYER.value)),
            line.we.eq(second_step),
            line.addr.eq(pixel.column),
            line.wdata.eq(sample),
        ]
        above, left, above_left = line.rdata, earlier[:CHANNEL_BITS], earlier[CHANNEL_BITS:]
        # The order's two bits are the column and the line of a pattern's red sample.
        red_column = named(m, "red_column", pixel.column[0] == self.format.order[0])
        red_line = named(m, "red_line", pixel.odd_line == self.format.order[1])
        on_green = named(m, "on_green", red_column != red_line)
        in_line = named(m, "in_line", Mux(on_green, left, sample))
        in_line_above = named(m, "in_line_above", Mux(on_green, above, above_left))
        greens = Mux(on_green, sample, left) + Mux(on_green, above_left, above)
        red, blue = Mux(red_line, in_line, in_line_above), Mux(red_line, in_line_above, in_line)
        at_edge = pixel.first_line | (pixel.column == 0)
        return Mux(at_edge, sample.replicate(3), Cat(red, greens[1:], blue)), Cat(sample, above)


def _clipped(value: Value) -> Value:
    too_bright = value[CHANNEL_BITS:].any().replicate(CHANNEL_BITS)
    return Mux(value < 0, 0, value[:CHANNEL_BITS] | too_bright)
