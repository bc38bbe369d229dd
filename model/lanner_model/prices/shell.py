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
SHELL_LEAKAGE_UW = {"always_on": 4.0, "input": 260.0, "engine": -40.0}
"""By domain. The engine's is what it has beside the logic of a `default` build."""
