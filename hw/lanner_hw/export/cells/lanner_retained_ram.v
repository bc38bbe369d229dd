// A RAM inside a power domain. Its own supply stays on. While `sleep` is high it keeps its words and
// ignores its other inputs, which float. Connect `sleep` to your macro's retention pin.
module lanner_retained_ram #(
    parameter DEPTH = 256,
    parameter ADDR_BITS = 8,
    parameter WIDTH = 32,
    parameter GRAINS = 1
) (
    input  wire                 clk,
    input  wire                 sleep,
    input  wire                 en,
    input  wire [GRAINS-1:0]    we,
    input  wire [ADDR_BITS-1:0] addr,
    input  wire [WIDTH-1:0]     wdata,
    output wire [WIDTH-1:0]     rdata
);
  lanner_ram #(
      .DEPTH(DEPTH),
      .ADDR_BITS(ADDR_BITS),
      .WIDTH(WIDTH),
      .GRAINS(GRAINS)
  ) ram (
      .clk(clk),
      .en(en & ~sleep),
      .we(we),
      .addr(addr),
      .wdata(wdata),
      .rdata(rdata)
  );
endmodule
