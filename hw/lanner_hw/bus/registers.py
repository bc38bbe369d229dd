"""Control registers, built from the SystemRDL."""

import functools
import operator
from collections.abc import Iterable, Mapping

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl._ast import Assign
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Member, Out

from lanner_hw.bus.subordinate import WORD_ADDRESS_BITS
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ports import Port
from lanner_spec.registers import Field, Kind
from lanner_spec.streams import WORD_BITS, WORD_BYTES

_FAST_COUNTER_BITS = 3
_BYTE_BITS = WORD_BITS // WORD_BYTES


class Access(Port):
    """A write and a read, each done in the cycle that asks for it. Addresses count words."""

    write: Signal
    write_address: Signal
    write_data: Signal
    strobe: Signal
    restore: Signal
    """The write puts a saved word back, into counters, sticky bits and statuses too."""
    writable: Signal
    read: Signal
    read_address: Signal
    read_data: Signal
    """Zero unless `readable`."""
    readable: Signal


ACCESS = Access.signature(
    write=1,
    write_address=WORD_ADDRESS_BITS,
    write_data=WORD_BITS,
    strobe=WORD_BYTES,
    restore=1,
    writable=In(1),
    read=1,
    read_address=WORD_ADDRESS_BITS,
    read_data=In(WORD_BITS),
    readable=In(1),
)


def share_access(m: Module, source: Access, sinks: Iterable[Access]) -> None:
    """Pass each access to several sets of registers, whose addresses differ."""
    sinks = list(sinks)
    for name, member in ACCESS.members.items():
        own, theirs = getattr(source, name), [getattr(sink, name) for sink in sinks]
        if member.flow == Out:
            m.d.comb += [each.eq(own) for each in theirs]
        else:
            m.d.comb += own.eq(functools.reduce(operator.or_, theirs))


def word_of(field: Field) -> int:
    return field.address // WORD_BYTES


def addresses(address: Value, fields: Iterable[Field]) -> Value:
    """Whether `address` is that of one of the fields."""
    return address.matches(*sorted({word_of(field) for field in fields}))


