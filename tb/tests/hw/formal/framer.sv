// Whatever comes in, only whole frames go out, under the stream rules. Sizes are 1 to 3 a side.
module proof (input clk, rst, i_valid, o_ready, hold, cut, loaded, input [26:0] i_payload);
  (* anyconst *) reg [1:0] columns, rows;
  wire [11:0] width = columns, height = rows;
  wire i_ready, o_valid, started, line_short, line_long, frame_short, stray_pixel, no_model, active;
  wire [26:0] o_payload;
  block block (.*);

  reg running = 0;
  always @(posedge clk) running <= 1;
  always @* if (!running) assume (rst);
  stream_rules #(27, 1) in (clk, rst, i_valid, i_ready, i_payload);
  stream_rules #(27) out (clk, rst, o_valid, o_ready, o_payload);

  wire line_end = o_payload[24], frame_end = o_payload[25], bad = o_payload[26];
  wire moved = o_valid && o_ready;
  reg [1:0] x, y, open;
  reg flagged;
  always @(posedge clk) begin
    if (moved) {x, y} <= frame_end ? 0 : line_end ? {2'd0, y + 2'd1} : {x + 2'd1, y};
    open <= open + started - (moved && frame_end);
    if (line_short || line_long || frame_short) flagged <= 1;
    if (rst) {x, y, open, flagged} <= 0;
  end
  always @* if (running) begin
    assert (open <= 2);
    if (started) assert (loaded && !hold && columns && rows);
    if (o_valid) begin
      assert (open);
      assert (line_end == (x + 2'd1 == columns));
      assert (frame_end == (line_end && y + 2'd1 == rows));
      if (bad) assert (flagged);
    end
    cover (moved && frame_end && !bad && rows == 2 && columns == 3);
    cover (moved && frame_end && bad && rows == 2);
  end
endmodule
