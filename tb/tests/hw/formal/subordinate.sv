// Whatever the manager does within AXI4-Lite's rules, each request makes one access and gets one
// answer, which is the access's own, comes after the request, and is held until it is taken.
module proof (
    input clk, rst, bus_awvalid, bus_wvalid, bus_bready, bus_arvalid, bus_rready,
    input open, serving, write_ready, write_refused, read_refused,
    input [11:0] bus_awaddr, bus_araddr, input [2:0] bus_awprot, bus_arprot,
    input [31:0] bus_wdata, read_data, input [3:0] bus_wstrb
);
  wire bus_awready, bus_wready, bus_bvalid, bus_arready, bus_rvalid, write_valid, read_valid, active;
  wire [1:0] bus_bresp, bus_rresp;
  wire [31:0] bus_rdata, write_data;
  wire [9:0] write_address, read_address;
  wire [3:0] write_strobe;
  block block (.*);

  reg started = 0;
  always @(posedge clk) started <= 1;
  always @* if (!started) assume (rst);
  // The core stops serving only when nothing is in hand.
  reg was_serving;
  always @(posedge clk) was_serving <= serving && active;
  always @* if (was_serving) assume (serving);
  stream_rules #(12, 1) aw (clk, rst, bus_awvalid, bus_awready, bus_awaddr);
  stream_rules #(36, 1) w (clk, rst, bus_wvalid, bus_wready, {bus_wdata, bus_wstrb});
  stream_rules #(12, 1) ar (clk, rst, bus_arvalid, bus_arready, bus_araddr);
  stream_rules #(2) b (clk, rst, bus_bvalid, bus_bready, bus_bresp);
  stream_rules #(34) r (clk, rst, bus_rvalid, bus_rready, {bus_rdata, bus_rresp});
  stream_rules #(46) access (clk, rst, write_valid, write_ready, {write_address, write_data, write_strobe});

  wire took_aw = bus_awvalid && bus_awready, took_w = bus_wvalid && bus_wready;
  wire took_ar = bus_arvalid && bus_arready, wrote = write_valid && write_ready;
  reg [1:0] addresses, words, reads, write_answers, read_answers;
  reg [9:0] sent_aw, sent_ar;
  reg [35:0] sent_w;
  reg [33:0] owed_r;
  reg [1:0] owed_b;
  always @(posedge clk) begin
    addresses <= rst ? 0 : addresses + took_aw - wrote;
    words <= rst ? 0 : words + took_w - wrote;
    reads <= rst ? 0 : reads + took_ar - read_valid;
    write_answers <= rst ? 0 : write_answers + wrote - (bus_bvalid && bus_bready);
    read_answers <= rst ? 0 : read_answers + read_valid - (bus_rvalid && bus_rready);
    if (took_aw) sent_aw <= bus_awaddr[11:2];
    if (took_w) sent_w <= {bus_wdata, bus_wstrb};
    if (took_ar) sent_ar <= bus_araddr[11:2];
    if (wrote) owed_b <= {write_refused, 1'b0};
    if (read_valid) owed_r <= {read_data, read_refused, 1'b0};
  end
  always @* if (started) begin
    assert (addresses <= 1 && words <= 1 && reads <= 1);
    assert (bus_bvalid == write_answers && bus_rvalid == read_answers);
    // No deadlock: an empty channel takes a request, and a whole request is passed on.
    assert ({bus_awready, bus_wready, bus_arready} == (open ? {!addresses, !words, !reads} : 0));
    assert (write_valid == (serving && addresses && words && !write_answers));
    assert (read_valid == (serving && reads && !read_answers));
    if (write_valid) assert ({write_address, write_data, write_strobe} == {sent_aw, sent_w});
    if (read_valid) assert (read_address == sent_ar);
    if (bus_bvalid) assert (bus_bresp == owed_b);
    if (bus_rvalid) assert ({bus_rdata, bus_rresp} == owed_r);
    cover (words && !addresses && bus_bvalid && bus_bresp == 2);
    cover (addresses && !words && bus_rvalid && reads);
  end
endmodule
