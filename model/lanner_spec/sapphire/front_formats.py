"""Number formats, constants and limits of SAPPHIRE's front end (pixels to pooled descriptors)."""

import math

# Input. Luma follows ITU-R BT.601, in 256ths.
PIXEL_BITS = 8
LUMA = (77, 150, 29)
LUMA_SHIFT = 8
MAX_SCALE = 4
SCALE_SUM_BITS = PIXEL_BITS + (MAX_SCALE**2 - 1).bit_length()
MIN_SCALED_SIDE = 16

# Interest-point detection. The structure tensor is cut to MANTISSA_BITS before eq. 6.
TENSOR_BITS = (9 * 255 * 255).bit_length()
MANTISSA_BITS = 12
RESPONSE_BITS = TENSOR_BITS
HARRIS_WINDOW = 5
CORNER_MARGIN = 3
MIN_TILE, MAX_TILE = 8, 64
MAX_POINTS = 1024

# G-block. Taps are 256ths; smoothed pixels keep one fraction bit.
MAX_KERNEL = 9
TAP_BITS = 8
SMOOTH_FRACTION = 1
SMOOTH_BITS = PIXEL_BITS + SMOOTH_FRACTION

# T-block: a signed value on each of four axes (x, y, x + y, y - x), in the G-block's units.
AXES = 4
BINS = 2 * AXES
AXIS_BITS = SMOOTH_BITS + 1
TRANSFORMS = ("T1a", "T1b", "T2a", "T2b")
SQRT_HALF, SQRT_HALF_SHIFT = 181, 8
CORDIC_GUARD = 3
OCTANT_BITS = 8
CORDIC_ANGLES = tuple(
    round(math.atan(2.0**-step) / (math.pi / 4) * (1 << OCTANT_BITS)) for step in range(1, 7)
)

# S-block. A cell holds four times the mean of its pixels, whatever its size.
CELL_GAIN_BITS = 2
CELL_BITS = AXIS_BITS + CELL_GAIN_BITS
MIN_CELL, MAX_CELL = 4, 8
CELL_SUM_BITS = AXIS_BITS + (MAX_CELL**2 - 1).bit_length()
MAX_PATCH_CELLS = 16
MAX_REGIONS = 32
WEIGHT_BITS = 8
MAX_REGION_WEIGHT = 1 << 12
POOLED_BITS = 16
POSITION_BITS = 8

# Trace stages. Corners give x, y and response for each point.
CORNER_STAGE, POOLED_STAGE = 0, 1
STAGE_NAMES = {CORNER_STAGE: "corners", POOLED_STAGE: "pooled"}
CHECKSUM_HALF = 16
