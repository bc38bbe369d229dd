"""The posterior and its normalisation (the paper's Q-compute and Q-norm elements)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.exponential import pipeline_exponential
from lanner_hw.lib.idioms import held, named, register, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.back.loading import loading, setting
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region

POSTERIOR = data.StructLayout({"value": f.POSTERIOR.shape, "zero": 1})


def part_layout(lanes: int) -> data.StructLayout:
    """Σ z² over a word of dimensions. `last` ends a component."""
    return data.StructLayout({"squares": f.SQUARE.bits + exact_log2(lanes), "last": 1})


class Posterior(wiring.Component):
    """From each component's Σ z² to its posterior: softmax(−(Σ z² + offset)/2), in 128ths.

    Distances are measured from the least, so a descriptor that is far from every component still
    belongs to the nearest. `start` comes before a descriptor's parts on `i`, and K + 5 cycles of
    exponentials after them. Then each posterior comes 2 cycles after the one before was taken if it
    is under the model's cutoff, and 11 if it needs the divider. `deep_pipelines` adds a few.
    """

    load: Records
    start: Signal
    i: Records
    o: stream.Interface
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        banks, self._components = Banks.of(build), build.max_components
        self._deep = build.deep_pipelines
        self._offers_zero = Signal(name="offers_zero")
        self._distances = RamGrid(banks.distances)
        self._table = RamGrid(banks.likelihoods)  # the offsets, and above them the likelihoods
        # The component that is read next, and the one that is written next.
        self._fetched = Signal(ceil_log2(self._components), name="fetched")
        self._stored = Signal(ceil_log2(self._components), name="stored")
        self._fetch_offset = Signal(name="fetch_offset")
        self._fetch_distance = Signal(name="fetch_distance")
        self._fetch_likelihood = Signal(name="fetch_likelihood")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "start": In(1),
                "i": In(Records.signature(payload=part_layout(build.fisher_lanes))),
                "o": Out(stream.Signature(POSTERIOR)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.distances, m.submodules.table = self._distances, self._table
        measured, least = self._measure(m)
        likelihoods = self._exponentiate(m, least)
        self._drive_rams(m, measured, likelihoods)
        total = register("total", f.LIKELIHOOD.bits + ceil_log2(self._components))
        with m.If(likelihoods.valid):
            m.d.sync += total.eq(total + likelihoods["likelihood"])
        with m.Elif(self.start):
            m.d.sync += total.eq(0)

        last_component = setting(m, self.load, "last_component", below=self._components)
        last_fetched = named(m, "last_fetched", self._fetched == last_component)
        last_stored = named(m, "last_stored", self._stored == last_component)
        with m.If(self._fetch_offset | self._fetch_distance | self._fetch_likelihood):
            m.d.sync += self._fetched.eq(Mux(last_fetched, 0, self._fetched + 1))
        with m.If(measured | likelihoods.valid):
            m.d.sync += self._stored.eq(Mux(last_stored, 0, self._stored + 1))

        divider, negligible = self._divider(m, total)
        with m.FSM(name="posterior") as fsm:
            with m.State("GATHER"), m.If(measured & last_stored):
                m.next = "EXPONENTIATE"
            with m.State("EXPONENTIATE"):
                m.d.comb += self._fetch_distance.eq(1)
                with m.If(last_fetched):
                    m.next = "DRAIN"
            with m.State("DRAIN"), m.If(~likelihoods.busy):
                m.d.comb += self._fetch_likelihood.eq(1)
                m.next = "TEST"
            self._division_states(m, divider, negligible)
        gathering = self.start | self.i.valid | measured
        m.d.comb += self.active.eq(self.load.valid | gathering | ~fsm.ongoing("GATHER"))
        return m

    def _measure(self, m: Module) -> tuple[Signal, Signal]:
        """Add a component's parts to its offset. Returns a pulse for each sum, and the least."""
        part, distance = self.i.payload, self._distances.wdata
        first, measured, least = Signal(init=1), Signal(), register("least", len(distance))
        component_end = named(m, "component_end", self.i.valid & part.last)
        m.d.comb += self._fetch_offset.eq(self.start | component_end & self._fetched.any())
        with m.If(self.i.valid):
            m.d.sync += distance.eq(Mux(first, self._table.rdata, distance) + part.squares)
            m.d.sync += first.eq(part.last)
        m.d.sync += measured.eq(component_end)
        with m.If(measured & ((self._stored == 0) | (distance < least))):
            m.d.sync += least.eq(distance)
        return measured, least

    def _exponentiate(self, m: Module, least: Signal) -> Pipeline:
        """Each stored distance's `likelihood`: exp(−(distance − least)/2)."""
        p = Pipeline(m, "exponentials", self._fetch_distance)
        p.stage()
        p.stage_if(self._deep, excess=(self._distances.rdata - least)[: len(least)])
        p.stage(capped=saturate(p["excess"], f.EXCESS.bits))
        p.stage_if(self._deep, octaves=(p["capped"] * f.OCTAVES_PER_DISTANCE)[f.OCTAVE_RATE.frac :])
        octave = f.octave_table(f.EXCESS.frac, f.LIKELIHOOD.frac)
        pipeline_exponential(p, "octaves", "likelihood", octave, deep=self._deep)
        return p

    def _drive_rams(self, m: Module, measured: Signal, likelihoods: Pipeline) -> None:
        table, word = self._table, self.load.payload
        offset = named(m, "loading_offset", loading(self.load, Region.OFFSETS))
        component: Value = Mux(likelihoods.valid, self._stored, self._fetched)
        upper_half = likelihoods.valid | self._fetch_likelihood
        m.d.comb += [
            self._distances.en.eq(measured | self._fetch_distance),
            self._distances.we.eq(measured),
            self._distances.addr.eq(Mux(measured, self._stored, self._fetched)),
            table.we.eq(offset | likelihoods.valid),
            table.en.eq(table.we | self._fetch_offset | self._fetch_likelihood),
            table.addr.eq(Mux(offset, word.address[: len(component)], Cat(component, upper_half))),
            table.wdata.eq(Mux(offset, word.data, likelihoods["likelihood"])),
        ]

    def _divider(self, m: Module, total: Signal) -> tuple[Divider, Signal]:
        """The fetched likelihood over the total, and whether that is under the cutoff.

        The quotient has one more bit than is kept, for rounding.
        """
        divider = Divider(denominator_bits=len(total), quotient_bits=f.POSTERIOR.bits + 1)
        m.submodules.divider = divider
        likelihood, out = self._table.rdata[: f.LIKELIHOOD.bits], self.o.payload
        if self._deep:
            likelihood = held(m, "likelihood", likelihood, self.active)
        m.d.comb += [
            divider.numerator.eq(likelihood.shift_left(f.POSTERIOR.frac + 1)),
            divider.denominator.eq(total),
            out.zero.eq(self._offers_zero),
            out.value.eq(Mux(self._offers_zero, 0, divider.quotient[1:] + divider.quotient[0])),
        ]
        raised = likelihood.shift_left(f.CUTOFFS[0]) << setting(m, self.load, "cutoff")
        return divider, named(m, "negligible", raised < total)

    def _division_states(self, m: Module, divider: Divider, negligible: Signal) -> None:
        """Offer each posterior. The next is divided while the one before is put to use."""
        zero = register("zero", 1)
        if self._deep:  # The likelihood and the verdict on it each pass through a register.
            with m.State("TEST"):
                m.next = "COMPARE"
            with m.State("COMPARE"):
                m.d.sync += zero.eq(negligible)
                m.next = "START"
            with m.State("START"):
                m.d.comb += divider.start.eq(~zero)
                m.next = "OFFER"
        else:
            with m.State("TEST"):
                m.d.sync += zero.eq(negligible)
                m.d.comb += divider.start.eq(~negligible)
                m.next = "OFFER"
        with m.State("OFFER"):
            m.d.comb += [self.o.valid.eq(divider.done | ~divider.busy), self._offers_zero.eq(zero)]
            with m.If(self.o.valid & self.o.ready & (self._fetched == 0)):
                m.next = "GATHER"
            with m.Elif(self.o.valid & self.o.ready):
                m.d.comb += self._fetch_likelihood.eq(1)
                m.next = "TEST"
