"""The cells that users replace, in Icarus."""

import pytest

from lanner_hw.export import CELL_FOLDER
from tests.hw.export.tools import icarus

# Each cycle, `en` and `test_en` are set while the clock is low, and turn over while it is high.
GATE_BENCH = """
module bench;
  reg clk = 1, en = 0, test_en = 0;
  wire gated;
  integer cycle, edges = 0;
  lanner_clock_gate gate (.clk(clk), .en(en), .test_en(test_en), .gated(gated));
  always @(posedge gated) edges = edges + 1;
  initial for (cycle = 0; cycle < 5; cycle = cycle + 1) begin
    #1 clk = 0;
    #1 {test_en, en} = 3;
    #1 {test_en, en} = cycle;
    #1 $write("%b", gated);
    clk = 1;
    #1 $write("%b", gated);
    {test_en, en} = {2{!(test_en || en)}};
    #1 $display("%b %0d", gated, edges);
  end
endmodule
"""


@pytest.mark.parametrize("language", ["-g2005", "-g2012"])
def test_the_clock_gate_passes_whole_pulses_only(language, tmp_path):
    files = {"gate.v": (CELL_FOLDER / "lanner_clock_gate.v").read_text(), "bench.v": GATE_BENCH}
    printed = icarus(files, tmp_path, language).splitlines()
    assert printed == ["000 0", "011 1", "011 2", "011 3", "000 3"]
