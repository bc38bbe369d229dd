"""Where the Fisher block is in the mixture."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import named
from lanner_hw.sapphire.back.loading import setting
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild


class FisherCursor(wiring.Component):
    """Counts the words of each component; every phase of the block walks them in this order.

    `step` moves to the next word, and after the last to the next component. `skip` passes over a
    whole component. `step_word` moves `word` alone. `address` counts the words of all components.
    """

    load: Records
    step_word: Signal
    step: Signal
    skip: Signal
    word: Signal
    component: Signal
    address: Signal
    word_end: Signal
    component_end: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._words, self._components = Banks.of(build).descriptor.words, build.max_components
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "step_word": In(1),
                "step": In(1),
                "skip": In(1),
                "word": Out(ceil_log2(self._words)),
                "component": Out(ceil_log2(self._components)),
                "address": Out(ceil_log2(build.max_terms // build.fisher_lanes)),
                "word_end": Out(1),
                "component_end": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        last_word = setting(m, self.load, "last_word", below=self._words)
        last_component = setting(m, self.load, "last_component", below=self._components)
        m.d.comb += [
            self.word_end.eq(self.word == last_word),
            self.component_end.eq(self.component == last_component),
        ]
        with m.If(self.step_word | self.step):
            m.d.sync += self.word.eq(Mux(self.word_end, 0, self.word + 1))
        leaving = named(m, "leaving", self.step & self.word_end | self.skip)
        with m.If(leaving):
            m.d.sync += self.component.eq(Mux(self.component_end, 0, self.component + 1))
        with m.If(leaving & self.component_end):
            m.d.sync += self.address.eq(0)
        with m.Elif(self.step | self.skip):
            m.d.sync += self.address.eq(self.address + Mux(self.skip, last_word, 0) + 1)
        return m
