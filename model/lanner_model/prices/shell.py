"""What the camera input and power management cost, in the Nangate 45 nm library. All are estimates.

bench.always_on fits them to gate-level runs of NeuE's `always_on` build.
"""

SHELL_PJ = {
    "cycles": 0.3,  # the synchronisers and the clock gates, while the input side is on
    "bytes": 2.0,  # a byte across the two clocks
    "pixels": 1.5,  # a pixel through the window and the converter
    "scaled_pixels": 1.5,
    "boxes": 25.0,  # three divisions, and the way to the engine
    "waiting_cycles": 0.5,  # an engine that has begun a frame waits for its next pixel
}
SHELL_UM2 = {"camera": 8710.0, "dvp": 580.0, "change_gate": 2690.0, "power_domains": 3000.0}
"""The logic that each of those build parameters adds."""
BUSES_UM2 = 4000.0
"""The rest of the input domain."""
ALWAYS_ON_UM2 = 100.0
LEAKAGE_UW_PER_UM2 = 0.0205
