// Receives a UART's 8N1 characters into uart.log. `failed` follows a line that starts with "error".
module terminal #(parameter int CYCLES_PER_BIT = 10) (
    input wire clock, line
);
  localparam int STOP_BIT = 9;

  int log = $fopen("uart.log", "wb");
  int elapsed = 0;  // Since the start bit began; 0 between characters.
  logic [7:0] character;
  string text;
  logic failed = 0;

  always @(posedge clock)
    if (elapsed != 0 || !line) begin
      elapsed <= elapsed + 1;
      if (elapsed == STOP_BIT * CYCLES_PER_BIT + CYCLES_PER_BIT / 2) begin
        elapsed <= 0;
        $fwrite(log, "%c", character);
        $fflush(log);
        if (character == "\n" && text.substr(0, 4) == "error") failed <= 1;
        text = character == "\n" ? "" : {text, string'(character)};
      end else if (elapsed % CYCLES_PER_BIT == CYCLES_PER_BIT / 2) begin
        character <= {line, character[7:1]};
      end
    end
endmodule