class Registers(wiring.Component):
    """Control registers, with a port for each field.

    Settings and pulses are outputs. A status is an input, as is the pulse that sets a sticky bit
    and the increment of a counter, which is counted a cycle later. `clear` zeroes the counters.
    `active` leaves the increments out, since the parent knows sooner when they may come.
    """

    access: Access
    clear: Signal
    active: Signal

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields = fields
        members: dict[str, Member] = {"access": In(ACCESS), "clear": In(1), "active": Out(1)}
        for field in fields.values():
            name = _port_name(field)
            if field.kind in (Kind.SETTING, Kind.PULSE):
                members[name] = Out(field.width, init=field.reset)
            elif field.kind in (Kind.STATUS, Kind.STICKY):
                members[name] = In(field.width)
            elif field.kind is Kind.COUNTER:
                members[name] = In(field.step_bits)
            if field.latched:
                members[f"{name}_update"] = In(1)
            if field.lowered:
                members[f"{name}_lower"] = In(1)
            if field.latched or field.kind is Kind.STICKY:
                members[f"{name}_kept"] = Out(field.width)
        super().__init__(members)

    def __getitem__(self, name: str) -> Signal:
        return self._port(self._fields[name])

    def kept(self, name: str) -> Signal:
        """What a sticky bit or a latched status holds."""
        return self._port(self._fields[name], "_kept")

    def update(self, name: str, value: Value | int) -> list[Assign]:
        """Combinational statements that give a latched status a new value."""
        return [self[name].eq(value), self._port(self._fields[name], "_update").eq(1)]

    def lower(self, name: str) -> Assign:
        """A combinational statement that clears a sticky bit."""
        return self._port(self._fields[name], "_lower").eq(1)

    def elaborate(self, platform: object) -> Module:
        m, access = Module(), self.access
        self._decode_writes(m)
        flags_change = self._flags(m)
        changes, shown = [access.write, self.clear, flags_change], {}
        for name, field in self._fields.items():
            if field.kind is Kind.COUNTER:
                shown[name], counting = self._counter(m, field)
                changes.append(counting)
                continue
            shown[name] = self._value(field)
            if field.kind is Kind.SETTING:
                self._setting(m, field)
            elif field.latched:
                changes.append(self._latch(m, field))
        self._read(m, shown)
        m.d.comb += self.active.eq(Cat(changes).any())
        return m

    def _decode_writes(self, m: Module) -> None:
        """A wire for each register that a write or a restore can change, named after it."""
        access, fields = self.access, self._fields.values()
        names = {word_of(f): _register_name(f) for f in fields if f.stored or f.kind is Kind.PULSE}
        addressed, self._written = {}, {}
        for word, name in sorted(names.items()):
            addressed[word] = named(m, f"at_{name}", access.write_address == word)
            self._written[word] = named(m, f"write_{name}", access.write & addressed[word])
        writable = set(map(word_of, self._of_kind(Kind.SETTING, Kind.PULSE, Kind.STICKY)))
        m.d.comb += access.writable.eq(Cat(addressed[word] for word in sorted(writable)).any())
        restored = {word_of(f) for f in fields if f.latched or f.kind is Kind.COUNTER}
        self._restores = {
            word: named(m, f"restore_{names[word]}", self._written[word] & access.restore)
            for word in sorted(restored)
        }

    def _port(self, field: Field, suffix: str = "") -> Signal:
        return getattr(self, _port_name(field) + suffix)

    def _of_kind(self, *kinds: Kind) -> list[Field]:
        return [field for field in self._fields.values() if field.kind in kinds]

    def _data(self, field: Field) -> Value:
        return self.access.write_data[field.low : field.low + field.width]

    def _restored(self, field: Field) -> Value:
        return self._restores[word_of(field)]

    def _value(self, field: Field) -> Value:
        """What a read of any field but a counter shows."""
        if field.kind in (Kind.CONSTANT, Kind.PORT, Kind.PULSE):
            return Const(field.reset, field.width)
        return (
            self.kept(field.name)
            if field.latched or field.kind is Kind.STICKY
            else self[field.name]
        )

    def _read(self, m: Module, shown: Mapping[str, Value]) -> None:
        words: dict[int, list[Field]] = {}
        for field in self._fields.values():
            words.setdefault(word_of(field), []).append(field)
        with m.If(self.access.read), m.Switch(self.access.read_address):
            for word, fields in words.items():
                with m.Case(word):
                    m.d.comb += self.access.readable.eq(1)
                    for field in fields:
                        bits = self.access.read_data[field.low : field.low + field.width]
                        m.d.comb += bits.eq(shown[field.name])

    def _flags(self, m: Module) -> Value:
        """The pulses and sticky bits, one bit each. They share an enable, which is returned."""
        flags = self._of_kind(Kind.PULSE, Kind.STICKY)
        lowers = {field: self._port(field, "_lower") for field in flags if field.lowered}
        causes = Cat(self.access.write, map(self._port, flags), lowers.values())
        change = named(m, "flags_change", causes.any())
        byte_written = self._decode_bytes(m, flags)
        with m.If(change):
            for field in flags:
                one = byte_written[field] & self._data(field)
                if field.kind is Kind.PULSE:
                    m.d.sync += self._port(field).eq(one)
                else:
                    kept = self.kept(field.name)  # It is zero before it is restored.
                    m.d.sync += kept.eq(Mux(one, self.access.restore, kept) | self._port(field))
            for field, lower in lowers.items():
                with m.If(lower):
                    m.d.sync += self.kept(field.name).eq(0)
        return change

    def _decode_bytes(self, m: Module, flags: Iterable[Field]) -> dict[Field, Value]:
        """For each flag, whether its byte is being written. Flags of one byte share the wire."""
        wires: dict[str, Value] = {}
        written = {}
        for field in flags:
            byte = field.low // _BYTE_BITS
            if (name := f"write_{_register_name(field)}_byte{byte}") not in wires:
                wires[name] = named(
                    m, name, self._written[word_of(field)] & self.access.strobe[byte]
                )
            written[field] = wires[name]
        return written

    def _setting(self, m: Module, field: Field) -> None:
        for byte, strobe in enumerate(self.access.strobe):
            low = _BYTE_BITS * byte - field.low
            part = slice(max(0, low), max(0, low + _BYTE_BITS))
            if part.start < min(part.stop, field.width):
                with m.If(self._written[word_of(field)] & strobe):
                    m.d.sync += self._port(field)[part].eq(self._data(field)[part])

    def _latch(self, m: Module, field: Field) -> Value:
        kept, update = self.kept(field.name), self._port(field, "_update")
        with m.If(self._restored(field)):
            m.d.sync += kept.eq(self._data(field))
        with m.Elif(update):
            m.d.sync += kept.eq(self._port(field))
        return update

    def _counter(self, m: Module, field: Field) -> tuple[Value, Value]:
        """Its value, and whether it is counting. The upper part is seldom clocked."""
        name = _port_name(field)
        step = Signal(field.step_bits, name=f"{name}_step")
        low = Signal(field.step_bits + _FAST_COUNTER_BITS, name=f"{name}_low")
        high = Signal(field.width - len(low), name=f"{name}_high")
        total = named(m, f"{name}_total", low + step)
        m.d.sync += step.eq(self._port(field))
        with m.If(self.clear):
            m.d.sync += [low.eq(0), high.eq(0)]
        with m.Elif(self._restored(field)):
            m.d.sync += [low.eq(self._data(field)), high.eq(self._data(field)[len(low) :])]
        with m.Elif(step.any()):
            m.d.sync += low.eq(total)
            with m.If(total[-1]):
                m.d.sync += high.eq(high + 1)
        return Cat(low, high), step.any()


def _register_name(field: Field) -> str:
    return field.register.replace(".", "_")


def _port_name(field: Field) -> str:
    return field.name.replace(".", "_")
