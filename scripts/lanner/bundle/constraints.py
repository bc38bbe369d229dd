"""What a core is timed against, here and in the user's own tools."""

ASIC_CLOCK_MHZ = {"neue": 1000.0, "sapphire": 500.0, "system": 500.0}
"""The clock that each core is designed for, at 45 nm."""
PORT_SHARE = 0.2
"""The share of a cycle that is spent outside the core, on each input and on each output."""
