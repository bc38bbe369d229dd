// Clock gate. Replace the body with your library's integrated clock-gating cell.
//
// `gated` repeats a rising edge of `clk` if `en` was high in the cycle before it. `en` comes
// straight from a register, so a latch-based cell behaves exactly as this one does.
module lanner_clock_gate (
    input  wire clk,
    input  wire en,
    output wire gated
);
  reg open;

  // `open` changes only while the clock is low, so `gated` cannot glitch.
  always @(negedge clk) open <= en;

  assign gated = clk & open;
endmodule
