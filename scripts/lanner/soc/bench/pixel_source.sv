// On `shoot`, streams the next RGB frame of frames.bin as AXI video.
module pixel_source (
    input  wire         clock, shoot, ready,
    input  int          width, height,
    output int          sent = 0,
    output logic        valid = 0, first, last,
    output logic [23:0] pixel
);
  int file = $fopen("frames.bin", "rb");
  int index = 0;  // Of the next pixel; 0 between frames.

  always @(posedge clock)
    if (ready || !valid) begin
      valid <= 0;
      if (index != 0 || shoot) begin
        for (int colour = 0; colour < 3; colour++) pixel[8*colour+:8] <= 8'($fgetc(file));
        valid <= 1;
        first <= index == 0;
        last <= index % width == width - 1;
        index <= (index + 1) % (width * height);
        if (index == 0) sent <= sent + 1;
      end
    end
endmodule
