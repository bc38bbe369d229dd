"""The control registers, built from the SystemRDL."""

import functools
import operator
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.subordinate import READ, WORD_ADDRESS_BITS, WRITE
from lanner_spec.registers import COMMON, Field, Kind, fields
from lanner_spec.streams import WORD_BITS, WORD_BYTES

FRAME_SIZE = ("common.width", "common.height")
_FAST_COUNTER_BITS = 6


class Registers(wiring.Component):
    """Every field of one core's map, each with a port that `self[name]` gives.

    Settings and pulses are outputs. A status is an input, as is the pulse that sets a sticky bit
    and the increment of a counter, which is counted a cycle later.

    Refused: an unmapped address, a write to a register that cannot be written, and a new frame
    size while `busy`. Whole words for `load_data` wait for the loader, which may refuse them, and
    which presets settings with the same word through `preset`.
    """

    write: Any
    read: Any
    busy: Signal
    irq: Signal
    size_refused: Signal
    word_valid: Signal
    word_ready: Signal
    word_refused: Signal
    preset: Signal
    preset_address: Signal

    def __init__(self, core: str) -> None:
        self._fields = fields(core)
        members = {
            "write": In(WRITE),
            "read": In(READ),
            "busy": In(1),
            "irq": Out(1),
            "size_refused": Out(1),
            "word_valid": Out(1),
            "word_ready": In(1),
            "word_refused": In(1),
            "preset": In(1),
            "preset_address": In(WORD_ADDRESS_BITS),
        }
        for field in self._fields.values():
            if field.kind in (Kind.SETTING, Kind.PULSE):
                members[_port_name(field)] = Out(field.width, init=field.reset)
            elif field.kind in (Kind.STATUS, Kind.STICKY):
                members[_port_name(field)] = In(field.width)
            elif field.kind is Kind.COUNTER:
                members[_port_name(field)] = In(field.step_bits)
        super().__init__(members)

    def __getitem__(self, name: str) -> Signal:
        return getattr(self, _port_name(self._fields[name]))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        write = self.write
        shown = {name: self._field(m, field) for name, field in self._fields.items()}

        def addressed(*kinds: Kind) -> Value:
            words = {_word(field) for field in self._fields.values() if field.kind in kinds}
            return write.address.matches(*sorted(words))

        whole_word = addressed(Kind.PORT) & write.strobe.all()
        size = write.address.matches(*(_word(self._fields[name]) for name in FRAME_SIZE))
        plain = addressed(Kind.SETTING, Kind.PULSE, Kind.STICKY) & ~(size & self.busy)
        m.d.comb += [
            self.word_valid.eq(write.valid & whole_word),
            self.size_refused.eq(write.valid & size & self.busy),
            write.ready.eq(~whole_word | self.word_ready),
            write.refused.eq(Mux(whole_word, self.word_refused, ~plain)),
        ]

        registers: dict[int, list[Value]] = {}
        for name, field in self._fields.items():
            registers.setdefault(_word(field), []).append(shown[name].shift_left(field.low))
        with m.If(self.read.valid), m.Switch(self.read.address):
            for word, parts in registers.items():
                with m.Case(word):
                    m.d.comb += self.read.data.eq(functools.reduce(operator.or_, parts))
            with m.Default():
                m.d.comb += self.read.refused.eq(1)

        errors = Cat(value for name, value in shown.items() if name.startswith("common.error."))
        m.d.sync += self.irq.eq(
            (self["common.irq_enable.done"] & shown["common.done"])
            | (self["common.irq_enable.error"] & errors.any())
        )
        return m

    def _field(self, m: Module, field: Field) -> Value:
        """Add one field's logic, and return what a read of it shows."""
        if field.kind in (Kind.CONSTANT, Kind.PORT):
            return Const(field.reset, field.width)
        port = self[field.name]
        if field.kind is Kind.STATUS:
            return port
        if field.kind is Kind.COUNTER:
            return self._counter(m, field)

        bits = slice(field.low, field.low + field.width)
        written = self.write.valid & (self.write.address == _word(field))
        data = self.write.data[bits]
        strobed = Cat(strobe.replicate(WORD_BITS // WORD_BYTES) for strobe in self.write.strobe)
        ones = Mux(written, data & strobed[bits], 0)
        if field.kind is Kind.PULSE:
            m.d.sync += port.eq(ones)
            return Const(0, field.width)
        if field.kind is Kind.STICKY:
            sticky = Signal(field.width, name=f"{_port_name(field)}_sticky")
            m.d.sync += sticky.eq(sticky & ~ones | port)
            if field.name == "common.done":
                with m.If(self["common.control.abort"]):
                    m.d.sync += sticky.eq(0)
            return sticky

        if field.name in FRAME_SIZE:
            written &= ~self.busy
        if field.name in FRAME_SIZE or field.group != COMMON:
            written |= self.preset & (self.preset_address == _word(field))
        for byte, strobe in enumerate(self.write.strobe):
            part = slice(max(0, 8 * byte - field.low), max(0, 8 * byte + 8 - field.low))
            if part.start < min(part.stop, field.width):
                with m.If(written & strobe):
                    m.d.sync += port[part].eq(data[part])
        return port

    def _counter(self, m: Module, field: Field) -> Value:
        """A counter in two parts, so that the upper one is seldom clocked."""
        name = _port_name(field)
        step = Signal(field.step_bits, name=f"{name}_step")
        low = Signal(field.step_bits + _FAST_COUNTER_BITS, name=f"{name}_low")
        high = Signal(field.width - len(low), name=f"{name}_high")
        total = low + step
        m.d.sync += step.eq(self[field.name])
        with m.If(self["common.control.clear"]):
            m.d.sync += [low.eq(0), high.eq(0)]
        with m.Elif(step.any()):
            m.d.sync += low.eq(total)
            with m.If(total[-1]):
                m.d.sync += high.eq(high + 1)
        return Cat(low, high)


def _port_name(field: Field) -> str:
    return field.name.replace(".", "_")


def _word(field: Field) -> int:
    return field.address // WORD_BYTES
