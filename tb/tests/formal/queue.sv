// The queue `block` holds DEPTH values of 2 bits, and gives each back once, in order.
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
  reg was_full;
  always @(posedge clk) begin
    held <= rst ? 0 : held + push - pop;
    was_full <= !rst && (was_full || held == `DEPTH);
    if (pop) model <= model >> 2;
    if (push) model[2*(held-pop)+:2] <= i_payload;
  end
  always @* if (started) begin
    assert (held <= `DEPTH);
    assert (o_valid == (held != 0));
    assert (i_ready == (held != `DEPTH));
    if (o_valid) assert (o_payload == model[1:0]);
    cover (was_full && held == 0);
    cover (o_valid && !o_ready && o_payload == 3);
  end
endmodule
