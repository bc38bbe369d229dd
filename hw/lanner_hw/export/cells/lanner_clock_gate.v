// Clock gate. Replace the body with your library's integrated clock-gating cell.
//
// `gated` repeats a rising edge of `clk` if `en` or `test_en` was high just before it.

/* verilator lint_off TIMESCALEMOD */  // No delays, so any timescale will do.
module lanner_clock_gate (
    input  wire clk,
    input  wire en,
    input  wire test_en,
    output wire gated
);
  reg open;

  // The latch is shut while the clock is high, so `gated` cannot glitch.
  /* verilator lint_off LATCH */
  always @* if (!clk) open = en | test_en;
  /* verilator lint_on LATCH */

  assign gated = clk & open;
endmodule
