// A stalled value stays valid and unchanged. GIVEN assumes it of an input; otherwise it is proved.
module stream_rules #(parameter BITS = 1, parameter GIVEN = 0) (
    input clk, rst, valid, ready, input [BITS-1:0] payload
);
  reg stalled = 0;
  reg [BITS-1:0] last;
  always @(posedge clk) {stalled, last} <= {!rst && valid && !ready, payload};
  wire kept = !stalled || valid && payload == last;
  always @* if (GIVEN) assume (kept); else assert (kept);
endmodule
