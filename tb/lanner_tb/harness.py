"""The Verilog around a core under cocotb: its clock, a recorder for its trace, and a bulk writer.

These run in the simulator, so that Python sleeps while the core loads and computes. The bus models
run on the falling edge and their outputs pass through a register. They thus see what the rising
edge will see on any simulator, even Verilator, whose callbacks come after its own clock has acted.
"""

from lanner_spec.streams import TRACE_BITS
from lanner_tb.design import Design
from lanner_tb.simulate import PERIOD_NS

TOP = "harness"
TRACE_FILE = "trace.hex"
BULK_FILE = "bulk.hex"
# Verilator evaluates all that hangs on a writable signal at every step, so few signals are.
_READ, _WRITE = "/*verilator public_flat_rd*/", "/*verilator public_flat_rw*/"

# When `bulk_start` rises, it writes each word of BULK_FILE to the address of the bus model's last
# write. It takes the answers itself, and raises `bulk_done`.
_BULK_WRITER = f"""
  reg bulk_start {_WRITE} = 0;
  reg bulk_done {_READ} = 0;
  reg bulk_refused {_READ} = 0;
  reg bulk = 0, bulk_address = 0, bulk_data = 0;
  reg [31:0] bulk_word, bulk_next;
  integer bulk_file;
  wire answered;
  assign s_axil_bvalid = answered && !bulk;
  always @(posedge clk) begin
    if (s_axil_awready) bulk_address <= 0;
    if (s_axil_wready) bulk_data <= 0;
    if (!bulk_start) {{bulk_done, bulk_refused}} <= 0;
    else if (!bulk_done && (!bulk || answered)) begin
      if (!bulk) bulk_file = $fopen("{BULK_FILE}", "r");
      else if (s_axil_bresp != 0) bulk_refused <= 1;
      if ($fscanf(bulk_file, "%h", bulk_next) == 1)
        {{bulk, bulk_address, bulk_data, bulk_word}} <= {{3'b111, bulk_next}};
      else begin
        $fclose(bulk_file);
        {{bulk, bulk_done}} <= 2'b01;
      end
    end
  end"""
_BULK_PINS = {
    "s_axil_awvalid": "s_axil_awvalid_held | bulk_address",
    "s_axil_wvalid": "s_axil_wvalid_held | bulk_data",
    "s_axil_wdata": "bulk ? bulk_word : s_axil_wdata_held",
    "s_axil_bready": "s_axil_bready_held | bulk",
    "s_axil_bvalid": "answered",
}


def harness(core: Design) -> Design:
    """`core` inside a module that has no ports, and a signal of the same name for each of its."""
    # Its own unit of time, since it would inherit that of the last file of a user's.
    lines = [
        "`timescale 1ns/1ns",
        f"module {TOP};",
        f"  reg clk {_READ} = 0;",
        f"  reg bus_clk {_READ} = 1;",
    ]
    lines += [f"  always #{PERIOD_NS // 2} {{clk, bus_clk}} = {{bus_clk, clk}};"]
    pins = {"clk": "clk"}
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
        pins[name] = f"{name}_held"
    for name in outputs:
        lines += [f"  wire [{core.ports[name].bits - 1}:0] {name} {_READ};"]
        pins[name] = name
    wired = ", ".join(f".{port}({net})" for port, net in (pins | _BULK_PINS).items())
    lines += [_BULK_WRITER, f"  {core.top} core({wired});"]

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
