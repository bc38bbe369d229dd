"""Mapping: the netlist computes what the RTL says, and is built for its clock."""

import numpy as np
import pytest

from lanner.synth.asic import Mapped
from lanner.synth.blocks import Blocks, fold, worst_paths
from lanner.synth.liberty import Library
from lanner_hw.export import export
from lanner_spec.errors import ToolError
from lanner_tb.design import Design
from lanner_tb.tools import run_tool, tool
from tests.scripts.synth.blocks import FORMULAS, TINY, Accumulator, Formulas, Store


def mapped(block, mhz):
    return Mapped(Design("dut", export(block, "dut")), Library(TINY), mhz)


@pytest.mark.parametrize("mhz", [100, 1100, 3000])
def test_the_netlist_file_computes_every_formula(mhz, tmp_path):
    random = np.random.default_rng(mhz)
    ranges = ((-256, 255), (0, 255), (-32, 31), (0, 31))
    corners = np.array(np.meshgrid(*[(low, high, 0) for low, high in ranges])).reshape(4, -1)
    cases = np.hstack([corners, [random.integers(low, high + 1, 150) for low, high in ranges]]).T
    enables = [1] * len(corners.T) + random.integers(0, 2, 150).tolist()
    show = f'$display("{" ".join(["%0d"] * len(FORMULAS))}", {", ".join(FORMULAS)});'
    steps = [
        f"en = {en}; a = {a}; b = {b}; c = {c}; d = {d}; #5 clk = 1; #5 clk = 0; {show}"
        for en, (a, b, c, d) in zip(enables, cases, strict=True)
    ]
    pins = ", ".join(f".{name}({name})" for name in ("clk", "rst", "en", *"abcd", *FORMULAS))
    (tmp_path / "bench.v").write_text(
        "module bench; reg clk = 0, rst = 0, en; reg [8:0] a; reg [7:0] b; "
        "reg [5:0] c; reg [4:0] d;"
        f"wire signed [31:0] {', '.join(FORMULAS)}; dut dut({pins});"
        f"initial begin {' '.join(steps)} rst = 1; en = 0; #5 clk = 1; #5 {show} end endmodule"
    )
    icarus = tool("iverilog")
    sources = ["bench.v", mapped(Formulas(), mhz).folder / "netlist.v", TINY.with_suffix(".v")]
    run_tool([icarus.path, "-g2005", "-s", "bench", *sources], cwd=tmp_path)
    lines = run_tool([icarus.path.with_name("vvp"), "a.out"], cwd=tmp_path).splitlines()

    wanted = []
    for enable, case in zip(enables, cases.tolist(), strict=True):
        wanted.append([f(*case) for f in FORMULAS.values()] if enable else wanted[-1])
    assert [list(map(int, line.split())) for line in lines] == [*wanted, [0] * len(FORMULAS)]


def test_a_faster_clock_buys_speed_with_area():
    slow, fast = mapped(Accumulator(), 100), mapped(Accumulator(), 900)
    assert slow.timing.worst_slack > 0
    assert 10 - slow.timing.worst_slack > 1.2 * (1 / 0.9 - fast.timing.worst_slack)
    assert slow.netlist.area.sum() < fast.netlist.area.sum()


def test_registers_with_a_reset_share_one_clock_gate():
    netlist = mapped(Accumulator(), 100).netlist
    (gate,) = np.flatnonzero(netlist.each("is_clock_gate"))
    assert (netlist.reads == netlist.drives[gate, 0]).sum() == 24


def test_paths_and_blocks_have_rtl_names_and_a_ram_takes_its_cycle_time():
    store = mapped(Store(), 500)
    worst = worst_paths(store.timing, 1)[0]
    assert worst.start == "ram.rdata"
    assert worst.end.startswith("mac.total[")
    (ram,) = store.netlist.macros
    assert store.timing.arrival[2 * ram.outputs["rdata"][0]] == 0.31
    areas = fold(Blocks(store.netlist).totals(store.netlist.area), 1)
    assert sum(areas.values()) == store.netlist.area.sum()
    assert areas["mac"] > 0.9 * sum(areas.values())


def test_a_latch_is_refused():
    text = "module dut(input clk, d, output reg q); always @* if (clk) q = d; endmodule"
    with pytest.raises(ToolError, match="DLATCH"):
        Mapped(Design("dut", {"dut.v": text}), Library(TINY), 100)
