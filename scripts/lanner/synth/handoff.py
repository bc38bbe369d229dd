"""The files that a sign-off tool reads: the netlist, the RAMs' timing, and SAIF."""

from lanner.synth.netlist import CLOCK, Macro, Netlist
from lanner.synth.tables import Floats
from lanner.synth.timing import Constraints


def port_declarations(inputs: dict[str, list[int]], outputs: dict[str, list[int]]) -> list[str]:
    return [
        f"  {way} {f'[{len(nets) - 1}:0] ' * (len(nets) > 1)}{name};"
        for way, ports in (("input", inputs), ("output", outputs))
        for name, nets in ports.items()
    ]


def concatenation(names: list[str], nets: list[int]) -> str:
    return "{" + ", ".join(names[net] for net in nets[::-1]) + "}" if nets[1:] else names[nets[0]]


def ram_instance(macro: Macro, name: str, pins: dict[str, str]) -> str:
    """An instance of the RTL's own RAM module."""
    parameters = ", ".join(f".{key}({value})" for key, value in macro.parameters.items())
    wires = ", ".join(f".{pin}({wire})" for pin, wire in pins.items())
    return f"  {macro.module} #({parameters}) {name} ({wires});"


def _shape(macro: Macro) -> str:
    return "{}_{DEPTH}x{WIDTH}_g{GRAINS}".format(macro.module, **macro.parameters)


def netlist_verilog(netlist: Netlist) -> str:
    """Structural Verilog. Each shape of RAM is a cell of its own."""
    names, (instances, macros) = netlist.net_names(), netlist.instance_names()
    lines = [f"module {netlist.top}({', '.join([*netlist.inputs, *netlist.outputs])});"]
    lines += port_declarations(netlist.inputs, netlist.outputs)
    lines += [f"  wire {names[net]};" for net in netlist.inner_nets()]
    rows = zip(netlist.kind.tolist(), netlist.reads.tolist(), netlist.drives.tolist(), strict=True)
    for instance, (kind, reads, drives) in zip(instances, rows, strict=True):
        cell = netlist.library.cells[kind]
        pins = [*zip(cell.inputs, reads, strict=False), *zip(cell.outputs, drives, strict=False)]
        lines += [f"  {cell.name} {instance} ({', '.join(f'.{p}({names[n]})' for p, n in pins)});"]
    for instance, macro in zip(macros, netlist.macros, strict=True):
        wires = [
            f".{p}({concatenation(names, n)})" for p, n in (macro.inputs | macro.outputs).items()
        ]
        lines += [f"  {_shape(macro)} {instance} ({', '.join(wires)});"]
    for port, nets in netlist.outputs.items():
        for bit, net in enumerate(nets):
            lines += [f"  assign {port}{f'[{bit}]' * (len(nets) > 1)} = {names[net]};"]
    return "\n".join([*lines, "endmodule", ""])


def rams_verilog(netlist: Netlist) -> str:
    """The netlist's RAM cells, for simulation, in terms of the RTL's RAM module."""
    lines = []
    for shape, macro in {_shape(macro): macro for macro in netlist.macros}.items():
        pins = {pin: pin for pin in macro.inputs | macro.outputs}
        lines += [f"module {shape}({', '.join(pins)});"]
        lines += port_declarations(macro.inputs, macro.outputs)
        lines += [ram_instance(macro, "model", pins), "endmodule", ""]
    return "\n".join(lines)


def rams_liberty(netlist: Netlist, constraints: Constraints) -> str:
    """The timing of the netlist's RAM cells. Data appears a whole `cycle_ns` after the edge."""

    def timing(kind: str, **tables: float) -> str:
        values = " ".join(
            f'{name} (scalar) {{ values ("{v:.5f}"); }}' for name, v in tables.items()
        )
        return f'timing () {{ related_pin : "{CLOCK}"; timing_type : {kind}; {values} }}'

    load, setup = f"capacitance : {constraints.pin_load_ff:.4f};", constraints.macro_setup_ns
    checked = timing("setup_rising", rise_constraint=setup, fall_constraint=setup)
    lines = ["library (lanner_rams) {", '  delay_model : table_lookup; time_unit : "1ns";']
    lines += ["  capacitive_load_unit (1, ff);"]
    for edge in ("rise", "fall"):
        lines += [f"  {key}_threshold_pct_{edge} : {value};" for key, value in _THRESHOLDS.items()]
    shapes = {_shape(macro): macro for macro in netlist.macros}
    widths = {len(n) for m in shapes.values() for n in (m.inputs | m.outputs).values()} - {1}
    for width in sorted(widths):
        lines += [
            f"  type (bits{width}) {{ base_type : array; data_type : bit; bit_width : {width};"
            f" bit_from : {width - 1}; bit_to : 0; }}"
        ]
    for shape, macro in shapes.items():
        delay, slew = macro.bank.cycle_ns, netlist.library.slew_ns
        launched = timing(
            "rising_edge",
            cell_rise=delay,
            cell_fall=delay,
            rise_transition=slew,
            fall_transition=slew,
        )
        lines += [f"  cell ({shape}) {{", f"    area : {macro.bank.area_mm2 * 1e6:.0f};"]
        for pin, nets in (macro.inputs | macro.outputs).items():
            body = f"direction : input; {load} {'clock : true;' if pin == CLOCK else checked}"
            body = f"direction : output; {launched}" if pin in macro.outputs else body
            head = f"bus ({pin}) {{ bus_type : bits{len(nets)};" if nets[1:] else f"pin ({pin}) {{"
            lines += [f"    {head} {body} }}"]
        lines += ["  }"]
    return "\n".join([*lines, "}", ""])


_THRESHOLDS = {"input": 50, "output": 50, "slew_lower": 30, "slew_upper": 70}


def saif(netlist: Netlist, high: Floats, toggles: Floats, cycles: int, period_ns: float) -> str:
    """Backward SAIF for every net and cell output, from the cycles high and toggles of each net."""
    tick = round(period_ns * 1000)
    duration, names = cycles * tick, netlist.net_names()
    ones = (high * tick).round().astype(int).tolist()
    counts = [
        f"(T0 {duration - one}) (T1 {one}) (TX 0) (TC {count:.0f})"
        for one, count in zip(ones, toggles.tolist(), strict=True)
    ]
    lines = ['(SAIFILE (SAIFVERSION "2.0") (DIRECTION "backward") (PROGRAM_NAME "Lanner")']
    lines += [
        f"(DIVIDER /) (TIMESCALE 1 ps) (DURATION {duration})",
        f"(INSTANCE {netlist.top} (NET",
    ]
    for net in [*(net for nets in netlist.inputs.values() for net in nets), *netlist.inner_nets()]:
        escaped = names[net].replace("[", "\\[").replace("]", "\\]")
        lines += [f"({escaped} {counts[net]})"]
    lines += [")"]
    rows = zip(netlist.kind.tolist(), netlist.drives.tolist(), strict=True)
    for instance, (kind, drives) in zip(netlist.instance_names()[0], rows, strict=True):
        pins = zip(netlist.library.cells[kind].outputs, drives, strict=False)
        lines += [f"(INSTANCE {instance} (PORT {' '.join(f'({p} {counts[n]})' for p, n in pins)}))"]
    return "\n".join([*lines, "))", ""])
