// A single-port synchronous RAM with no initial contents. Replace it with an SRAM macro, or leave
// it for an FPGA tool to infer block RAM.
// With `en` high, the grains whose `we` bit is high are written; if none is, the word is read, and
// `rdata` holds it from the next cycle until the next read.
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
  localparam GRAIN = WIDTH / GRAINS;

  reg [WIDTH-1:0] words[0:DEPTH-1];
  integer g;

  always @(posedge clk)
    if (en) begin
      if (we == 0) rdata <= words[addr];
      else
        for (g = 0; g < GRAINS; g = g + 1)
          if (we[g]) words[addr][g*GRAIN+:GRAIN] <= wdata[g*GRAIN+:GRAIN];
    end
endmodule
