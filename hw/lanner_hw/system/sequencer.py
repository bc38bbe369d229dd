"""Acts on SAPPHIRE's verdicts, and joins the two cores' packets."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL, RESULT, TRACE, Trace
from lanner_hw.camera.ports import RGB_PIXEL
from lanner_spec.streams import BAD_FRAME_BIT, FAULT_BIT, LABEL_BITS, PIXEL_BITS, WORD_BITS
from lanner_spec.system import KEPT_BIT, SIDE_BITS, THUMBNAIL_STAGE


class Sequencer(wiring.Component):
    """For each packet on `verdicts`, takes one of the `thumbnails` and sends one packet.

    If the verdict is positive and sound, the thumbnail goes to `pixels` and a packet is awaited
    on `labels`; `wake` is high for that long. The packet on `results` is a header, the verdict's
    packet, the thumbnail's checksum, then the label's packet if there is one. When the sizes do
    not `fit` there is no thumbnail, and the header shows a fault.
    """

    verdicts: stream.Interface
    thumbnails: stream.Interface
    labels: stream.Interface
    pixels: stream.Interface
    results: stream.Interface
    fit: Signal
    dropped: Signal
    wake: Signal
    kept: Signal
    fault: Signal
    trace: Trace
    active: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "verdicts": In(stream.Signature(RESULT)),
                "thumbnails": In(stream.Signature(RGB_PIXEL)),
                "labels": In(stream.Signature(RESULT)),
                "pixels": Out(stream.Signature(PIXEL)),
                "results": Out(stream.Signature(RESULT)),
                "fit": In(1),
                "dropped": In(LABEL_BITS),
                "wake": Out(1),
                "kept": Out(1),
                "fault": Out(1),
                "active": Out(1),
                "trace": Out(TRACE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        verdict, label, out = self.verdicts.payload, self.labels.payload, self.results.payload
        thumbnails, results, keep = self.thumbnails, self.results, self.wake
        # The sum of running sums, so that the pixels' order counts.
        total, checksum = Signal(WORD_BITS), Signal(WORD_BITS)
        index = Signal(2 * SIDE_BITS)
        rgb = self._show_thumbnail(m, index)

        with m.FSM() as fsm:
            with m.State("WAIT"), m.If(self.verdicts.valid):
                positive, flags = verdict.word[:LABEL_BITS].any(), verdict.word[LABEL_BITS:KEPT_BIT]
                m.d.sync += keep.eq(self.fit & positive & ~flags.any())
                m.d.sync += Cat(total, checksum, index).eq(0)
                m.d.comb += self.fault.eq(~self.fit)
                with m.If(self.fit):
                    m.next = "THUMBNAIL"
                with m.Else():
                    m.next = "HEADER"

            with m.State("THUMBNAIL"):
                m.d.comb += self.pixels.valid.eq(thumbnails.valid & keep)
                m.d.comb += thumbnails.ready.eq(self.pixels.ready | ~keep)
                with m.If(thumbnails.valid & thumbnails.ready):
                    m.d.sync += [total.eq(total + rgb), checksum.eq(checksum + total + rgb)]
                    m.d.sync += index.eq(index + 1)
                    with m.If(thumbnails.payload.frame_end):
                        m.next = "HEADER"

            with m.State("HEADER"):
                self._offer_header(m, keep)
                with m.If(results.valid & results.ready):
                    m.d.comb += self.kept.eq(keep)
                    m.next = "VERDICT"

            with m.State("VERDICT"):
                m.d.comb += [results.valid.eq(self.verdicts.valid), out.word.eq(verdict.word)]
                m.d.comb += self.verdicts.ready.eq(results.ready)
                with m.If(results.valid & results.ready & verdict.last):
                    m.next = "CHECKSUM"

            with m.State("CHECKSUM"):
                m.d.comb += [results.valid.eq(1), out.word.eq(checksum), out.last.eq(~keep)]
                with m.If(results.ready & keep):
                    m.next = "LABEL"
                with m.Elif(results.ready):
                    m.next = "WAIT"

            with m.State("LABEL"):
                m.d.comb += [results.valid.eq(self.labels.valid), out.eq(label)]
                m.d.comb += self.labels.ready.eq(results.ready)
                with m.If(results.valid & results.ready & label.last):
                    m.d.sync += keep.eq(0)
                    m.next = "WAIT"
        m.d.comb += self.active.eq(self.verdicts.valid | ~fsm.ongoing("WAIT"))
        return m

    def _show_thumbnail(self, m: Module, index: Value) -> Value:
        """Give the thumbnail's pixel number `index` to NeuE and to the trace, and return it."""
        thumbnails = self.thumbnails
        rgb = thumbnails.payload.as_value()[:PIXEL_BITS]
        m.d.comb += [
            self.pixels.payload.eq(thumbnails.payload),
            self.trace.valid.eq(thumbnails.valid & thumbnails.ready),
            self.trace.stage.eq(THUMBNAIL_STAGE),
            self.trace.index.eq(index),
            self.trace.value.eq(rgb),
        ]
        return rgb

    def _offer_header(self, m: Module, keep: Value) -> None:
        """A kept frame's header waits for its label."""
        verdict, label = self.verdicts.payload.word, self.labels.payload.word
        header = self.results.payload.word
        m.d.comb += [
            self.results.valid.eq(self.labels.valid | ~keep),
            header[:LABEL_BITS].eq(Mux(keep, label, self.dropped)),
            header[BAD_FRAME_BIT].eq(verdict[BAD_FRAME_BIT]),
            header[FAULT_BIT].eq(Mux(keep, label[FAULT_BIT], verdict[FAULT_BIT] | ~self.fit)),
            header[KEPT_BIT].eq(keep),
        ]
