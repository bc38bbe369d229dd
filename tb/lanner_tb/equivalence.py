"""Proves that two designs with the same registers behave alike.

Registers are matched by name. If each pair holds the same value, and so does each pair of RAMs,
ABC's `cec` must show that the outputs, the RAMs' pins and the registers' next values are the same
too. By induction they then stay so for ever. A clock net stands for "this clock pulses at the end
of the cycle", which folds each clock gate into the enables of its flip-flops.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lanner_spec.errors import CheckError
from lanner_tb.blif import FALSE, TRUE, WRITE_BLIF, Blif, read_blif
from lanner_tb.design import Design
from lanner_tb.yosys import program, run_logged, run_yosys

TEST_ENABLE = "test_en"
"""The port that opens every clock gate. Proofs hold it low."""
_FORCED_FLIP_FLOP = re.compile(r"\$_DFF_P(?P<level>[PN])(?P<value>[01])_")
_QUICK_CEC = "&r 0.aig; &miter -d 1.aig; &fraig -x; &cec -m -d"
_FULL_CEC = "cec -n -T 1800 -C 10000000 0.aig 1.aig"
"""Thirty times slower, but it tries harder, and names an output that differs."""


@dataclass(frozen=True)
class Register:
    """One bit, which takes the net `data` when the net `clock` pulses, and shows it on `value`."""

    names: tuple[str, ...]
    value: str
    data: str
    clock: str
    clear: str = FALSE
    preset: str = FALSE
    """The nets that force it low or high at once."""

    @property
    def is_forced(self) -> bool:
        return self.clear != FALSE or self.preset != FALSE


@dataclass
class Circuit:
    """A flat design, cut at its registers and RAMs."""

    inputs: dict[str, str]
    """The net of each bit that an input port or a RAM drives, by the bit's name."""
    outputs: dict[str, str]
    """The net of each bit that an output port or a RAM reads, by the bit's name."""
    registers: list[Register]
    tables: list[str]
    """The logic, as lines of BLIF."""
    constants: dict[str, str] = field(default_factory=dict)
    """The signals that are `FALSE` or `TRUE`, such as registers that never change, by name."""


def prove(reference: Design, candidate: Design) -> int:
    """As `compare`, for two texts of the same RTL."""
    return compare(elaborate(reference), elaborate(candidate))


def elaborate(design: Design) -> Circuit:
    """Read RTL, with no optimisation that could move or merge a register."""
    top = design.top
    cells = [name for name in (f"{top}_ram", f"{top}_clock_gate") if f"{name}.v" in design.files]
    commands = [
        *(f"blackbox {name}" for name in cells),
        f"hierarchy -check -keep_portwidths -top {top}",
        "proc -norom; flatten -noscopeinfo; opt_expr; opt_clean; wreduce",
        "memory_collect; memory_map; techmap; opt_expr; opt_clean",
        "setundef -undriven -zero; dffunmap",
        # Yosys would cut a RAM's pins down to the widths of its default parameters.
        "delete =A:blackbox",
        f"{WRITE_BLIF} design.blif",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        run_yosys(dict(design.files), commands, Path(scratch))
        return cut(read_blif(Path(scratch, "design.blif")), top)


def cut(blif: Blif, top: str, ram_outputs: Collection[str] = ("rdata",)) -> Circuit:
    """Flat RTL in generic gates. Instances are clock gates, or RAMs that drive `ram_outputs`."""
    aliases = defaultdict(list)
    for alias in blif.aliases:
        aliases[blif.source(alias)].append(alias)
    circuit = Circuit(
        inputs={name: name for name in blif.inputs},
        outputs={name: blif.source(name) for name in blif.outputs},
        registers=[],
        tables=list(blif.tables),
        constants={name: value for value in (FALSE, TRUE) for name in aliases[value]},
    )
    for data, value, edge, clock in blif.latches:
        if edge != "re":
            raise CheckError(f"{top}: {value} is not a rising-edge flip-flop")
        circuit.registers.append(Register((value, *aliases[value]), value, data, clock))
    for kind, name, pins in blif.instances:
        if kind == f"{top}_clock_gate":
            nets = " ".join(pins[pin] for pin in ("clk", "en", TEST_ENABLE, "gated"))
            circuit.tables += [f".names {nets}", "11- 1", "1-1 1"]
        elif kind == f"{top}_ram_buffer":
            circuit.tables += [f".names {pins['a']} {pins['y']}", "1 1"]
        elif forced := _FORCED_FLIP_FLOP.fullmatch(kind):
            value, reset = pins["Q"], f"{pins['Q']}:reset"
            circuit.tables += [f".names {pins['R']} {reset}", f"{forced['level'] == 'P':d} 1"]
            if pins["R"] == (FALSE if forced["level"] == "P" else TRUE):
                reset = FALSE
            pair = (reset, FALSE) if forced["value"] == "0" else (FALSE, reset)
            names = (value, *aliases[value], name)
            circuit.registers.append(Register(names, value, pins["D"], pins["C"], *pair))
        elif kind.startswith("$"):
            raise CheckError(f"{top} holds a {kind}, which is no plain flip-flop")
        else:
            for pin, net in pins.items():
                is_driven = pin.partition("[")[0] in ram_outputs
                (circuit.inputs if is_driven else circuit.outputs)[f"{name}/{pin}"] = net
    return circuit


def compare(reference: Circuit, candidate: Circuit) -> int:
    """Prove the two equivalent, and return how many bits were compared. Else raise CheckError."""
    if lone := reference.outputs.keys() ^ candidate.outputs.keys():
        raise CheckError(f"not equivalent: only one side has {min(lone)}")
    sides = _Side(reference), _Side(candidate)
    for name in (reference.inputs | candidate.inputs).keys() - {TEST_ENABLE}:
        for side in sides:
            side.add_input(name, side.circuit.inputs.get(name))
    for name in reference.outputs:
        for side in sides:
            side.add_output(name, side.circuit.outputs[name])
    for group in _matched_registers(reference, candidate):
        _compare_registers(sides, group)
    _run_cec(sides)
    return len(sides[0].outputs)


_Group = tuple[list[Register], list[Register]]
"""Registers of the reference and of the candidate that must all hold the same value."""


def _matched_registers(reference: Circuit, candidate: Circuit) -> Iterator[_Group]:
    """Join registers that share a name. Yosys merges twins, so a group may have more than two."""
    registers = [*reference.registers, *candidate.registers]
    first_with: dict[str, int] = {}
    links = [
        (k, first_with.setdefault(name, k))
        for k, register in enumerate(registers)
        for name in register.names
    ]
    if not links:
        return
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), (len(registers),) * 2)
    groups: dict[int, _Group] = defaultdict(lambda: ([], []))
    for k, label in enumerate(connected_components(graph, directed=False)[1]):
        groups[label][k >= len(reference.registers)].append(registers[k])
    yield from groups.values()


