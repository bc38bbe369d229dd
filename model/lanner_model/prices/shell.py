"""What the camera input and power management cost, in the Nangate 45 nm library. All are estimates.

bench.always_on fits them to gate-level runs of NeuE's `always_on` build.
"""

SHELL_PJ = {
    "cycles": 0.403,  # the synchronisers and the clock gates, while the input side is on
    "bytes": 1.54,  # a byte across the two clocks
    "pixels": 5.76,  # a pixel through the packer, the window and the converter
    "scaled_pixels": 0.339,
    "boxes": 40.7,  # three divisions, and the way to the engine
    "waiting_cycles": 0.5,  # an engine that has begun a frame waits for its next pixel
}
SHELL_UM2 = {"camera": 8352.0, "dvp": 579.0, "change_gate": 2745.0, "power_domains": 4180.0}
"""The logic that each of those build parameters adds."""
BUSES_UM2 = 6008.0
"""The rest of the input domain."""
ALWAYS_ON_UM2 = 92.0
LEAKAGE_UW_PER_UM2 = 0.0209
