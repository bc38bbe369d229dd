"""The SVM's decision unit (the paper's GDU): which objects fired, and which scored best."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild

#: A score that `replaces` the linear one is the support vectors'.
SCORE = data.StructLayout({"value": f.SCORE.shape, "object": range(f.MAX_OBJECTS), "replaces": 1})


class Decision(wiring.Component):
    """Compares each score on `i` with the threshold, and with the best linear score so far.

    `start` begins a frame and samples the `threshold`. A score must hold until `judged` pulses, two
    cycles later or three with `deep_pipelines`. `near` then says whether it lay within `band` of
    the threshold. `label` is 0 if no object has `fired`, and else the best one's number plus 1.
    """

    threshold: Signal
    band: Signal
    start: Signal
    i: Records
    judged: Signal
    near: Signal
    best: Signal
    fired: Signal
    label: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._deep = build.deep_pipelines
        super().__init__(
            {
                "threshold": In(f.SCORE.shape),
                "band": In(f.BAND.shape),
                "start": In(1),
                "i": In(Records.signature(payload=SCORE)),
                "judged": Out(1),
                "near": Out(1),
                "best": Out(f.SCORE.shape),
                "fired": Out(f.MAX_OBJECTS),
                "label": Out(range(f.MAX_OBJECTS + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, score = Module(), self.i.payload
        level, winner = register("level", f.SCORE.shape), register("winner", len(score.object))
        p = Pipeline(m, "compare", self.i.valid)
        p.stage_if(self._deep, margin=score.value - level)
        # A negative margin's size is its complement plus one; the one goes in as a carry.
        negative = p["margin"][-1]
        size = p["margin"][:-1] ^ negative.replicate(f.SCORE.bits)
        p.stage(
            fires=~negative,
            near=(size + negative - self.band)[-1],
            wins=~score.replaces & ((score.object == 0) | (score.value > self.best)),
        )
        with m.If(self.start):
            m.d.sync += [level.eq(self.threshold), self.fired.eq(0)]
        with m.Elif(p.valid):
            kept = Mux(score.replaces, 0, self.fired)
            m.d.sync += self.fired.eq(kept | p["fires"] << score.object)
        with m.If(p.valid & p["wins"]):
            m.d.sync += [self.best.eq(score.value), winner.eq(score.object)]
        m.d.comb += [self.near.eq(p["near"]), self.label.eq(Mux(self.fired.any(), winner + 1, 0))]
        p.stage()
        m.d.comb += self.judged.eq(p.valid)
        return m
