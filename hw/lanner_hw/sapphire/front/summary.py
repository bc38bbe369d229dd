"""The front end's output: it passes the descriptors on, and sums each frame up."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import TRACE, Trace
from lanner_hw.lib.fifo import Fifo
from lanner_hw.lib.idioms import held, named
from lanner_hw.lib.skid import Skid
from lanner_hw.sapphire.front.ports import DESCRIPTOR, SUMMARY, TRACE_CHANNELS
from lanner_hw.sapphire.ports import Values
from lanner_hw.sapphire.tap import Tap
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front_load import FRAMES_IN_FLIGHT


class Summariser(wiring.Component):
    """Passes `i` on to `o`, and offers a frame's `summary` with the beat that ends it. Latency 1.

    `frames` takes each frame's `bad` flag with its last pixel, and `frame_in` says that the oldest
    frame's has come. `fits` and `points` are sampled at the frame's end.
    """

    i: stream.Interface
    frames: stream.Interface
    frame_in: Signal
    corners: Values
    fits: Signal
    points: Signal
    o: stream.Interface
    summary: stream.Interface
    trace: list[Trace]
    active: Signal

    def __init__(self, *, traced: bool) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(DESCRIPTOR)),
                "frames": In(stream.Signature(1)),
                "frame_in": Out(1),
                "corners": In(Values.signature(payload=f.RESPONSE.shape)),
                "fits": In(1),
                "points": In(SUMMARY["points"].shape),
                "o": Out(stream.Signature(DESCRIPTOR)),
                "summary": Out(stream.Signature(SUMMARY)),
                "trace": Out(TRACE).array(TRACE_CHANNELS * traced),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, beat = Module(), self.i.payload
        m.submodules.out = out = Skid(DESCRIPTOR)
        m.submodules.bad_flags = bad_flags = Fifo(1, FRAMES_IN_FLIGHT)
        wiring.connect(m, out.o, wiring.flipped(self.o))
        wiring.connect(m, wiring.flipped(self.frames), bad_flags.i)

        free = named(m, "free", ~beat.frame_end | ~self.summary.valid)
        taken = named(m, "taken", self.i.valid & self.i.ready)
        closing, closed = named(m, "closing", taken & beat.frame_end), Signal()
        m.d.comb += [
            out.i.payload.eq(beat),
            out.i.valid.eq(self.i.valid & free),
            self.i.ready.eq(out.i.ready & free),
            bad_flags.o.ready.eq(closing),
            self.frame_in.eq(bad_flags.o.valid),
        ]
        m.d.sync += [
            closed.eq(closing),
            self.summary.valid.eq(closing | (self.summary.valid & ~self.summary.ready)),
        ]

        # The checksums are long settled by a frame's end, which follows the last patch.
        value_valid = named(m, "value_valid", taken & ~beat.frame_end)
        taps = [
            self._tap(m, f.CORNER_STAGE, self.corners.valid, self.corners.payload, closed),
            self._tap(m, f.POOLED_STAGE, value_valid, beat.value, closed),
        ]
        summary = Cat(bad_flags.o.payload, ~self.fits, self.points, *(tap.checksum for tap in taps))
        arriving = taken | self.corners.valid | self.frames.valid
        leaving = self.o.valid & self.o.ready | self.summary.valid & self.summary.ready
        m.d.comb += [
            self.summary.payload.eq(held(m, "kept", summary, closing)),
            self.active.eq(arriving | leaving | Cat(tap.active for tap in taps).any()),
        ]
        return m

    def _tap(self, m: Module, stage: int, valid: Signal, value: Value, clear: Signal) -> Tap:
        """Check and trace a stage's values, a cycle later."""
        name = f.STAGE_NAMES[stage]
        m.submodules[name] = tap = Tap(stage, value.shape(), traced=bool(self.trace))
        m.d.sync += tap.i.valid.eq(valid)
        m.d.comb += [tap.i.payload.eq(held(m, f"{name}_value", value, valid)), tap.clear.eq(clear)]
        for channel in tap.trace:
            wiring.connect(m, channel, wiring.flipped(self.trace[stage]))
        return tap
