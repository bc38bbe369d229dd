// With any two clocks, each byte that the camera sends comes out once and in its place, until the
// queue overflows; and each pointer that crosses changes by at most one bit at a time.
module proof (input clk, pclk, href, o_ready, again, level);
  wire [7:0] data = {8{level}};  // The bits of a byte never meet, so one stands for them all.
  reg restart = 1;
  always @(posedge clk) restart <= again;
  wire rst = restart, o_valid, overflow;
  wire [8:0] o_payload;
  block block (.*);
  (* hierconn *) wire [`BITS-1:0] \block.written , \block.read ;
  (* hierconn *) wire \block.overflowed ;

  // One byte, at any place in the frame, stands for them all. Places are counted modulo 8.
  (* anyconst *) reg [2:0] place;
  reg [2:0] sent, taken;
  reg [1:0] edges;
  reg [8:0] wanted;
  reg in_line, seen;
  always @(posedge pclk or posedge restart)
    if (restart) {sent, edges, in_line, seen} <= 7'b10;
    else if (edges != 2) edges <= edges + 1;
    else begin
      in_line <= href;
      if (href && !\block.overflowed ) sent <= sent + 1;
      if (href && !\block.overflowed && sent == place) {seen, wanted} <= {1'b1, !in_line, data};
    end
  always @(posedge clk) taken <= restart ? 0 : taken + (o_valid && o_ready);

  reg [`BITS-1:0] was_written, was_read;
  reg was_restart = 1;
  always @($global_clock) {was_written, was_read, was_restart} <= {\block.written , \block.read , restart};
  wire [2:0] stored = sent - \block.overflowed , waiting = stored - taken;
  always @* if (!restart) begin
    assert (waiting <= `DEPTH);
    if (o_valid) assert (waiting != 0);
    if (o_valid && taken == place) assert (seen && o_payload == wanted);
    // These two say how the pointers count, which spares the prover from finding that out.
    assert (\block.read == (taken[`BITS-1:0] ^ taken[`BITS-1:1]));
    assert (\block.written == (stored[`BITS-1:0] ^ stored[`BITS-1:1]));
    if (overflow) assert (\block.overflowed );
    if (!was_restart) assert ($onehot0(was_written ^ \block.written ));
    if (!was_restart) assert ($onehot0(was_read ^ \block.read ));
    cover (o_valid && taken == place && place == 5 && o_payload[8]);
    cover (\block.overflowed );
  end
endmodule
