"""Seeds faults in each core with Yosys's `mutate`, and counts those that the regression catches.

All the faults are compiled into one build, and an input selects the one in force. A survivor counts
as equivalent only if ABC proves that it changes no output, next state or RAM pin, in any state.
"""

import json
import re
import sys
import time
from pathlib import Path

from _suite import CORES, run_suite, small_build

from lanner.parallel import in_parallel
from lanner.synth.yosys import program, run_yosys
from lanner_spec.errors import CheckError
from lanner_tb.cache import cached
from lanner_tb.design import Design, core_design
from lanner_tb.native import FAULT_SELECT, build_native
from lanner_tb.tools import run_tool
from lanner_tb.verilate import FAST

FAULTS = 200
SELECT_BITS = 8


def seed_faults(design: Design, folder: Path) -> None:
    """Write the list of faults, the Verilog that holds them, and its logic between registers."""
    logic = {f"{design.top}.v": design.files[f"{design.top}.v"]}
    ram = f"{design.top}_ram"
    (folder / "ram.v").write_text(design.files[f"{ram}.v"])
    simplify = [
        "read_verilog -lib ram.v",
        f"hierarchy -top {design.top}",
        "proc",
        # Unconnected and constant bits go first, since a fault in one could never show.
        *("flatten", "opt -full -nodffe -nosdff", "wreduce", "opt -full -nodffe -nosdff -purge"),
        f"mutate -list {2 * FAULTS} -seed 1 -o drawn.ys",
        "write_rtlil plain.il",
    ]
    run_yosys(logic, simplify, folder)
    drawn = (folder / "drawn.ys").read_text().splitlines()
    faults = [line for line in drawn if not re.search(r"-port (CLK|clk) ", line)]
    faults = faults[:: len(faults) // FAULTS or 1][:FAULTS]
    (folder / "faults.txt").write_text("\n".join(faults))
    insert = [
        "read_rtlil plain.il",
        *(f"{line} -ctrl {FAULT_SELECT} {SELECT_BITS} {n}" for n, line in enumerate(faults, 1)),
        "opt_clean",
        "write_verilog -noattr faulty.v",
        *("memory_map", "techmap", "dffunmap", f"expose -evert t:{ram}", "opt_clean -purge"),
        *("setundef -undriven -zero", "aigmap", "write_aiger -map inputs.txt faulty.aig"),
    ]
    run_yosys({}, insert, folder)
    run_tool([program("yosys-abc"), "-q", "read faulty.aig; comb; write_blif cut.blif"], cwd=folder)


def caught_by(core: str, library: Path, fault: int) -> str | None:
    """The first test that fails with this fault in force."""
    job = None
    try:
        for job in run_suite(core, library, fault):  # noqa: B007
            pass
    except CheckError:
        return job.test if job else None
    return None


def is_equivalent(folder: Path, fault: int) -> bool:
    header, _, body = (folder / "cut.blif").read_text().partition("\n.names")
    inputs, _, outputs = header.replace("\\\n", "").partition("\n.outputs")
    names = inputs.partition(".inputs")[2].split()
    found = re.findall(
        rf"input (\d+) (\d+) {FAULT_SELECT}$", (folder / "inputs.txt").read_text(), re.M
    )
    bits = {names[int(place)]: int(bit) for place, bit in found}
    free = " ".join(name for name in names if name not in bits)
    for name, select in (("good", 0), ("bad", fault)):
        tied = "".join(f"\n.names {net}\n {select >> bit & 1}" for net, bit in bits.items())
        text = f".model {name}\n.inputs {free}\n.outputs{outputs}{tied}\n.names{body}"
        (folder / f"{name}{fault}.blif").write_text(text)
    compare = f"cec -T 20 good{fault}.blif bad{fault}.blif"
    log = run_tool([program("yosys-abc"), "-c", compare], cwd=folder)
    for name in ("good", "bad"):
        (folder / f"{name}{fault}.blif").unlink()
    if "Networks are" not in log:
        raise CheckError(f"ABC gave no verdict: {log}")
    return "Networks are equivalent" in log


def judge(core: str, folder: Path, library: Path, fault: int) -> str:
    """A test's name, `equivalent` or `survived`."""
    return caught_by(core, library, fault) or (
        "equivalent" if is_equivalent(folder, fault) else "survived"
    )


def measure(core: str, out: Path, jobs: int | None = None) -> None:
    began, design = time.perf_counter(), core_design(small_build(core))
    folder = cached("mutation", (design.files, FAULTS), lambda new: seed_faults(design, new))
    files = {**design.files, f"{design.top}.v": (folder / "faulty.v").read_text()}
    # A fault may select two branches of a case at once, which would stop the simulator.
    library = build_native(Design(design.top, files), [*FAST, "--no-assert-case"])
    if failed := caught_by(core, library, 0):
        raise CheckError(f"{failed} fails with no fault in force")

    faults = (folder / "faults.txt").read_text().splitlines()
    saved = out / f"mutation-{core}-{folder.name}.json"
    verdicts = json.loads(saved.read_text()) if saved.exists() else {}
    # Survivors are tried again, since the regression may have gained tests.
    left = [n for n, line in enumerate(faults, 1) if verdicts.get(line, "survived") == "survived"]
    results = in_parallel(judge, [(core, folder, library, n) for n in left], jobs)
    for n, verdict in zip(left, results, strict=True):
        verdicts[faults[n - 1]] = verdict
        saved.write_text(json.dumps(verdicts, indent=1))

    survivors = [line for line in faults if verdicts[line] == "survived"]
    real = sum(verdicts[line] != "equivalent" for line in faults)
    print(
        f"{core}: {len(faults)} faults, {len(faults) - real} equivalent, "
        f"{len(survivors)} survived: {1 - len(survivors) / real:.1%} caught, "
        f"in {(time.perf_counter() - began) / 60:.0f} min"
    )
    print("".join(f"  {line}\n" for line in survivors), end="")


if __name__ == "__main__":
    for name in CORES:
        measure(name, Path(sys.argv[2]))
