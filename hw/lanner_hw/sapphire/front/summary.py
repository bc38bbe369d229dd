"""The front end's output: it passes the descriptors on, and sums each frame up."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import TRACE, Trace
from lanner_hw.lib.fifo import Fifo
from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.skid import Skid
from lanner_hw.sapphire.front.ports import DESCRIPTOR, SUMMARY, TRACE_CHANNELS
from lanner_hw.sapphire.ports import Values
from lanner_hw.sapphire.tap import Tap
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front_load import FRAMES_IN_FLIGHT


class Summariser(wiring.Component):
    """Passes `i` on to `o`, and offers a frame's `summary` after the beat that ends it.

    That beat is accepted only with the summary, which therefore needs no copy. `frames` takes each
    frame's `bad` flag with its last pixel, and `frame_in` says that the oldest frame's has come.
    Values that come with `placing` are in no checksum. Latency 0, or 1 if `deep`.
    """

    i: stream.Interface
    placing: Signal
    frames: stream.Interface
    frame_in: Signal
    corners: Values
    fits: Signal
    points: Signal
    o: stream.Interface
    summary: stream.Interface
    trace: list[Trace]
    active: Signal

    def __init__(self, *, traced: bool, deep: bool) -> None:
        self._deep = deep
        super().__init__(
            {
                "i": In(stream.Signature(DESCRIPTOR)),
                "placing": In(1),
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
        m, beat, summary = Module(), self.i.payload, self.summary
        m.submodules.bad_flags = bad_flags = Fifo(1, FRAMES_IN_FLIGHT)
        wiring.connect(m, wiring.flipped(self.frames), bad_flags.i)
        out = self.o
        if self._deep:
            m.submodules.out = skid = Skid(DESCRIPTOR)
            wiring.connect(m, skid.o, wiring.flipped(self.o))
            out = skid.i

        passed = named(m, "passed", out.valid & out.ready)
        closed = named(m, "closed", summary.valid & summary.ready)
        with m.If(passed | closed):
            m.d.sync += summary.valid.eq(passed & beat.frame_end)
        # The checksums are long settled by a frame's end, which follows the last position.
        checked = named(m, "checked", passed & ~beat.frame_end & ~self.placing)
        corners = self._tap(m, f.CORNER_STAGE, self.corners.valid, self.corners.payload, closed)
        pooled = self._tap(m, f.POOLED_STAGE, checked, beat.value, closed)
        moving = Cat(passed, self.o.valid & self.o.ready, self.frames.valid, self.corners.valid)
        m.d.comb += [
            out.payload.eq(beat),
            out.valid.eq(self.i.valid & ~summary.valid),
            self.i.ready.eq(closed | (out.ready & ~beat.frame_end)),
            bad_flags.o.ready.eq(closed),
            self.frame_in.eq(bad_flags.o.valid),
            summary.payload.eq(
                Cat(bad_flags.o.payload, ~self.fits, self.points, corners.checksum, pooled.checksum)
            ),
            self.active.eq(Cat(moving, corners.active, pooled.active).any()),
        ]
        return m

    def _tap(self, m: Module, stage: int, valid: Signal, value: Value, clear: Signal) -> Tap:
        """Check and trace a stage's values."""
        name = f.STAGE_NAMES[stage]
        m.submodules[name] = tap = Tap(stage, value.shape(), traced=bool(self.trace))
        p = Pipeline(m, f"{name}_values", valid)
        p.stage_if(self._deep, value=value)
        m.d.comb += [tap.i.valid.eq(p.valid), tap.i.payload.eq(p["value"]), tap.clear.eq(clear)]
        for channel in tap.trace:
            wiring.connect(m, channel, wiring.flipped(self.trace[stage]))
        return tap
