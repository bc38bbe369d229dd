"""Number formats, constants and limits of SAPPHIRE's front end (pixels to pooled descriptors)."""

import math
from typing import Literal, get_args

from lanner_spec.fixed import Q

# Input. Luma follows ITU-R BT.601.
PIXEL = Q(8)
LUMA_WEIGHT = Q(8, 8)
LUMA = (77, 150, 29)
MAX_SCALE = 4
SCALE_SUM = Q(PIXEL.bits + (MAX_SCALE**2 - 1).bit_length())
MIN_SCALED_SIDE = 16

# Interest-point detection. The structure tensor is cut to a MANTISSA before eq. 6.
HARRIS_BOX = 3
HARRIS_WINDOW = HARRIS_BOX + 2  # with the pixels that the box's gradients need
TENSOR = Q((HARRIS_BOX**2 * PIXEL.max**2).bit_length())
MANTISSA = Q(12)
RESPONSE = TENSOR
CORNER_MARGIN = 3
MIN_TILE, MAX_TILE = 8, 64
MAX_POINTS = 1024

# G-block.
MAX_KERNEL = 9
TAP = Q(8, 8)
SMOOTH = Q(PIXEL.bits + 1, 1)

# T-block: a sign and a size on each of four axes. For T1 and T2 they are x, y, x + y and y - x.
AXES = 4
BINS = 2 * AXES
AXIS = Q(SMOOTH.bits + 1, SMOOTH.frac)
Transform = Literal["T1a", "T1b", "T2a", "T2b", "T3", "T4"]
TRANSFORMS: tuple[Transform, ...] = get_args(Transform)
TRANSFORM_AXES = {"T1a": 2, "T1b": 4, "T2a": 2, "T2b": 4, "T3": 4, "T4": 2}
#: The build parameter that each needs.
TRANSFORM_UNIT = {name: name[:2].lower() for name in TRANSFORMS}
GRADIENT_WINDOW = 3
COSINE = Q(8, 8)
SQRT_HALF = round(math.sqrt(0.5) * COSINE.one)
CORDIC_GUARD = 3
ANGLE = Q(8, 8)  # in octants
CORDIC_ANGLES = tuple(
    round(math.atan(2.0**-step) / (math.pi / 4) * ANGLE.one) for step in range(1, 7)
)
# T3 and T4 have a fixed filter for each axis.
FILTER_WINDOW = 5
FILTER_TAP = Q(9, 7, signed=True)
MAX_MARGIN = 5  # With a wider one, the smallest patch could miss every cell.

# S-block.
MIN_CELL, MAX_CELL = 4, 8
CELL_SUM = Q(AXIS.bits + (MAX_CELL**2 - 1).bit_length(), AXIS.frac)
CELL = Q(AXIS.bits + 2, AXIS.frac + 2)  # the mean of a cell's pixels, whatever its size
MAX_PATCH_CELLS = 16
MAX_REGIONS = 32
WEIGHT = Q(8, 8)
MAX_REGION_WEIGHT = 16 * WEIGHT.one
POOLED = Q(16, CELL.frac)
REGION_SUM = Q(POOLED.bits + WEIGHT.frac, POOLED.frac + WEIGHT.frac)
POSITION = Q(8, 8)  # a share of the frame's width or height

# A patch's colours: luma, red - luma and blue - luma. They come from one pixel of the frame for
# each square of COLOUR_PITCH scaled pixels a side.
COLOURS = 3
COLOUR_PITCH = 2
OPPONENT_GAIN, NEUTRAL = 2, 128
_CELL_SAMPLES = (MAX_CELL // COLOUR_PITCH) ** 2
PATCH_SAMPLES = Q((MAX_PATCH_CELLS**2 * _CELL_SAMPLES).bit_length())
#: The bits of a cell's count of samples, and of their sums.
COLOUR_CELL = {"samples": _CELL_SAMPLES.bit_length()} | dict.fromkeys(
    ("luma", "red", "blue"), (_CELL_SAMPLES * PIXEL.max).bit_length()
)

# Trace stages. For each point: x, y and response; and the pooled values, then any colours.
CORNER_STAGE, POOLED_STAGE = 0, 1
STAGE_NAMES = {CORNER_STAGE: "corners", POOLED_STAGE: "pooled"}
FLETCHER_SUM = Q(16)  # a checksum is two of these