class _Side:
    """One of the two networks that ABC compares. Both get the same ports in the same order."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self._lines = [f".names {FALSE}", f".names {TRUE}", "1"]
        if TEST_ENABLE in circuit.inputs:
            self.connect(FALSE, circuit.inputs[TEST_ENABLE])

    def connect(self, source: str, net: str) -> None:
        self._lines += [f".names {source} {net}", "1 1"]

    def add_input(self, name: str, *nets: str | None) -> None:
        self.inputs.append(f"in:{name}")
        for net in filter(None, nets):
            self.connect(self.inputs[-1], net)

    def add_output(self, name: str, net: str) -> None:
        self.outputs.append(f"out:{name}")
        self.connect(net, self.outputs[-1])

    def add_next_value(self, name: str, register: Register) -> None:
        clocked, following = f"clocked:{name}", f"next:{name}"
        self._lines += [f".names {register.clock} {register.data} {register.value} {clocked}"]
        self._lines += ["11- 1", "0-1 1"]
        self._lines += [f".names {register.clear} {register.preset} {clocked} {following}"]
        self._lines += ["01- 1", "0-1 1"]
        self.add_output(name, following)

    def blif(self) -> str:
        ports = [f".inputs {' '.join(self.inputs)}", f".outputs {' '.join(self.outputs)}"]
        return "\n".join([".model side", *ports, *self._lines, *self.circuit.tables, ".end\n"])


def _compare_registers(sides: tuple[_Side, _Side], group: _Group) -> None:
    """Give a group one present value, and compare its next values."""
    present = [(side, registers) for side, registers in zip(sides, group, strict=True) if registers]
    if len(present) == 2:
        for side, registers in present:
            side.add_input(f"state:{group[0][0].value}", *(each.value for each in registers))
        pairs = [(first, group[1][0]) for first in group[0]]
        pairs += [(group[0][0], second) for second in group[1][1:]]
        for k, pair in enumerate(pairs):
            for side, register in zip(sides, pair, strict=True):
                name = f"{pair[0].names[0]}:{k}"
                side.add_next_value(name, register)
                if any(each.is_forced for each in pair):
                    side.add_output(f"{name}:0", register.clear)
                    side.add_output(f"{name}:1", register.preset)
        return

    own, registers = present[0]
    other = sides[own is sides[0]]
    for register in registers:
        name, constants = f"{register.value}:lone", other.circuit.constants
        if constant := next((constants[n] for n in register.names if n in constants), None):
            own.connect(constant, register.value)
            own.add_next_value(name, register)
            other.add_output(name, constant)
        else:  # It may hold anything, so the proof fails if anything depends on it.
            name += f":{len(own.inputs)}"
            own.add_input(name, register.value)
            other.add_input(name)


def _run_cec(sides: tuple[_Side, _Side]) -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def abc(script: str) -> str:
            return run_logged([program("yosys-abc"), "-s", "-c", script], Path(scratch), "abc.log")

        for k, side in enumerate(sides):
            Path(scratch, f"{k}.blif").write_text(side.blif(), encoding="utf-8")
            # The detour through BDDs gives each cell's truth table a compact form.
            log = abc(f"read_blif {k}.blif; bdd; sop; strash; write_aiger {k}.aig")
            if "non-driven" in log or not Path(scratch, f"{k}.aig").exists():
                cause = " ".join(log.strip().splitlines()[1:4])
                raise CheckError(f"a net is undriven, driven twice or in a loop: {cause}")
        for script in (_QUICK_CEC, _FULL_CEC):
            if "Networks are equivalent" in (log := abc(script)):
                return
    if differing := re.search(r"^Output po(\d+)", log, re.MULTILINE):
        name = sides[0].outputs[int(differing[1])].removeprefix("out:").partition(":")[0]
        raise CheckError(f"not equivalent: {name} can differ")
    raise CheckError(f"equivalence is not proved: {log.strip().splitlines()[-1]}")
