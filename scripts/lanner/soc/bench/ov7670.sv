// An OV7670 as its pins show it: the SCCB bus, the clock divider, and VGA timing.
//
// On `shoot` it sends the next frame of frames.bin, which is in RGB565. Until SCCB has chosen that
// format it sends the reset's, a grey in YUV. The real sensor runs freely; this one waits in the
// blanking between frames.
module ov7670 (
    input  wire        xclk, reset_n, scl, shoot,
    inout  wire        sda,
    output int         sent = 0,
    output wire        pclk,
    output logic       vsync = 0, href = 0,
    output logic [7:0] data = 0
);
  localparam logic [6:0] DEVICE = 7'h21;
  localparam int PID = 'h0A, CLKRC = 'h11, COM7 = 'h12, COM15 = 'h40;
  localparam int LINE_BYTES = 2 * 640, LINE_PERIODS = 2 * 784;
  localparam int VSYNC_LINES = 3, FIRST_LINE = 20, LINES = 480;
  localparam int NINTH_BIT = 8;

  logic [7:0] registers[256];
  wire is_rgb565 = registers[COM7] == 8'h04 && registers[COM15][5:4] == 2'b01;
  wire [5:0] prescaler = registers[CLKRC][5:0];

  // SCCB, sampled on XCLK. A transmission is the device's address, a register's, and a value.
  logic was_scl, was_sda, chosen, reading, pulling = 0;
  logic [7:0] shifted, address;
  int bits, phase;
  assign sda = pulling ? 1'b0 : 1'bz;
  always @(posedge xclk) begin
    {was_scl, was_sda} <= {scl, sda};
    if (!reset_n) begin
      {registers[PID], registers[CLKRC], registers[COM7], registers[COM15]} <= 32'h76_80_00_C0;
      {chosen, pulling} <= 0;
    end else if (scl && was_scl && sda != was_sda) begin  // A start, or a stop.
      {bits, phase, reading} <= 0;
      chosen <= !sda;
    end else if (scl && !was_scl && chosen) begin
      shifted <= {shifted[6:0], sda};
      bits <= bits + 1;
      if (bits == NINTH_BIT) begin
        bits <= 0;
        phase <= phase + 1;
        if (phase == 0) {chosen, reading} <= {shifted[7:1] == DEVICE, shifted[0]};
        else if (phase == 1 && !reading) address <= shifted;
        else if (phase == 2 && !reading) registers[address] <= shifted;
      end
    end else if (!scl) begin
      pulling <= chosen && reading && phase == 1 && bits < NINTH_BIT && !registers[address][7-bits];
    end
  end

  // PCLK falls, and the other pins change, once in `prescaler + 1` periods of XCLK.
  int file = $fopen("frames.bin", "rb");
  int divided = 0, column = 0, line = 0;
  assign pclk = prescaler == 0 ? !xclk : divided != 0;
  always @(posedge xclk) begin
    divided <= divided < prescaler ? divided + 1 : 0;
    if (divided >= prescaler && (line != 0 || column != 0 || shoot)) begin
      if (line == 0 && column == 0) sent <= sent + 1;
      vsync <= line < VSYNC_LINES;
      href <= 0;
      if (line >= FIRST_LINE && column < LINE_BYTES) begin
        href <= 1;
        data <= is_rgb565 ? 8'($fgetc(file)) : 8'h80;
      end
      column <= (column + 1) % LINE_PERIODS;
      if (column == LINE_PERIODS - 1) line <= (line + 1) % (FIRST_LINE + LINES);
    end
  end
endmodule
