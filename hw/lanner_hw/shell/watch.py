"""Picks out the answers that a sleeping host wants to be woken for."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.bus.registers import ACCESS, Access, Registers
from lanner_spec.build import Build
from lanner_spec.registers import shell_fields
from lanner_spec.streams import LABEL_BITS, WORD_BITS

_EVENTS = ("chosen", "changed")


class Watch(wiring.Component):
    """On each `answer`, notes whether its `label` is a chosen one, or differs from `last_label`."""

    access: Access
    answer: Signal
    label: Signal
    last_label: Signal
    irq: Signal
    active: Signal

    def __init__(self, build: Build) -> None:
        self._fields = {
            k: field for k, field in shell_fields(build).items() if field.group == "watch"
        }
        labels = dict.fromkeys(("label", "last_label"), In(LABEL_BITS))
        super().__init__(
            {"access": In(ACCESS), "answer": In(1)} | labels | {"irq": Out(1), "active": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.registers = regs = Registers(self._fields)
        wiring.connect(m, wiring.flipped(self.access), regs.access)
        bit, page = self.label[: exact_log2(WORD_BITS)], self.label[exact_log2(WORD_BITS) :]
        chosen = regs["watch.labels"].bit_select(bit, 1) & (page == regs["watch.page"])
        raised = (
            regs.kept(f"watch.events.{each}") & regs[f"watch.irq_enable.{each}"] for each in _EVENTS
        )
        m.d.comb += [
            regs["watch.events.chosen"].eq(self.answer & chosen),
            regs["watch.events.changed"].eq(self.answer & (self.label != self.last_label)),
            self.irq.eq(Cat(raised).any()),
            self.active.eq(self.access.write | self.answer),
        ]
        return m
