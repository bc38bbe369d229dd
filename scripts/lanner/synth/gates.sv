// Runs a netlist that it reads from tables, one cycle on each falling edge, with no delays. Only
// gates whose inputs have changed are evaluated. gate_model.py writes the tables.
//
// Nodes are numbered: 0, 1, the `sources`, the flip-flops by clock, the gates in an order in which
// each follows its inputs, and last a buffer for each of the `sinks`.
module lanner_gates #(
    parameter SOURCES = 1, FLOPS = 1, GATES = 1, SINKS = 1, EDGES = 1, CLOCKS = 1,
    parameter FORCES = 1, BLOCK = 1,
    parameter string FOLDER = ""
) (
    input  wire               clk,
    input  wire [SOURCES-1:0] sources,
    output reg  [SINKS-1:0]   sinks,
    // Activity is recorded while a pixel is offered, and from each `begins` to its `ends`.
    input  wire               offered, begins, ends
);
  localparam FIRST_FLOP = 2 + SOURCES, FIRST_GATE = FIRST_FLOP + FLOPS;
  localparam FIRST_SINK = FIRST_GATE + GATES, NODES = FIRST_SINK + SINKS;
  localparam SIZE = 2 << $clog2(NODES);  // A power of two needs no bounds check.

  bit [63:0] truth[SIZE];
  int unsigned first_edge[SIZE], edges[2 << $clog2(EDGES)];  // An edge is a gate << 8 | a pin's bit.
  int unsigned data[SIZE];  // A flip-flop's data node << 1 | whether its output is inverted.
  int unsigned pulse[SIZE], first_flop[SIZE];
  // For each clear or preset pin in use: its node << 2 | its level << 1 | the value, and then the
  // flip-flop that it forces.
  int unsigned forces[2*FORCES];

  bit value[SIZE];
  bit [7:0] pins[SIZE];
  bit [63:0] pending[SIZE/64];
  int unsigned moving[SIZE];
  bit [SOURCES-1:0] seen;
  int file, frames, stretches, phase, pick;
  bit sampled;

  function automatic void toggle(int unsigned node);
    value[node] = !value[node];
    for (int unsigned k = first_edge[node], last = first_edge[node+1]; k < last; k++) begin
      int unsigned target = edges[k];
      pins[target>>8] ^= target[7:0];
      pending[target>>14] |= 64'd1 << target[13:8];
    end
  endfunction

  function automatic void settle();
    for (int unsigned word = FIRST_GATE / 64; word <= NODES / 64; word++)
      while (pending[word] != 0) begin
        bit [63:0] waiting = pending[word];
        int unsigned node = 64 * word + $countones(~waiting & (waiting - 1));
        pending[word] = waiting & (waiting - 1);
        if (truth[node][pins[node][5:0]] != value[node]) begin
          toggle(node);
          if (node >= FIRST_SINK) sinks[node-FIRST_SINK] = value[node];
        end
      end
  endfunction

  function automatic void record();
    for (int unsigned first = 2; first < FIRST_GATE; first += 32) begin
      bit [31:0] word = 0;
      for (int k = 0; k < 32; k++) word[k] = value[first+k];
      $fwrite(file, "%u", word);
    end
  endfunction

  initial begin
    $readmemh({FOLDER, "/truth.hex"}, truth, 0, NODES - 1);
    $readmemh({FOLDER, "/first_edge.hex"}, first_edge, 0, NODES);
    $readmemh({FOLDER, "/edges.hex"}, edges, 0, EDGES - 1);
    $readmemh({FOLDER, "/data.hex"}, data, FIRST_FLOP, FIRST_GATE - 1);
    $readmemh({FOLDER, "/forces.hex"}, forces);
    $readmemh({FOLDER, "/pulse.hex"}, pulse, 0, CLOCKS - 1);
    $readmemh({FOLDER, "/first_flop.hex"}, first_flop, 0, CLOCKS);
    file = $fopen({FOLDER, "/samples.bin"}, "wb");
    sinks = 0;
    toggle(1);
    // Flip-flops start from random values, as they do in silicon.
    for (int unsigned node = FIRST_FLOP; node < FIRST_GATE; node++) if ($random < 0) toggle(node);
    for (int unsigned node = FIRST_GATE; node < NODES; node++) pending[node/64][node%64] = 1;
    settle();
  end

  // The state in which the run ends is the idle core's sample.
  final begin
    $fclose(file);
    file = $fopen({FOLDER, "/idle.bin"}, "wb");
    repeat (2) record();
    $fclose(file);
  end

  always @(negedge clk) begin
    automatic int unsigned count = 0;
    for (int unsigned clock = 0; clock < CLOCKS; clock++)
      if (value[pulse[clock]])
        for (int unsigned node = first_flop[clock]; node < first_flop[clock+1]; node++) begin
          moving[count] = node;
          count += 32'(value[node] != (value[data[node]>>1] ^ data[node][0]));
        end
    for (int unsigned k = 0; k < count; k++) toggle(moving[k]);
    for (int unsigned k = 0; k < 2 * FORCES; k += 2)
      if (value[forces[k]>>2] == forces[k][1] && value[forces[k+1]] != forces[k][0])
        toggle(forces[k+1]);
    for (int unsigned first = 0; first < SOURCES; first += 32)
      if (sources[first+:32] != seen[first+:32])
        for (int unsigned k = first; k < first + 32; k++) if (sources[k] != seen[k]) toggle(2 + k);
    seen = sources;
    settle();
  end

  // Record one cycle at random from each stretch of cycles, and the cycle after it. Stretches
  // double in length after every BLOCK of them, so that a run of any length needs little room.
  always @(posedge clk) begin
    automatic int last = (1 << stretches / BLOCK) - 1;
    automatic bit active = offered || frames != 0;
    automatic bit chosen = active && phase == (pick & last);
    if (sampled) record();
    if (chosen) record();
    sampled = chosen;
    if (active) begin
      frames += 32'(begins) - 32'(ends);
      phase = phase == last ? 0 : phase + 1;
      if (phase == 0) begin
        pick = $random;
        stretches++;
      end
    end
  end
endmodule
