// The queue `block` holds DEPTH values of 2 bits, and gives each back once, in order.
// With IN_RAM, one of them waits in the RAM's output, and a write takes the port from a read.
module proof (input clk, rst, i_valid, o_ready, input [1:0] i_payload);
  wire i_ready, o_valid;
  wire [1:0] o_payload;
  block block (.clk, .rst, .i_valid, .i_ready, .i_payload, .o_valid, .o_ready, .o_payload);

  reg started = 0;
  always @(posedge clk) started <= 1;
  always @* if (!started) assume (rst);
  stream_rules #(2) out (clk, rst, o_valid, o_ready, o_payload);

  wire push = i_valid && i_ready, pop = o_valid && o_ready;
  reg [3:0] held;
  reg [2*`DEPTH-1:0] model;
  reg was_full, due;
  always @(posedge clk) begin
    held <= rst ? 0 : held + push - pop;
    was_full <= !rst && (was_full || held == `DEPTH);
    due <= !rst && held > pop && !push;
    if (pop) model <= model >> 2;
    if (push) model[2*(held-pop)+:2] <= i_payload;
  end
  always @* if (started) begin
    assert (held <= `DEPTH);
`ifdef IN_RAM
    if (o_valid) assert (held != 0);
    if (due) assert (o_valid);
    assert (i_ready == (held - o_valid != `DEPTH - 1));
`else
    assert (o_valid == (held != 0));
    assert (i_ready == (held != `DEPTH));
`endif
    if (o_valid) assert (o_payload == model[1:0]);
    cover (was_full && held == 0);
    cover (o_valid && !o_ready && o_payload == 3);
  end
endmodule
