"""The posterior and its normalisation (the paper's Q-compute and Q-norm elements)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.exponential import pipeline_exponential
from lanner_hw.lib.idioms import flow, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ram import Ram
from lanner_hw.sapphire.back.ports import LOAD_WORDS, Flow, loading, setting
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.layout import Region, ram_depth
from lanner_spec.streams import WORD_BITS

POSTERIOR_BITS = f.POSTERIOR.frac + 1


class Posterior(wiring.Component):
    """From each component's Σ z² to its posterior: softmax(−(Σ z² + offset)/2), in 128ths.

    Distances are measured from the least, so a descriptor that is far from every component still
    belongs to the nearest. After the K sums on `i` come K + 11 cycles of exponentials. Then each
    posterior takes 2 cycles if it rounds to zero, and 13 if it needs the divider. The next sums
    may come once the last posterior is taken.
    """

    load: Flow
    i: Flow
    o: stream.Interface

    def __init__(self, *, max_components: int, sum_bits: int) -> None:
        self._components, self._bits = max_components, max(sum_bits, f.OFFSET.bits) + 1
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(flow(payload=sum_bits)),
                "o": Out(stream.Signature(POSTERIOR_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        last_component = setting(m, self.load, "last_component", below=self._components)
        # `table` holds the offsets, and above them the likelihoods.
        depth = ram_depth(2 * f.MAX_COMPONENTS, WORD_BITS)
        m.submodules.table = table = Ram(depth=depth, width=WORD_BITS)
        m.submodules.distances = distances = Ram(depth=depth, width=WORD_BITS)
        fetched, stored = Signal(len(last_component)), Signal(len(last_component))
        least = Signal(self._bits, reset_less=True)
        likelihood_bits = f.LIKELIHOOD.frac + 1
        total = Signal(likelihood_bits + ceil_log2(self._components), reset_less=True)
        weigh, look = Signal(), Signal()

        near = Pipeline(m, "near", self.i.valid, sum=Value.cast(self.i.payload))
        near.stage()
        near.stage(distance=(near["sum"] + table.rdata[: f.OFFSET.bits])[: self._bits])
        with m.If(near.valid & ((stored == 0) | (near["distance"] < least))):
            m.d.sync += least.eq(near["distance"])

        p = Pipeline(m, "weigh", weigh)
        p.stage()
        p.stage(excess=(distances.rdata[: self._bits] - least)[: self._bits])
        p.stage(capped=saturate(p["excess"], f.EXCESS.bits))
        p.stage(octaves=(p["capped"] * f.OCTAVES_PER_DISTANCE)[f.OCTAVE_RATE.frac :])
        octave = f.octave_table(f.SQUARE.frac, f.LIKELIHOOD.frac)
        pipeline_exponential(p, "octaves", "likelihood", octave)
        with m.If(p.valid):
            m.d.sync += total.eq(total + p["likelihood"])
        with m.Elif(near.valid):
            m.d.sync += total.eq(0)

        for counter, step in (
            (fetched, self.i.valid | weigh | look),
            (stored, near.valid | p.valid),
        ):
            with m.If(step):
                m.d.sync += counter.eq(Mux(counter == last_component, 0, counter + 1))
        offset = loading(self.load, Region.OFFSETS)
        m.d.comb += [
            distances.en.eq(near.valid | weigh),
            distances.we.eq(near.valid),
            distances.addr.eq(Mux(near.valid, stored, fetched)),
            distances.wdata.eq(near["distance"]),
            table.en.eq(offset | self.i.valid | p.valid | look),
            table.we.eq(offset | p.valid),
            table.addr.eq(Cat(Mux(p.valid, stored, fetched), p.valid | look)),
            table.wdata.eq(Mux(offset, self.load.payload.data, p["likelihood"])),
        ]
        with m.If(offset):
            m.d.comb += table.addr.eq(self.load.payload.address[: len(fetched)])

        # One more quotient bit than is kept, for rounding.
        m.submodules.divider = divider = Divider(
            denominator_bits=len(total), quotient_bits=POSTERIOR_BITS + 1
        )
        numerator = table.rdata[:likelihood_bits].shift_left(f.POSTERIOR.frac + 1)
        m.d.comb += [divider.numerator.eq(numerator), divider.denominator.eq(total)]
        known = Signal(reset_less=True)
        rounded = divider.quotient[1:] + divider.quotient[0]

        with m.FSM():
            with m.State("GATHER"), m.If(near.valid & (stored == last_component)):
                m.next = "WEIGH"
            with m.State("WEIGH"):
                m.d.comb += weigh.eq(1)
                with m.If(fetched == last_component):
                    m.next = "DRAIN"
            with m.State("DRAIN"), m.If(~p.busy):
                m.next = "LOOK"
            with m.State("LOOK"):
                m.d.comb += look.eq(1)
                m.next = "TEST"
            with m.State("TEST"):
                m.d.sync += [known.eq(numerator < total), self.o.payload.eq(0)]
                m.next = "OFFER"
            with m.State("DIVIDE"), m.If(divider.done):
                m.d.sync += [known.eq(1), self.o.payload.eq(rounded[:POSTERIOR_BITS])]
                m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += [self.o.valid.eq(known), divider.start.eq(~known)]
                with m.If(~known):
                    m.next = "DIVIDE"
                with m.Elif(self.o.ready & (fetched == 0)):
                    m.next = "GATHER"
                with m.Elif(self.o.ready):
                    m.d.comb += look.eq(1)
                    m.next = "TEST"
        return m
