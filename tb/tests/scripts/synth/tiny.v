// Models of the cells in tiny.lib, written apart from it.
module not1(input a, output o); assign o = ~a; endmodule
module buf1(input a, output o); assign o = a; endmodule
module buf2(input a, output o); assign o = a; endmodule
module nand2(input a, b, output o); assign o = ~(a & b); endmodule
module nor2(input a, b, output o); assign o = ~(a | b); endmodule
module aoi(input a, b, c, output o); assign o = ~(a & b | c); endmodule
module xor2(input a, b, output o); assign o = a ^ b; endmodule
module flop(input cp, d, output reg q); always @(posedge cp) q <= #1 d; endmodule
module gate(input se, cp, e, output gcp);
  reg open;
  always @* if (!cp) open = e | se;
  assign gcp = cp & open;
endmodule
