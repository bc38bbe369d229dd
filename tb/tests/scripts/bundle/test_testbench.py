"""The bundle's plain testbench passes, and fails on a wrong result or a bad cell."""

import csv
import re

import pytest

from lanner_spec.cores import CORES
from tests.support.bundles import passes, readme_command, shell

READ = "rdata <= words[addr];"
WRITE = "if (we[lane])"


def edit(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def failure(command, folder):
    done = shell(command, folder)
    assert done.returncode and "PASS" not in done.stdout
    return done.stdout


def test_it_passes_and_fails_on_one_wrong_bit(bundle):
    folder = bundle("neue")
    command = readme_command(folder, "iverilog")
    assert "PASS" in passes(command, folder)
    vectors = folder / "tb/lanner_neue_vectors.v"
    vectors.write_text(re.sub(r"(results\[2\] = \S+);", r"\1 ^ 33'h100;", vectors.read_text()))
    assert "FAIL: a result differs" in failure(command, folder)


@pytest.mark.parametrize(
    "core", ["neue", "sapphire", pytest.param("system", marks=pytest.mark.long)]
)
def test_it_passes_as_systemverilog(core, bundle):
    folder = bundle(core)
    assert "PASS" in passes(readme_command(folder, "iverilog").replace("2005", "2012"), folder)


@pytest.mark.parametrize("core", CORES)
def test_any_one_broken_shape_of_ram_fails_it(core, bundle):
    folder = bundle(core)
    broken = '$test$plusargs($sformatf("broken=%0d,%0d,%0d.", DEPTH, WIDTH, GRAINS))'
    ram = folder / f"rtl/lanner_{core}_ram.v"
    edit(ram, READ, "rdata <= broken ? 0 : words[addr];")
    edit(ram, "  integer lane;", f"  integer lane;\n  reg broken;\n  initial broken = {broken};")
    passes(f"iverilog -g2012 -f lanner_{core}.f tb/*.v", folder)
    with (folder / "memories.csv").open() as file:
        shapes = {tuple(row[2:5]) for row in list(csv.reader(file))[1:]}
    assert len(shapes) >= 3
    for depth, width, lanes in shapes:
        printed = failure(f"vvp a.out +broken={depth},{width},{lanes}.", folder)
        assert re.findall(r"RAM of (\d+) x (\d+) bits, (\d+)", printed) == [(depth, width, lanes)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (READ, "rdata <= words[addr] | (addr == DEPTH - 1);"),
        (READ, "rdata <= words[addr] & ~(addr == DEPTH / 2 ? 2'b10 : {WIDTH{1'b0}});"),
        (WRITE, "if (|we)"),
        (WRITE, "if (we[GRAINS-1-lane])"),
        ("if (en) begin", "if (en || |we) begin"),
        ("if (en) begin", "if (en || we == 0) begin"),
        ("if (en) begin", "if (en) begin rdata <= wdata;"),
        ("if (en) begin", "if (!en) rdata <= 'bx; else begin"),
    ],
    ids=[
        "high",
        "low",
        "no lanes",
        "lanes swapped",
        "writes",
        "reads",
        "writes through",
        "forgets",
    ],
)
def test_a_subtly_wrong_ram_fails_it(old, new, bundle):
    folder = bundle("neue")
    edit(folder / "rtl/lanner_neue_ram.v", old, new)
    assert "FAIL: a RAM is faulty" in failure(readme_command(folder, "iverilog"), folder)


def test_it_runs_with_the_clock_gates_held_open_too(bundle):
    folder = bundle("neue")
    edit(folder / "rtl/lanner_neue_clock_gate.v", "en | test_en", "en ^ test_en")
    edit(folder / "tb/lanner_neue_tb.v", "TIMEOUT = 5000000", "TIMEOUT = 5000")
    assert "FAIL" in failure(readme_command(folder, "iverilog"), folder)
