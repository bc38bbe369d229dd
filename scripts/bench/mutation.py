"""Seeds faults in each core with Yosys's `mutate`, and counts those that the regression catches.

All the faults are compiled into one build, and an input selects the one in force.
"""

import functools
import json
import re
import time
from pathlib import Path

from bench.common import Bench, heading, main, row
from lanner.parallel import in_parallel
from lanner_model.io.files import write_file
from lanner_spec.errors import CheckError
from lanner_tb.cache import cached
from lanner_tb.design import Design, core_design
from lanner_tb.mutation import equivalence
from lanner_tb.mutation.suite import CORES, run_suite, small_build
from lanner_tb.native import FAULT_SELECT, build_native
from lanner_tb.verilate import FAST
from lanner_tb.yosys import run_yosys

FAULTS = 200
SEED = 3
"""After writing tests for the survivors, raise it, so that the faults have chosen no test."""
# Unconnected and constant bits go, since a fault in one could never show. Enables and resets become
# pins of the flip-flops, as in synthesis.
_SIMPLIFY = ("proc -norom", "flatten", "opt -full", "wreduce", "opt -full -purge")


def seed_faults(design: Design, folder: Path) -> None:
    """Write the list of faults, and the Verilog that holds them."""
    logic = {f"{design.top}.v": design.files[f"{design.top}.v"]}
    (folder / "ram.v").write_text(design.files[f"{design.top}_ram.v"])
    simplify = [
        "read_verilog -lib ram.v",
        f"hierarchy -top {design.top}",
        *_SIMPLIFY,
        f"mutate -list {2 * FAULTS} -seed {SEED} -o drawn.ys",
        "write_rtlil plain.il",
    ]
    run_yosys(logic, simplify, folder)
    drawn = (folder / "drawn.ys").read_text().splitlines()
    faults = [line for line in drawn if not re.search(r"-port (CLK|clk) ", line)][:FAULTS]
    (folder / "faults.txt").write_text("\n".join(faults))
    select = f"-ctrl {FAULT_SELECT} {FAULTS.bit_length()}"
    insert = [f"{line} {select} {n}" for n, line in enumerate(faults, 1)]
    write = ["opt_clean", "write_verilog -noattr faulty.v"]
    run_yosys({}, ["read_rtlil plain.il", *insert, *write], folder)


def faulty_core(core: str) -> tuple[list[str], Path, Path]:
    """The faults, the simulator that holds them, and the folder for proofs about them."""
    design = core_design(small_build(core))
    make = functools.partial(seed_faults, design)
    folder = cached("mutation", (design.files, FAULTS, SEED, _SIMPLIFY), make)
    files = {**design.files, f"{design.top}.v": (folder / "faulty.v").read_text()}
    faulty = Design(design.top, files)
    proofs = cached("mutation", files, functools.partial(equivalence.prepare, faulty))
    # A fault may select two branches of a case at once, which would stop the simulator.
    library = build_native(faulty, [*FAST, "--no-assert-case"])
    return (folder / "faults.txt").read_text().splitlines(), library, proofs


def caught_by(core: str, library: Path, fault: int) -> str | None:
    """The first test that fails with this fault in force."""
    job = None
    try:
        for job in run_suite(core, library, fault):  # noqa: B007
            pass
    except CheckError:
        return job.test if job else None
    return None


def judge(core: str, library: Path, proofs: Path, fault: int) -> str:
    """A test's name, `equivalent` or `survived`."""
    if test := caught_by(core, library, fault):
        return test
    return "equivalent" if equivalence.is_equivalent(proofs, fault) else "survived"


def measure(core: str, bench: Bench) -> None:
    began = time.perf_counter()
    faults, library, proofs = faulty_core(core)
    for _ in run_suite(core, library):  # it must pass with no fault in force
        pass

    saved = bench.record(f"mutation-{core}-{SEED}.json")
    verdicts = json.loads(saved.read_text()) if saved.exists() else []
    left = range(len(verdicts) + 1, len(faults) + 1)
    for verdict in in_parallel(judge, [(core, library, proofs, n) for n in left]):
        verdicts.append(verdict)
        write_file(saved, json.dumps(verdicts))

    equivalent, survived = verdicts.count("equivalent"), verdicts.count("survived")
    caught = 1 - survived / (len(faults) - equivalent)
    minutes = (time.perf_counter() - began) / 60
    heading("Core", "Faults", "Equivalent", "Survived", "Caught", "Minutes")
    row(core, len(faults), equivalent, survived, f"{caught:.1%}", f"{minutes:.0f}")
    for fault, verdict in zip(faults, verdicts, strict=True):
        if verdict == "survived":
            print(fault)


if __name__ == "__main__":
    main(**{core: functools.partial(measure, core) for core in CORES})
