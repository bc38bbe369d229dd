"""SRAM macros, read from their Liberty files."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean

from lanner_model.io.liberty import Units, leakage_mw, open_liberty
from lanner_model.io.liberty_syntax import Group, evaluate, expression, numbers, parse
from lanner_model.prices.macros import Macro, Pinout
from lanner_model.prices.sram import Bank

_IHP_BIST = ("EN", "CLK", "MEN", "WEN", "REN", "ADDR", "DIN", "BM")
_PINOUTS = (
    # IHP's single-port macros. Their data sheet has A_DLY tied high.
    Pinout(
        clock="A_CLK",
        enable="A_MEN",
        write="A_WEN",
        read="A_REN",
        address="A_ADDR",
        data_in="A_DIN",
        data_out="A_DOUT",
        mask="A_BM",
        ties={"A_DLY": 1, **{f"A_BIST_{pin}": 0 for pin in _IHP_BIST}},
    ),
)
_MAX_ADDRESS_BITS, _MAX_WIDTH = 24, 4096


def read_macros(path: Path) -> list[Macro]:
    """The file's cells that have a `memory` group of type `ram`."""
    with open_liberty(path) as text:
        library = parse(text)
        return [
            _read_macro(library, cell, memory, text)
            for cell in library.each("cell")
            for memory in cell.each("memory")
            if memory.attributes.get("type") == "ram"
        ]


def _read_macro(library: Group, cell: Group, memory: Group, text: str) -> Macro:
    units = Units.of(library)
    widths = {kind.name: int(kind.number("bit_width")) for kind in _within([library], "type")}
    ports = [group for group in cell.groups if group.kind in ("pin", "bus")]
    inputs = {port.name: port for port in ports if port.attributes.get("direction") == "input"}
    outputs = [port for port in ports if port.attributes.get("direction") == "output"]
    if not all(name.isascii() and name.isidentifier() for name in (cell.name, *inputs)):
        raise ValueError(f"{cell.name!r} or one of its pins has no plain Verilog name")
    address_bits, width = (int(memory.number(key)) for key in ("address_width", "word_width"))
    if not (0 < address_bits <= _MAX_ADDRESS_BITS and 0 < width <= _MAX_WIDTH):
        raise ValueError(f"{cell.name} has an address of {address_bits} bits and a word of {width}")

    bits = {
        name: widths[port.attributes["bus_type"]] if port.kind == "bus" else 1
        for name, port in inputs.items()
    }
    pinout = _pinout(bits, [port.name for port in outputs], address_bits, width)
    clocks = [port for port in inputs.values() if port.attributes.get("clock") == "true"]
    read, write = _access_energies([inputs[pinout.clock]] if pinout else clocks, pinout)
    delays = [_first_value(table) for table in _within(outputs, "cell_rise", "cell_fall")]
    if not (read > 0 and write > 0 and delays and cell.number("area") > 0):
        raise ValueError(f"{cell.name} lacks its area, its access time or the energy of an access")
    pj, others = units.fj / 1000, [port for port in inputs.values() if port not in clocks]
    load = fmean([port.number("capacitance") for port in inputs.values()], list(bits.values()))
    return Macro(
        name=cell.name,
        address_bits=address_bits,
        width=width,
        bank=Bank(
            read_pj=read * pj,
            write_pj=write * pj,
            leakage_mw=leakage_mw(cell, units),
            area_mm2=cell.number("area") * 1e-6,
            cycle_ns=max(_least_periods(clocks), default=max(delays)) * units.ns,
            access_ns=max(delays) * units.ns,
        ),
        inputs=bits,
        toggle_pj={port.name: _toggle_energy(port) * pj for port in others},
        pin_load_ff=load * units.ff,
        pinout=pinout,
        liberty=text,
    )


def _pinout(
    inputs: Mapping[str, int], outputs: list[str], address_bits: int, width: int
) -> Pinout | None:
    """The known convention that accounts for every pin. A mask and tied pins may be missing."""
    for known in _PINOUTS:
        mask = known.mask if known.mask in inputs else None
        ties = {pin: level for pin, level in known.ties.items() if pin in inputs}
        wanted = dict.fromkeys((known.clock, known.enable, known.write, known.read), 1)
        wanted |= {known.address: address_bits, known.data_in: width, mask or known.data_in: width}
        if outputs == [known.data_out] and inputs == wanted | {pin: inputs[pin] for pin in ties}:
            return known._replace(mask=mask, ties=ties)
    return None


def _access_energies(clocks: list[Group], pinout: Pinout | None) -> tuple[float, float]:
    """Of a read and a write. With unknown pins, both are the dearest state of the clock."""
    powers = list(_within(clocks, "internal_power"))
    if pinout is None:
        dearest = max(map(_pulse_energy, powers), default=0.0)
        return dearest, dearest

    def energy(active: str) -> float:
        levels = dict.fromkeys((pinout.write, pinout.read), 0) | {pinout.enable: ~0, active: ~0}
        levels |= {pin: -level for pin, level in pinout.ties.items()}
        holding = (p for p in powers if evaluate(expression(_condition(p)), levels, 0))
        return max(map(_pulse_energy, holding), default=0.0)

    return energy(pinout.read), energy(pinout.write)


def _condition(power: Group) -> str:
    return power.attributes.get("when", "1")


def _pulse_energy(power: Group) -> float:
    """Of a rise and a fall."""
    edges = _within([power], "rise_power", "fall_power")
    return sum(map(_first_value, edges)) + 2 * sum(map(_first_value, power.each("power")))


def _toggle_energy(port: Group) -> float:
    """The mean over the pin's states."""
    return fmean([_pulse_energy(power) / 2 for power in _within([port], "internal_power")] or [0])


def _least_periods(clocks: list[Group]) -> Iterator[float]:
    yield from (clock.number("min_period") for clock in clocks if "min_period" in clock.attributes)
    for timing in _within(clocks, "timing"):
        if timing.attributes.get("timing_type") == "minimum_period":
            yield from map(_first_value, timing.groups)


def _first_value(table: Group) -> float:
    """At the fastest edge and the lightest load. A macro's figures change little with either."""
    return numbers(table.attributes["values"])[0]


def _within(groups: Iterable[Group], *kinds: str) -> Iterator[Group]:
    """The groups of these kinds, among `groups` or at any depth inside them."""
    for group in groups:
        yield from [group] if group.kind in kinds else _within(group.groups, *kinds)
