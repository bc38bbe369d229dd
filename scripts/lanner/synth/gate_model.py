"""The netlist as Verilog that Verilator compiles and runs quickly, with a probe for activity.

Every cell is there, as its Liberty function. Cell instances would take minutes to compile and gated
clocks slow the scheduler, so gates become expressions, and a clock net becomes the condition that
its next pulse passes. That is what a latch-based clock gate does in a simulation without delays.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from lanner.synth.handoff import concatenation, port_declarations, ram_instance
from lanner.synth.netlist import CLOCK, UNUSED, Netlist

BLOCK = 4096
"""The probe records this many pairs of cycles, then halves its rate, and so on."""
WORD_BITS = 32
_NAME = re.compile(r"[A-Za-z_]\w*")
_LONGEST_INLINED = 400


def probed_nets(netlist: Netlist) -> list[int]:
    """The nets from which all others follow: ports, RAM outputs and flip-flop outputs."""
    flops = netlist.drives[netlist.clocked & ~netlist.each("is_clock_gate"), 0]
    return [net for net in netlist.sources() if net not in netlist.inputs[CLOCK]] + flops.tolist()


def gate_model(netlist: Netlist, samples: Path) -> str:
    """A module with the core's ports, which writes its probed nets to `samples` as it runs."""
    names, cells = netlist.net_names(), netlist.library.cells
    names[netlist.inputs[CLOCK][0]] = "1'b1"
    lines = [f"module {netlist.top}({', '.join([*netlist.inputs, *netlist.outputs])});"]
    lines += port_declarations(netlist.inputs, netlist.outputs)
    kinds, reads, drives = netlist.kind.tolist(), netlist.reads.tolist(), netlist.drives.tolist()
    uses = np.bincount(
        [*netlist.reads[netlist.reads != UNUSED], *netlist.sinks()], None, netlist.nets
    )

    def fill(formula: str, cell: int, **more: str) -> str:
        pins = dict(zip(cells[kinds[cell]].inputs, reads[cell], strict=False))
        known = {"ZERO": "1'b0", "ONE": "1'b1"} | more
        return _NAME.sub(lambda name: known.get(name[0]) or names[pins[name[0]]], formula)

    for k, macro in enumerate(netlist.macros):
        lines += [f"  wire [{len(macro.outputs['rdata']) - 1}:0] rdata{k};"]
        for bit, net in enumerate(macro.outputs["rdata"]):
            names[net] = f"rdata{k}[{bit}]"
    clocked, *levels = netlist.levels()
    for cell in clocked.tolist():
        kind = cells[kinds[cell]]
        if kind.state:
            lines += [f"  reg q{cell};"]
            state = dict(zip(kind.state, (f"q{cell}", f"(~q{cell})"), strict=False))
            for formula, net in zip(kind.functions, drives[cell], strict=False):
                names[net] = fill(formula, cell, **state)
    for cell in (cell for level in levels for cell in level.tolist()):
        kind, net = cells[kinds[cell]], drives[cell][0]
        text = fill(kind.functions[0], cell)
        if len(text) < (_LONGEST_INLINED if uses[net] == 1 else len("(~q1234567)")):
            names[net] = text
        else:
            lines += [f"  wire {names[net]} = {text};"]

    updates = defaultdict(list)
    for cell in clocked.tolist():
        kind = cells[kinds[cell]]
        pulse, data = names[reads[cell][kind.clock or 0]], fill(kind.next_state, cell)
        if kind.state:
            updates[pulse].append(f"    q{cell} <= {data};")
        else:
            lines += [f"  wire {names[drives[cell][0]]} = {pulse} & {data};"]
    for pulse, statements in updates.items():
        lines += [f"  always @(posedge {CLOCK}) if ({pulse}) begin", *statements, "  end"]
    for k, macro in enumerate(netlist.macros):
        pins = {pin: concatenation(names, nets) for pin, nets in macro.inputs.items()}
        pins |= {CLOCK: CLOCK, "en": f"{pins[CLOCK]} & {pins['en']}", "rdata": f"rdata{k}"}
        lines += [ram_instance(macro, f"ram{k}", pins)]
    lines += [
        f"  assign {p} = {concatenation(names, nets)};" for p, nets in netlist.outputs.items()
    ]
    return "\n".join([*lines, _probe(names, probed_nets(netlist), samples), "endmodule", ""])


def _probe(names: list[str], nets: list[int], samples: Path) -> str:
    """While frames are in flight, record one cycle at random from each stretch, and the next."""
    words = [concatenation(names, nets[k : k + WORD_BITS]) for k in range(0, len(nets), WORD_BITS)]
    writes = "\n".join(f"""      $fwrite(probe_file, "%u", 32'({word}));""" for word in words)
    return f"""
  integer probe_file, probe_frames = 0, probe_stretches = 0, probe_phase = 0, probe_pick = 0;
  reg probe_second = 0;
  wire [31:0] probe_last = (1 << probe_stretches / {BLOCK}) - 1;
  wire probe_active = !rst && (s_axis_tvalid || probe_frames != 0);
  wire probe_first = probe_active && probe_phase == (probe_pick & probe_last);
  initial probe_file = $fopen({json.dumps(str(samples), ensure_ascii=False)}, "wb");
  final $fclose(probe_file);
  always @(posedge {CLOCK}) begin
    repeat (32'(probe_first) + 32'(probe_second)) begin
{writes}
    end
    probe_second <= probe_first;
    if (probe_active) begin
      probe_frames <= probe_frames + 32'(s_axis_tvalid && s_axis_tready && s_axis_tuser)
                      - 32'(m_axis_tvalid && m_axis_tready && m_axis_tlast);
      probe_phase <= probe_phase + 1;
      if (probe_phase == probe_last) begin
        probe_phase <= 0;
        probe_pick <= $random;
        probe_stretches <= probe_stretches + 1;
      end
    end
  end"""
