"""The posterior and its normalisation (the paper's Q-compute and Q-norm elements)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.exponential import pipeline_exponential
from lanner_hw.lib.idioms import named, register, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.back.loading import loading, setting
from lanner_hw.sapphire.ports import LOAD_WORDS, Records, Values
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region


class Posterior(wiring.Component):
    """From each component's Σ z² to its posterior: softmax(−(Σ z² + offset)/2), in 128ths.

    Distances are measured from the least, so a descriptor that is far from every component still
    belongs to the nearest. After the K sums on `i` come K + 11 cycles of exponentials. Then each
    posterior takes 2 cycles if it rounds to zero, and 13 if it needs the divider. The next sums
    may come once the last posterior is taken.
    """

    load: Records
    i: Values
    o: stream.Interface
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        banks, self._components = Banks.of(build), build.max_components
        self._distances = RamGrid(banks.distances)
        self._table = RamGrid(banks.likelihoods)  # the offsets, and above them the likelihoods
        # The component that is read next, and the one that is written next.
        self._fetched = Signal(ceil_log2(self._components), name="fetched")
        self._stored = Signal(ceil_log2(self._components), name="stored")
        self._fetch_distance = Signal(name="fetch_distance")
        self._fetch_likelihood = Signal(name="fetch_likelihood")
        squares = f.squares_format(build.max_dimensions)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(Values.signature(payload=squares.shape)),
                "o": Out(stream.Signature(f.POSTERIOR.shape)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.distances, m.submodules.table = self._distances, self._table
        distances, least = self._add_offsets(m)
        likelihoods = self._exponentiate(m, least)
        self._drive_rams(m, distances, likelihoods)
        total = register("total", f.LIKELIHOOD.bits + ceil_log2(self._components))
        with m.If(likelihoods.valid):
            m.d.sync += total.eq(total + likelihoods["likelihood"])
        with m.Elif(distances.valid):
            m.d.sync += total.eq(0)

        last_component = setting(m, self.load, "last_component", below=self._components)
        last_fetched = named(m, "last_fetched", self._fetched == last_component)
        last_stored = named(m, "last_stored", self._stored == last_component)
        with m.If(self.i.valid | self._fetch_distance | self._fetch_likelihood):
            m.d.sync += self._fetched.eq(Mux(last_fetched, 0, self._fetched + 1))
        with m.If(distances.valid | likelihoods.valid):
            m.d.sync += self._stored.eq(Mux(last_stored, 0, self._stored + 1))

        divider = self._divider(m, total)
        with m.FSM(name="posterior") as fsm:
            with m.State("GATHER"), m.If(distances.valid & last_stored):
                m.next = "EXPONENTIATE"
            with m.State("EXPONENTIATE"):
                m.d.comb += self._fetch_distance.eq(1)
                with m.If(last_fetched):
                    m.next = "DRAIN"
            with m.State("DRAIN"), m.If(~likelihoods.busy):
                m.next = "FETCH"
            self._division_states(m, divider)
        gathering = self.i.valid | distances.busy
        m.d.comb += self.active.eq(self.load.valid | gathering | ~fsm.ongoing("GATHER"))
        return m

    def _add_offsets(self, m: Module) -> tuple[Pipeline, Signal]:
        """Each component's `distance`, and the least of them."""
        least = register("least", self._distances.width)
        p = Pipeline(m, "offsets", self.i.valid, squares=self.i.payload)
        p.stage()
        p.stage(distance=(p["squares"] + self._table.rdata)[: len(least)])
        with m.If(p.valid & ((self._stored == 0) | (p["distance"] < least))):
            m.d.sync += least.eq(p["distance"])
        return p, least

    def _exponentiate(self, m: Module, least: Signal) -> Pipeline:
        """Each stored distance's `likelihood`: exp(−(distance − least)/2)."""
        p = Pipeline(m, "exponentials", self._fetch_distance)
        p.stage()
        p.stage(excess=(self._distances.rdata - least)[: len(least)])
        p.stage(capped=saturate(p["excess"], f.EXCESS.bits))
        p.stage(octaves=(p["capped"] * f.OCTAVES_PER_DISTANCE)[f.OCTAVE_RATE.frac :])
        octave = f.octave_table(f.EXCESS.frac, f.LIKELIHOOD.frac)
        pipeline_exponential(p, "octaves", "likelihood", octave)
        return p

    def _drive_rams(self, m: Module, distances: Pipeline, likelihoods: Pipeline) -> None:
        table, word = self._table, self.load.payload
        offset = named(m, "loading_offset", loading(self.load, Region.OFFSETS))
        component: Value = Mux(likelihoods.valid, self._stored, self._fetched)
        upper_half = likelihoods.valid | self._fetch_likelihood
        m.d.comb += [
            self._distances.en.eq(distances.valid | self._fetch_distance),
            self._distances.we.eq(distances.valid),
            self._distances.addr.eq(Mux(distances.valid, self._stored, self._fetched)),
            self._distances.wdata.eq(distances["distance"]),
            table.we.eq(offset | likelihoods.valid),
            table.en.eq(table.we | self.i.valid | self._fetch_likelihood),
            table.addr.eq(Mux(offset, word.address[: len(component)], Cat(component, upper_half))),
            table.wdata.eq(Mux(offset, word.data, likelihoods["likelihood"])),
        ]

    def _divider(self, m: Module, total: Signal) -> Divider:
        """The fetched likelihood over the total, with one more bit than is kept, for rounding."""
        divider = Divider(denominator_bits=len(total), quotient_bits=f.POSTERIOR.bits + 1)
        m.submodules.divider = divider
        numerator = self._table.rdata[: f.LIKELIHOOD.bits].shift_left(f.POSTERIOR.frac + 1)
        m.d.comb += [divider.numerator.eq(numerator), divider.denominator.eq(total)]
        return divider

    def _division_states(self, m: Module, divider: Divider) -> None:
        """Offer each posterior. One that rounds to zero is `known` without the divider."""
        known = register("known", 1)
        with m.State("FETCH"):
            m.d.comb += self._fetch_likelihood.eq(1)
            m.next = "TEST"
        with m.State("TEST"):
            m.d.sync += [known.eq(divider.numerator < divider.denominator), self.o.payload.eq(0)]
            m.next = "OFFER"
        with m.State("DIVIDE"), m.If(divider.done):
            m.d.sync += [known.eq(1), self.o.payload.eq(divider.quotient[1:] + divider.quotient[0])]
            m.next = "OFFER"
        with m.State("OFFER"):
            m.d.comb += [self.o.valid.eq(known), divider.start.eq(~known)]
            with m.If(~known):
                m.next = "DIVIDE"
            with m.Elif(self.o.ready & (self._fetched == 0)):
                m.next = "GATHER"
            with m.Elif(self.o.ready):
                m.d.comb += self._fetch_likelihood.eq(1)
                m.next = "TEST"
