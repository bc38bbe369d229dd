// Isolation for a power domain's outputs. Replace the body with your library's clamp-to-zero cells.
module lanner_isolation #(
    parameter WIDTH = 1
) (
    input  wire             awake,
    input  wire [WIDTH-1:0] inner,
    output wire [WIDTH-1:0] outer
);
  assign outer = inner & {WIDTH{awake}};
endmodule
