"""The Verilog around a core under cocotb: its clock, and a recorder for its trace.

Both run in the simulator, so that Python sleeps while the core computes. The bus models run on the
falling edge and their outputs pass through a register. They thus see what the rising edge will
see on any simulator, including Verilator, whose callbacks come after its own clock has acted.
"""

from lanner_spec.streams import TRACE_BITS
from lanner_tb.design import Design
from lanner_tb.simulate import PERIOD_NS

TOP = "harness"
TRACE_FILE = "trace.hex"
# Verilator evaluates all that hangs on a writable signal at every step, so few signals are.
_READ, _WRITE = "/*verilator public_flat_rd*/", "/*verilator public_flat_rw*/"


def harness(core: Design) -> Design:
    """`core` inside a module that has no ports, and a signal of the same name for each of its."""
    lines = [f"module {TOP};", f"  reg clk {_READ} = 0;", f"  reg bus_clk {_READ} = 1;"]
    lines += [f"  always #{PERIOD_NS // 2} {{clk, bus_clk}} = {{bus_clk, clk}};"]
    pins = [".clk(clk)"]
    inputs = [name for name, port in core.ports.items() if port.is_input and name != "clk"]
    outputs = [name for name, port in core.ports.items() if not port.is_input]
    for name in inputs:
        bits = f"[{core.ports[name].bits - 1}:0]"
        start = int(name == "rst")
        lines += [
            f"  reg {bits} {name} {_WRITE} = {start};",
            f"  reg {bits} {name}_held = {start};",
        ]
        lines += [f"  always @(posedge clk) {name}_held <= {name};"]
        pins += [f".{name}({name}_held)"]
    for name in outputs:
        lines += [f"  wire [{core.ports[name].bits - 1}:0] {name} {_READ};"]
        pins += [f".{name}({name})"]
    lines += [f"  {core.top} core({', '.join(pins)});"]

    watched = ", ".join(name for name in outputs if name != "trace_data")
    lines += [
        f"  reg saw_unknown {_READ} = 0;",
        "`ifndef VERILATOR",
        f"  always @(posedge clk) if (!rst_held && ^{{{watched}}} === 1'bx) saw_unknown <= 1;",
        "`endif",
        "  integer trace_file, channel;",
        f"  reg flush {_WRITE} = 0;",
        f'  initial trace_file = $fopen("{TRACE_FILE}", "w");',
        "  always @(posedge clk) if (flush) $fflush(trace_file);",
    ]
    if "trace_valid" in core.ports:
        channels = core.ports["trace_valid"].bits
        event = f"trace_data[channel*{TRACE_BITS}+:{TRACE_BITS}]"
        lines += [
            "  always @(posedge clk) if (!rst_held && |trace_valid)",
            f"    for (channel = 0; channel < {channels}; channel = channel + 1)",
            f'      if (trace_valid[channel]) $fwrite(trace_file, "%h", {event});',
        ]
    return Design(TOP, {**core.files, f"{TOP}.v": "\n".join([*lines, "endmodule", ""])})
