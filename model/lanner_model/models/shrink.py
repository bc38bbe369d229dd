"""How a model's images are brought to its size."""

from enum import StrEnum


class Shrink(StrEnum):
    """A side that has to grow is interpolated linearly in either case."""

    BOXES = "boxes"
    """The mean of each box of pixels, bit for bit as the hardware's scaler makes it."""
    BILINEAR = "bilinear"
    """Pillow's triangle filter, with which the models of format 1 were trained."""
