"""Unbounded proofs of the exported Verilog with Yosys and ABC, and covers against empty ones."""

import re
from pathlib import Path

import pytest

from lanner_hw.bus.framer import Framer
from lanner_hw.bus.subordinate import Subordinate
from lanner_hw.camera.dvp import DvpReceiver
from lanner_hw.export import export
from lanner_hw.lib.fifo import Fifo
from lanner_hw.lib.ram_fifo import RamFifo
from lanner_hw.lib.skid import Skid
from lanner_tb.yosys import program, run_logged, run_yosys

HERE = Path(__file__).parent
PROOFS = {
    "fifo-1": (lambda: Fifo(2, 1), "queue.sv", "-DDEPTH=1"),
    "fifo-3": (lambda: Fifo(2, 3), "queue.sv", "-DDEPTH=3"),
    "fifo-4": (lambda: Fifo(2, 4), "queue.sv", "-DDEPTH=4"),
    "ram-fifo-2": (lambda: RamFifo(2, 2), "queue.sv", "-DDEPTH=3 -DIN_RAM"),
    "ram-fifo-4": (lambda: RamFifo(2, 4), "queue.sv", "-DDEPTH=5 -DIN_RAM"),
    "skid": (lambda: Skid(2), "queue.sv", "-DDEPTH=2"),
    "subordinate": (Subordinate, "subordinate.sv", ""),
    "framer": (Framer, "framer.sv", ""),
    "crossing": (lambda: DvpReceiver(depth=4), "crossing.sv", "-DDEPTH=4 -DBITS=3"),
}
# A register with no initial value starts at anything.
TO_AIGER = [
    "prep -flatten -top proof; async2sync; chformal -cover -remove; chformal -assume -early",
    "memory_map; formalff -clk2ff -ff2anyinit; setundef -undriven -anyseq; opt_clean",
    "techmap; dffunmap; aigmap; opt_clean; delete -output",
    "write_aiger -I -B -zinit -no-startoffset proof.aig",
]
COVER = re.compile(r"\bcover (\(.*\));")


def failing_assertions(files, properties, defines, folder):
    """How many of the assertions in the text `properties` some run can break."""
    (folder / "proof.sv").write_text((HERE / "stream_rules.sv").read_text() + properties)
    steps = TO_AIGER
    if "$global_clock" in properties:  # Several clocks, each of which may tick at any step.
        (folder / "edges.v").write_text((HERE / "edges.v").read_text())
        steps = [step.replace("async2sync", "techmap -map edges.v; async2sync") for step in steps]
    run_yosys(files, [f"read_verilog -formal -sv {defines} proof.sv", *steps], folder)
    command = [program("yosys-abc"), "-s", "-c", "read proof.aig; fold; strash; pdr -a"]
    log = run_logged(command, folder, "abc.log")
    counts = re.search(r"All = (\d+)\. Proved = \d+\. Disproved = (\d+)\. Undecided = 0\.", log)
    assert counts and int(counts[1]) > 2, log
    return int(counts[2])


@pytest.mark.parametrize("name", PROOFS)
def test_the_assertions_hold_and_every_cover_is_reached(name, tmp_path):
    make, file, defines = PROOFS[name]
    files, properties = export(make(), "block"), (HERE / file).read_text()
    assert failing_assertions(files, properties, defines, tmp_path) == 0
    never, covers = COVER.subn(r"assert (!\1);", properties)
    assert failing_assertions(files, never, defines, tmp_path) == covers > 0


def test_a_broken_queue_fails_its_proof(tmp_path):
    good = export(Skid(2), "block")["block.v"]
    broken = good.replace("spare_full ? spare : i_payload", "i_payload")
    assert broken != good
    properties = (HERE / "queue.sv").read_text()
    assert failing_assertions({"block.v": broken}, properties, "-DDEPTH=2", tmp_path) > 0
