"""Takes pixels from the stream's pins or from a register, and marks frames by counting."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.axi import AXI_VIDEO, AxiVideo
from lanner_hw.bus.framer import BEAT
from lanner_hw.camera.ports import SIZE
from lanner_hw.lib.idioms import named
from lanner_spec.streams import PIXEL_BITS, SIZE_BITS


class Feed(wiring.Component):
    """Passes the beats of `video`, with no latency.

    While `counted`, TUSER and TLAST are ignored: pixels make frames of `size`, and may also be
    `written`. They then wait unless a model is `loaded`, since one that was dropped would shift
    every later frame. `inside` is high from a counted frame's first pixel to its last.
    """

    video: AxiVideo
    written: stream.Interface
    counted: Signal
    loaded: Signal
    size: data.View
    o: stream.Interface
    inside: Signal
    active: Signal

    def __init__(self) -> None:
        super().__init__(
            {"video": In(AXI_VIDEO), "written": In(stream.Signature(PIXEL_BITS))}
            | {"counted": In(1), "loaded": In(1), "size": In(SIZE)}
            | {"o": Out(stream.Signature(BEAT)), "inside": Out(1), "active": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m, video, written, beat = Module(), self.video, self.written, self.o.payload
        column, row = Signal(SIZE_BITS, init=1), Signal(SIZE_BITS, init=1)
        line_end = named(m, "line_end", column == self.size.width)
        frame_end = named(m, "frame_end", line_end & (row == self.size.height))
        counting = named(m, "counting", self.counted & self.loaded)
        passing = named(m, "passing", ~self.counted | self.loaded)
        from_register = named(m, "from_register", written.valid & counting)
        m.d.comb += [
            self.o.valid.eq(video.tvalid & passing | from_register),
            video.tready.eq(self.o.ready & passing & ~from_register),
            written.ready.eq(self.o.ready & counting),
            beat.rgb.eq(Mux(from_register, written.payload, video.tdata)),
            beat.first.eq(Mux(self.counted, ~self.inside, video.tuser)),
            beat.last.eq(Mux(self.counted, line_end, video.tlast)),
            self.active.eq(counting & (video.tvalid | written.valid)),
        ]
        with m.If(self.active & self.o.ready):
            m.d.sync += [self.inside.eq(~frame_end), column.eq(Mux(line_end, 1, column + 1))]
            with m.If(line_end):
                m.d.sync += row.eq(Mux(frame_end, 1, row + 1))
        return m
