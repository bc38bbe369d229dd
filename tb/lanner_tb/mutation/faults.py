"""Seeds faults with Yosys's `mutate`. All are in one design, and an input selects one of them."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lanner_tb.cache import cached
from lanner_tb.design import Design
from lanner_tb.mutation import equivalence
from lanner_tb.mutation.suite import Pass, Suite
from lanner_tb.native import FAULT_SELECT, build_native
from lanner_tb.verilate import FAST
from lanner_tb.yosys import run_yosys

EQUIVALENT, SURVIVED = "equivalent", "survived"
# Unconnected and constant bits go, since a fault in one could never show. Enables and resets become
# pins of the flip-flops, as in synthesis.
_SIMPLIFY = ("proc -norom", "flatten", "opt -full", "wreduce", "opt -full -purge")
_ON_A_CLOCK = re.compile(r"-port (CLK|clk|gated) ")
"""Such a fault would only make the simulation race. A clock gate's enable takes faults."""
_JOBS_BEFORE_A_QUICK_PROOF = 24
"""These catch most faults, and a proof that then succeeds spares all the others."""


@dataclass(frozen=True)
class Mutant:
    """A design with seeded faults, which are numbered from 1. Number 0 is no fault."""

    faults: list[str]
    library: Path
    """For `NativeTransport`."""
    proofs: Path
    """For `equivalence.is_equivalent`."""


def seed_faults(design: Design, count: int, seed: int) -> Mutant:
    cells = {name: design.files[name] for name in design.cell_files}
    draw = functools.partial(_write_faults, design, count, seed)
    folder = cached("mutation", (design.files, count, seed, _SIMPLIFY, _ON_A_CLOCK), draw)
    verilog = (folder / "faulty.v").read_text()
    faulty, simulated = (
        Design(design.top, {f"{design.top}.v": text, **cells})
        for text in (verilog, _selected_at_the_start(verilog))
    )
    # A fault may select two branches of a case at once, which would stop the simulator.
    library = build_native(simulated, [*FAST, "--no-assert-case"])
    faults = (folder / "faults.txt").read_text().splitlines()
    return Mutant(faults, library, equivalence.prepare(faulty))


def judge(suite: Suite, passes: Sequence[Pass], proofs: Path, fault: int) -> str:
    """The first test that fails with this fault in force, or else `EQUIVALENT` or `SURVIVED`."""
    is_equivalent = functools.partial(equivalence.is_equivalent, proofs, fault)
    for place, passed in enumerate(passes):
        if place == _JOBS_BEFORE_A_QUICK_PROOF and is_equivalent(quickly=True):
            return EQUIVALENT
        if suite.fails(passed, fault):
            return passed.job.test
    return EQUIVALENT if is_equivalent() else SURVIVED


def _selected_at_the_start(verilog: str) -> str:
    """Verilator works out all that hangs on an input at every clock edge, so read this one once."""
    return re.sub(
        rf"wire (\[\d+:0\]) {FAULT_SELECT};",
        rf"\g<0> reg \1 selected; initial selected = {FAULT_SELECT};",
        verilog.replace(f"{FAULT_SELECT} ==", "selected =="),
    )


def _write_faults(design: Design, count: int, seed: int, folder: Path) -> None:
    """Write the list of faults, and the Verilog that holds them."""
    design.write(folder)
    logic = {name: text for name, text in design.files.items() if name not in design.cell_files}
    simplify = [
        *(f"read_verilog -lib {name}" for name in design.cell_files),
        f"hierarchy -top {design.top}",
        *_SIMPLIFY,
        f"mutate -list {2 * count} -seed {seed} -o drawn.ys",
        "write_rtlil plain.il",
    ]
    run_yosys(logic, simplify, folder)
    drawn = (folder / "drawn.ys").read_text().splitlines()
    faults = [line for line in drawn if not _ON_A_CLOCK.search(line)][:count]
    (folder / "faults.txt").write_text("\n".join(faults))
    select = f"-ctrl {FAULT_SELECT} {count.bit_length()}"
    insert = [f"{line} {select} {n}" for n, line in enumerate(faults, 1)]
    write = ["opt_clean", "write_verilog -noattr faulty.v"]
    run_yosys({}, ["read_rtlil plain.il", *insert, *write], folder)
