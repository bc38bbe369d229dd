"""Timing by OpenSTA, from the same files that a user would hand to a sign-off tool."""

import re
import shutil
from pathlib import Path

from lanner.synth.netlist import CLOCK, Netlist
from lanner.synth.timing import Constraints
from lanner_spec.errors import ToolError
from lanner_tb.yosys import run_logged

_REPORTED_PATHS = 20


def find_opensta() -> str:
    if (path := shutil.which("sta")) is None:
        raise ToolError("timing needs OpenSTA's `sta` on PATH; on Debian: apt-get install opensta")
    return path


def sdc(netlist: Netlist, constraints: Constraints) -> str:
    """The constraints, in the library's units."""
    library = netlist.library
    period, port, slew = (
        f"{time / library.time_unit_ns:.6g}"
        for time in (constraints.period_ns, constraints.port_ns, library.slew_ns)
    )
    inputs = " ".join(f"{n}[*]" if b[1:] else n for n, b in netlist.inputs.items() if n != CLOCK)
    lines = [
        f"create_clock -name {CLOCK} -period {period} [get_ports {CLOCK}]",
        f"set_clock_transition {slew} [get_clocks {CLOCK}]",
        f"set_input_delay -clock {CLOCK} {port} [get_ports {{{inputs}}}]",
        f"set_input_transition {slew} [get_ports {{{inputs}}}]",
        f"set_output_delay -clock {CLOCK} {port} [all_outputs]",
        f"set_load {constraints.pin_load_ff / library.load_unit_ff:.6g} [all_outputs]",
    ]
    if library.wire_load:
        lines += ["set_wire_load_mode top", f"set_wire_load_model -name {library.wire_load}"]
    return "\n".join([*lines, ""])


def worst_slack_ns(netlist: Netlist, folder: Path) -> float:
    """Time netlist.v, rams.lib and constraints.sdc in `folder`, and leave timing.rpt there."""
    script = [
        "read_liberty cells.lib",
        "read_liberty rams.lib",
        "read_verilog netlist.v",
        f"link_design {netlist.top}",
        "read_sdc constraints.sdc",
        "check_setup",
        f"report_checks -group_count {_REPORTED_PATHS} -digits 3 -fields {{cap slew fanout}}",
        "report_worst_slack -digits 5",
    ]
    (folder / "timing.tcl").write_text("\n".join([*script, ""]))
    (folder / "cells.lib").write_text(netlist.library.text, "latin1")
    command = [find_opensta(), "-no_init", "-no_splash", "-exit", "timing.tcl"]
    report = run_logged(command, folder, "timing.rpt")
    (folder / "cells.lib").unlink()
    # OpenSTA carries on after an error, and times whatever it could read.
    error = re.search(r"^Error.*|^Warning.*(?:not found|black box).*", report, re.MULTILINE)
    slack = re.search(r"^worst slack (?:max )?(-?[\d.]+)$", report, re.MULTILINE)
    if error or not slack:
        raise ToolError(f"OpenSTA failed: {error[0] if error else 'it reported no slack'}")
    return float(slack[1]) * netlist.library.time_unit_ns
