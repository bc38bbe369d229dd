"""Ports and RAMs are found in either style of Verilog, and comments mislead neither."""

import pytest

from lanner_tb.design import Design, RamInstance
from lanner_tb.outline import Port

HEADS = [
    "(input wire clk, rst, // output no\n output reg signed [7:0] y, (* keep *) input [1:0] x);",
    "(clk, rst, y, x);\n  input clk;\n  input rst;\n  output [7:0] y;\n  input [1:0] x;",
]
BODY = """
  function f; input [3:0] hidden; f = hidden[0]; endfunction
  always @(*) $display("module fake; input no;");
  top__block left (.clk(clk));
  top__block \\right$1  (.clk(clk));
endmodule
"""
BLOCK = """// This module holds a RAM.
module top__block (input clk);
  top_ram #(
    .DEPTH(32'd12), .WIDTH(8)
  ) macro (
    .clk(clk)
  );
endmodule
"""


@pytest.mark.parametrize("head", HEADS)
def test_ports_and_rams(head):
    design = Design("top", {"block.v": BLOCK, "top.v": f"module top{head}{BODY}"})
    one = Port(True, 1)
    assert design.ports == {"clk": one, "rst": one, "y": Port(False, 8), "x": Port(True, 2)}
    shape = {"DEPTH": 12, "WIDTH": 8}
    assert design.rams == [RamInstance("left.macro", shape), RamInstance("right$1.macro", shape)]
