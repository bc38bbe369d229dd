// For proofs with several clocks: a clock is high in the steps at which it has an edge.
(* techmap_celltype = "$dff $adff" *)
module edges (CLK, ARST, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1, ARST_POLARITY = 1, ARST_VALUE = 0;
  parameter _TECHMAP_CELLTYPE_ = "";
  parameter _TECHMAP_WIREINIT_Q_ = {WIDTH{1'bx}};
  input CLK, ARST;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;
  wire [WIDTH-1:0] _TECHMAP_REMOVEINIT_Q_ = -1;
  (* init = _TECHMAP_WIREINIT_Q_ *) wire [WIDTH-1:0] state;
  wire in_reset = _TECHMAP_CELLTYPE_ == "$adff" && ARST;
  assign Q = in_reset ? ARST_VALUE : state;
  \$ff #(.WIDTH(WIDTH)) step (.D(CLK && !in_reset ? D : Q), .Q(state));
endmodule
