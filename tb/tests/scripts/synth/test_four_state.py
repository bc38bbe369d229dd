"""Netlists in Icarus, where every flip-flop and every word of a RAM starts unknown."""

import pytest

from lanner.api.generate import generate
from lanner.api.synth import synth_asic
from lanner.synth.asic import Mapped
from lanner.synth.liberty import Library
from lanner.synth.tiles import rams_of
from lanner_model.prices.sram_files import read_sram
from lanner_spec.cores import CORES
from tests.scripts.synth.blocks import Store, design_of, split_library
from tests.support.bundles import passes
from tests.support.small_builds import SMALL
from tests.support.sram import macro_files, table_file

RUN = "iverilog -g2005 -o test.vvp -f netlist.f {} && vvp test.vvp"
PROCESSES = {
    "nangate": ("nangate45_typ.lib.gz", [], None),
    "ihp": ("ihp-sg13g2/sg13g2_stdcell_typ_1p20V_25C.lib.gz", ["ihp-sg13g2"], "sg13g2_slgcp_1"),
}
BENCH = """module bench;
  reg clk = 0, rst = RESET, write = 1;
  reg [10:0] address = 7;
  reg [15:0] data = 16'h0305;
  wire [23:0] total;
  dut dut (.clk(clk), .rst(rst), .test_en(1'b0),
      .write(write), .address(address), .data(data), .total(total));
  always #5 clk = !clk;
  initial begin
    #20 rst = 0;
    #10 {address, data} = {11'd2000, 16'h0a0b};
    #10 write = 0;
    #10 address = 7;
    #10 write = 1;
    #30 $display("%0d", total);
    $finish(0);
  end
endmodule
"""


@pytest.mark.parametrize("tiled", [False, True])
def test_a_small_netlist_computes_once_it_is_reset_and_is_unknown_if_not(tiled, tmp_path):
    sram = read_sram(macro_files(tmp_path, (10, 8)) if tiled else [table_file(tmp_path)])
    design, library = design_of(Store()), Library(*split_library(tmp_path))
    Mapped(design, library, 100, clock_gate="gate", rams=rams_of(design, sram)).write(tmp_path)
    for reset, total in (("1", 10 * 11 + 3 * 5), ("0", "x")):
        (tmp_path / "bench.v").write_text(BENCH.replace("RESET", reset))
        assert passes(RUN.format("bench.v"), tmp_path) == f"{total}\n"


@pytest.mark.long
@pytest.mark.data
@pytest.mark.parametrize("process", PROCESSES)
@pytest.mark.parametrize("core", CORES)
def test_a_cores_netlist_passes_the_bundles_testbench(core, process, shared, tmp_path):
    cells, macros, gate = PROCESSES[process]
    tech, out = shared / "tech", tmp_path / "out"
    sram = [tech / name for name in macros]
    synth_asic(core, out, tech / cells, sram=sram, clock_gate=gate, build=SMALL[core])
    generate(core, tmp_path / "bundle", build=SMALL[core])
    assert "PASS" in passes(RUN.format("../bundle/tb/*.v"), out)
