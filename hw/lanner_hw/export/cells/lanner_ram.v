// A single-port synchronous RAM with no initial contents. Replace it with an SRAM macro, or leave
// it for an FPGA tool to infer block RAM.
//
// A word has GRAINS write lanes of equal width. With `en` high, the lanes whose `we` bit is high
// are written. If none is, the word is read, and `rdata` holds it from the next cycle until the
// next read.

/* verilator lint_off TIMESCALEMOD */  // No delays, so any timescale will do.
module lanner_ram #(
    parameter DEPTH = 256,
    parameter ADDR_BITS = 8,
    parameter WIDTH = 32,
    parameter GRAINS = 1
) (
    input  wire                 clk,
    input  wire                 en,
    input  wire [GRAINS-1:0]    we,
    input  wire [ADDR_BITS-1:0] addr,
    input  wire [WIDTH-1:0]     wdata,
    output reg  [WIDTH-1:0]     rdata
);
  localparam LANE_BITS = WIDTH / GRAINS;

  reg [WIDTH-1:0] words[0:DEPTH-1];
  integer lane;

  always @(posedge clk)
    if (en) begin
      if (we == 0) rdata <= words[addr];
      else begin
        /* verilator unroll_disable */  // Unrolled, each lane would cost time in every cycle.
        for (lane = 0; lane < GRAINS; lane = lane + 1)
          if (we[lane]) words[addr][lane*LANE_BITS+:LANE_BITS] <= wdata[lane*LANE_BITS+:LANE_BITS];
      end
    end
endmodule
