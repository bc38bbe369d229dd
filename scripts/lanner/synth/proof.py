"""Proves a netlist equivalent to its RTL. Cells are taken at their Liberty functions."""

from lanner.bundle.synthesis_files import REGISTER_SUFFIX
from lanner.synth.cells import Cell, FlipFlop
from lanner.synth.netlist import UNUSED, Buses, Netlist, bit_names
from lanner_spec.errors import CheckError
from lanner_tb.blif import FALSE, TRUE, Blif
from lanner_tb.equivalence import Circuit, Register, compare, cut


def prove_netlist(netlist: Netlist, rtl: Blif) -> int:
    """How many bits were proved equal. Raises CheckError if any is not."""
    ram_outputs = {pin for macro in netlist.macros for pin in macro.cell.outputs}
    try:
        return compare(cut(rtl, netlist.top, ram_outputs), _circuit(netlist))
    except CheckError as error:
        raise CheckError(f"the netlist and the RTL of {netlist.top}: {error}") from None


def _net(number: int) -> str:
    return (FALSE, TRUE)[number] if number < 2 else f"n{number}"


def _bits(buses: Buses, prefix: str = "") -> dict[str, str]:
    return {
        prefix + bit: _net(net)
        for name, nets in buses.items()
        for bit, net in zip(bit_names(name, nets), nets, strict=True)
    }


def _circuit(netlist: Netlist) -> Circuit:
    circuit = Circuit(_bits(netlist.inputs), _bits(netlist.outputs), [], [])
    for macro in netlist.macros:
        circuit.inputs |= _bits(macro.outputs, f"{macro.name}/")
        circuit.outputs |= _bits(macro.inputs, f"{macro.name}/")
    rows = {cell.name: _rows(cell) for cell in netlist.library.cells}
    for k, name in enumerate(netlist.names):
        cell = netlist.cell(k)
        reads, drives = (
            [_net(net) for net in nets[k].tolist() if net != UNUSED]
            for nets in (netlist.reads, netlist.drives)
        )
        if cell.flip_flop:
            _add_flip_flop(circuit, name, cell.flip_flop, reads, drives)
        else:
            circuit.tables += [f".names {' '.join(reads + drives)}", *rows[cell.name]]
    return circuit


def _rows(cell: Cell) -> list[str]:
    """The BLIF rows in which a cell's output is high."""
    count = len(cell.inputs)
    return [f"{row:0{count}b}"[::-1] + " 1" for row in range(1 << count) if cell.truth >> row & 1]


def _add_flip_flop(
    circuit: Circuit, name: str, flip_flop: FlipFlop, reads: list[str], drives: list[str]
) -> None:
    state = f"{drives[0]}:state"
    for output, inverts in zip(drives, (flip_flop.inverts, not flip_flop.inverts), strict=False):
        circuit.tables += [f".names {state} {output}", "0 1" if inverts else "1 1"]
    forcing = [FALSE, FALSE]
    for pin, level, value in flip_flop.forces:
        if reads[pin] != _net(not level):
            forcing[value] = f"{state}:{value:d}"
            circuit.tables += [f".names {reads[pin]} {forcing[value]}", f"{level:d} 1"]
    names = name.removesuffix(REGISTER_SUFFIX), name
    data, clock = reads[flip_flop.data], reads[flip_flop.clock]
    circuit.registers.append(Register(names, state, data, clock, *forcing))
