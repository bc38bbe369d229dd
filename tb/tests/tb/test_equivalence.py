"""Proofs between two texts of the same RTL."""

import pytest

from lanner_spec.errors import CheckError
from lanner_tb.design import Design
from lanner_tb.equivalence import prove

PORTS = "module dut (input clk, en, input [3:0] x, output [3:0] y);"
SUM = "reg [3:0] sum; assign y = sum; always @(posedge clk) if (en) sum <= sum + x;"
GATE = "module dut_clock_gate (input clk, en, test_en, output gated); endmodule"
GATED = """reg [3:0] sum; assign y = sum; wire own;
    dut_clock_gate gate (.clk(clk), .en(en), .test_en(1'b0), .gated(own));
    always @(posedge own) sum <= sum - ~x - 1;"""
TWINS = """reg [3:0] sum, twin; assign y = twin;
    always @(posedge clk) if (en) begin sum <= sum + x; twin <= sum + x; end"""


def design(body):
    return Design("dut", {"dut.v": f"{PORTS}\n{body}\nendmodule\n", "dut_clock_gate.v": GATE})


@pytest.mark.parametrize("body", [GATED, TWINS], ids=["gated", "twins"])
def test_another_form_of_the_same_design_is_proved(body):
    assert prove(design(SUM), design(body)) >= 8


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (SUM.replace("sum + x", "sum + x ^ (&{sum, x}) << 2"), r"sum\[2\] can differ"),
        (GATED.replace(".en(en)", ".en(en & x[0])"), "can differ"),
        (TWINS.replace("twin <= sum + x", "twin <= sum | x"), "can differ"),
        (SUM.replace("y = sum", "y = ~sum"), r"y\[\d\] can differ"),
        (SUM.replace("y = sum", "y = sum & {y[0], y[3:1]}"), "in a loop"),
        (SUM.replace("posedge", "negedge"), "not a rising-edge"),
        (
            SUM.replace(
                "posedge clk) if", "posedge clk, posedge x[0]) if (x[0]) sum <= 0; else if"
            ),
            "can differ",
        ),
        (
            SUM.replace("always @(posedge clk)", "always @*").replace("sum + x", "x"),
            "not a rising-edge",
        ),
    ],
    ids=["one state in 256", "enable", "twin", "always", "loop", "edge", "reset", "latch"],
)
def test_a_difference_is_found(body, cause):
    with pytest.raises(CheckError, match=cause):
        prove(design(SUM), design(body))
