"""What a core with power domains or a DVP port is wired to: switches, a clock source and a camera.

No open simulator reads UPF, so the board plays the power switch. From the moment a domain's switch
opens until its supply is good again, every flip-flop in the domain is scrambled at random times:
to unknown under Icarus, and to random bits under Verilator.
"""

from collections.abc import Iterator

from lanner_spec.power import DOMAIN_PATHS
from lanner_tb import outline
from lanner_tb.design import Design

TAPE_FILE = "camera.hex"
"""Half a period of PCLK in ns; then, for each stretch, its periods above the pins' ten bits."""
MOST_DELAY = 8
"""The cycles that a switch, or the clock, may take to follow a request."""

_CHANCE = """
  reg [31:0] chance = 1;  // A shift register, since the same run must repeat on any simulator.
  always @(posedge clk) chance <= chance >> 1 ^ (chance[0] ? 32'ha3000000 : 0);
`ifdef VERILATOR
  `define SCRAMBLED {8{$random, $random}}
`else
  `define SCRAMBLED 'bx
`endif"""

_CLOCK = """
  // The clock stops as soon as it may, and starts again a few cycles after it is asked for.
  reg clock_runs = 1;
  always @(negedge clk) clock_runs <= rst || clock_request && (clock_runs || chance[5:4] == 0);
  wire core_clk = clk && clock_runs;"""

_CAMERA = f"""
  integer tape, half_period, stretch;
  initial forever begin
    camera_done = 0;
    wait (camera_play);
    tape = $fopen("{TAPE_FILE}", "r");
    if ($fscanf(tape, "%h", half_period) == 1)
      while ($fscanf(tape, "%h", stretch) == 1) begin
        {{dvp_vsync, dvp_href, dvp_data}} = stretch[9:0];
        repeat (stretch >> 10) begin
          #half_period dvp_pclk = 1;
          #half_period dvp_pclk = 0;
        end
      end
    $fclose(tape);
    camera_done = 1;
    wait (!camera_play);
  end"""


def on_board(core: Design, *, camera: bool) -> Design:
    """`core` with only the ports that every build has; unchanged if it has no others.

    A `camera` needs a simulator with delays. It plays TAPE_FILE when `camera_play` rises, and then
    raises `camera_done`.
    """
    domains = core.power_domains
    own = [
        name
        for name in core.ports
        if name.startswith(("dvp_", "clock_request")) or "_power_" in name
    ]
    if not own:
        return core
    declared = {
        name: f"[{port.bits - 1}:0] {name}" if port.bits > 1 else name
        for name, port in core.ports.items()
    }
    ports = [
        f"{'input' if port.is_input else 'output'} wire {declared[name]}"
        for name, port in core.ports.items()
        if name not in own
    ]
    body = [
        f"  reg {declared[n]} = 0;" if core.ports[n].is_input else f"  wire {declared[n]};"
        for n in own
    ]
    if camera and "dvp_pclk" in own:
        ports += ["input wire camera_play", "output reg camera_done"]
        body.append(_CAMERA)
    pins = {name: name for name in core.ports}
    if domains:
        pins["clk"] = "core_clk"
        body += [_CHANCE, _CLOCK, *(line for name in domains for line in _switch(core, name))]
    top, wired = f"{core.top}_board", ", ".join(f".{port}({net})" for port, net in pins.items())
    head = ["`timescale 1ns/1ns", f"module {top} (", ",\n".join(ports), ");"]
    text = "\n".join([*head, *body, f"  {core.top} core({wired});", "endmodule", ""])
    return Design(top, {**core.files, f"{top}.v": text})


def _switch(core: Design, domain: str) -> Iterator[str]:
    on, good = f"{domain}_power_on", f"{domain}_power_good"
    yield f"""
  reg [3:0] {domain}_settling = 0;
  always @(negedge clk) begin
    if ({on} !== !{good}) {domain}_settling <= chance % {MOST_DELAY};
    else if ({domain}_settling != 0) {domain}_settling <= {domain}_settling - 1;
    else {good} <= {on};
    if ({on} === 0 && {good} || !{good} && ({on} === 1 || chance[11:6] == 0)) begin"""
    inside = DOMAIN_PATHS[domain] + "."
    for path in _flip_flops(core, core.top, ""):
        if path.startswith(inside):
            yield f"      core.{path} <= `SCRAMBLED;"
    yield "    end\n  end"


def _flip_flops(core: Design, module: str, path: str) -> Iterator[str]:
    """Those of every block. RAMs keep their own supply."""
    yield from (path + name for name in outline.flip_flops(core.modules[module]))
    for child in outline.instances(core.modules[module]):
        if child.module in core.modules and f"{child.module}.v" not in core.cell_files:
            yield from _flip_flops(core, child.module, f"{path}{child.name}.")
