// The example SoC's surroundings: a clock, a camera, and a terminal that writes uart.log.
//
// The camera sends each frame of frames.bin once the processor sleeps, and has been woken for every
// frame before. So firmware that polls, or that no interrupt reaches, runs into the time-out.
module bench #(parameter int CYCLES_PER_BIT = 10);
  localparam int RESET_CYCLES = 8;
  localparam int DRAIN_CYCLES = 20 * 10 * CYCLES_PER_BIT;  // The UART queues 16 characters.

  int frames, width, height;
  longint timeout;
  initial begin
    void'($value$plusargs("frames=%d", frames));
    void'($value$plusargs("width=%d", width));
    void'($value$plusargs("height=%d", height));
    void'($value$plusargs("timeout=%d", timeout));
  end

  logic clock = 0;
  always #10 clock = ~clock;
  longint cycles = 0;
  always @(posedge clock) cycles <= cycles + 1;

  int sent, wakes = 0;
  wire asleep = soc.VexRiscv.CsrPlugin_inWfi && cycles > RESET_CYCLES;
  wire interrupt = soc.VexRiscv.externalInterruptArray != 0;
  wire settled = asleep && !interrupt && wakes == sent;
  wire shoot = settled && sent < frames;
  wire tx;

`ifdef DVP
  wire xclk, pclk, vsync, href, running;
  wire [7:0] data;
  tri1 scl, sda;
  ov7670 camera (.*, .reset_n(running));
  lanner_soc soc (
      .sys_clk(clock), .sys_rst(cycles < RESET_CYCLES), .serial_tx(tx), .serial_rx(1'b1),
      .camera_xclk(xclk), .camera_pclk(pclk), .camera_vsync(vsync), .camera_href(href),
      .camera_data(data), .camera_i2c_scl(scl), .camera_i2c_sda(sda), .camera_run(running)
  );
`else
  wire valid, ready, first, last;
  wire [23:0] pixel;
  pixel_source camera (.*);
  lanner_soc soc (
      .sys_clk(clock), .sys_rst(cycles < RESET_CYCLES), .serial_tx(tx), .serial_rx(1'b1),
      .pixels_tvalid(valid), .pixels_tready(ready), .pixels_tdata(pixel), .pixels_tuser(first),
      .pixels_tlast(last), .pixels_tkeep('1), .pixels_tid('0), .pixels_tdest('0)
  );
`endif

  terminal #(CYCLES_PER_BIT) terminal (.clock, .line(tx || cycles < RESET_CYCLES));

  // Sleep is counted from the first frame on.
  longint watched = 0, slept = 0, last_wake = 0;
  int quiet = 0;
  logic was_waiting = 0;
  always @(posedge clock) begin
    was_waiting <= asleep && !interrupt;
    if (was_waiting && interrupt) begin
      wakes <= wakes + 1;
      last_wake <= cycles;
    end
    if (sent != 0) begin
      watched <= watched + 1;
      slept <= slept + longint'(asleep);
    end
    quiet <= asleep && wakes >= frames ? quiet + 1 : 0;
    if (quiet == DRAIN_CYCLES || terminal.failed || cycles - last_wake > timeout) begin
      $display("cycles=%0d watched=%0d slept=%0d wakes=%0d", cycles, watched, slept, wakes);
      $finish;
    end
  end
endmodule
