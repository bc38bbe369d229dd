"""How a network expects its input: the layout, and the arithmetic done on the pixels first."""

import math
from dataclasses import dataclass

import numpy as np

from lanner_model.importer.drafts import Draft
from lanner_model.importer.values import Unsupported, Value, view
from lanner_model.models.layer import INPUT_SCALE
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import MAX_SIDE

Size = tuple[int, int]

_LUMA = (0.299, 0.587, 0.114)
_SAMPLED_PIXELS = 1 << 18


@dataclass(frozen=True)
class Scaling:
    """The network's input is `(pixel / 255 * white - mean) / std`.

    `mean` and `std` have one value, or one per channel in the network's order.
    """

    white: float = 1.0
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    bgr: bool = False

    def __post_init__(self) -> None:
        if len(self.mean) not in (1, 3) or len(self.std) not in (1, 3):
            raise InputError("--mean and --std take one number, or three")
        finite = all(map(math.isfinite, (self.white, *self.mean, *self.std)))
        if not finite or min(self.white, *self.std) <= 0:
            raise InputError("--white and --std must be positive, and --mean finite")

    def __str__(self) -> str:
        mean, std = (",".join(f"{v:.4g}" for v in numbers) for numbers in (self.mean, self.std))
        return f"--white {self.white:g} --mean {mean} --std {std}" + " --bgr" * self.bgr

    @property
    def input_range(self) -> np.ndarray:
        """The least and the greatest input that any pixel gives."""
        ends = (np.array([[0.0], [self.white]]) - self.mean) / self.std
        return np.array([ends.min(), ends.max()])

    def mix(self, channels: int) -> np.ndarray:
        """[3, channels]: each of the network's channels in terms of red, green and blue."""
        if channels == 1:
            return np.array(_LUMA)[:, None]
        return np.eye(3)[:, ::-1] if self.bgr else np.eye(3)


_TORCHVISION = Scaling(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
_CAFFE = Scaling(white=255, mean=(103.9, 116.8, 123.7), bgr=True)
SIGNED_BYTES = Scaling(white=255, mean=(128.0,))
"""How a microcontroller feeds an int8 input that has no scale."""


def usual_scalings(images: np.ndarray, channels: int) -> list[Scaling]:
    """The conventions in wide use, the plainest first."""
    pixels = images.reshape(-1, 3)
    shares = pixels[:: len(pixels) // _SAMPLED_PIXELS + 1] @ Scaling().mix(channels) / 255
    found = [Scaling(), Scaling(white=255), Scaling(mean=(0.5,), std=(0.5,))]
    if shares.std(axis=0).all():
        own = (tuple(shares.mean(axis=0).tolist()), tuple(shares.std(axis=0).tolist()))
        found.append(Scaling(1, *own))
    if channels == 3:
        found += [_TORCHVISION, _CAFFE]
    return found


@dataclass(frozen=True)
class Layout:
    """The image's size and channels, and how one image is arranged in the input tensor."""

    size: Size
    channels: int
    planar: bool
    shape: tuple[int, ...]

    def input(self, scaling: Scaling) -> Value:
        """The network's input, as a view of the pixels."""
        if max(len(scaling.mean), len(scaling.std)) > self.channels:
            raise Unsupported("takes grey images, so --mean and --std take one number")
        mean, std = (np.reshape(numbers, (-1, 1, 1)) for numbers in (scaling.mean, scaling.std))
        pixels = view(Draft((self.size[1], self.size[0], self.channels)))
        scaled = pixels.affine(scaling.white / (255 * INPUT_SCALE) / std, -mean / std)
        return scaled.arranged(self._arrange)

    def tensor(self, images: np.ndarray, scaling: Scaling) -> np.ndarray:
        """RGB images as the network's own input."""
        levels = images @ (scaling.mix(self.channels) * scaling.white / 255).astype(np.float32)
        mean, std = (np.array(numbers, np.float32) for numbers in (scaling.mean, scaling.std))
        return self._arrange(((levels - mean) / std).transpose(0, 3, 1, 2))

    def _arrange(self, planes: np.ndarray) -> np.ndarray:
        order = (0, 1, 2, 3) if self.planar else (0, 2, 3, 1)
        return planes.transpose(order).reshape(len(planes), *self.shape)


def find_layout(shape: tuple[int | None, ...], size: Size | None) -> Layout:
    """Read an input's shape (without the batch). `size` serves where the shape leaves it open."""
    planar = len(shape) == 3 and shape[0] in (1, 3) and shape[2] not in (1, 3)
    if len(shape) == 3 and (planar or shape[2] in (1, 3)):
        channels, height, width = shape if planar else (shape[2], *shape[:2])
    elif len(shape) == 2:
        channels, height, width = 1, *shape
    elif len(shape) == 1 and shape[0]:
        channels, height, width = None, None, None
    else:
        raise Unsupported(f"its input, of shape {shape} per image, is not an RGB or grey image")
    if not (height and width):
        if size is None:
            raise Unsupported("its input does not state the image's size; give --size")
        width, height = width or size[0], height or size[1]
    if channels is None:
        channels = 3 if shape[0] == 3 * width * height else 1
        if shape[0] != channels * width * height:
            raise Unsupported(
                f"its {shape[0]} inputs are not a {width}x{height} image; give --size"
            )
    if max(width, height) > MAX_SIDE:
        raise Unsupported(f"it takes {width}x{height} images; sides to {MAX_SIDE} fit")
    whole = (channels, height, width) if planar else (height, width, channels)
    given = whole[: len(shape)] if len(shape) > 1 else (math.prod(whole),)
    return Layout((width, height), channels, planar, given)
