"""Frames and configurations for the tests of SAPPHIRE's front end."""

import numpy as np
from scipy import ndimage

from lanner_spec.sapphire.front import FrontConfig, widest_kernel
from lanner_spec.sapphire.front_formats import TRANSFORMS


def scene(size, seed=0):
    """Coloured boxes with soft edges and a little noise, beside a patch that is quite flat."""
    rng = np.random.default_rng(seed)
    width, height = size
    image = np.full((height, width, 3), 120.0)
    for _ in range(width * height // 100 + 4):
        x, y, w, h = rng.integers((-8, -8, 3, 3), (width, height, 20, 20))
        image[max(y, 0) : max(y + h, 0), max(x, 0) : max(x + w, 0)] = rng.integers(0, 256, 3)
    image = ndimage.gaussian_filter(image, (0.6, 0.6, 0)) + rng.normal(0, 2, image.shape)
    image[: height // 3, : width // 3] = 77
    return image.clip(0, 255).astype(np.uint8)


def flat(size, level=255):
    return np.full((size[1], size[0], 3), level, np.uint8)


def noise(size, seed=0):
    """Black and white pixels, which give the largest gradients."""
    bits = np.random.default_rng(seed).integers(0, 2, (size[1], size[0], 1), np.uint8)
    return bits.repeat(3, 2) * 255


def checkerboard(size, square):
    """Every crossing is a plateau of equal responses, and all crossings are equal."""
    y, x = np.indices(size[::-1]) // square
    return ((x + y) % 2 * 255).astype(np.uint8)[..., None].repeat(3, 2)


def dots(size, places, step=1):
    """Single white scaled pixels, each of which is a corner where it stands."""
    image = flat(size, 0)
    for x, y in places:
        image[y * step : (y + 1) * step, x * step : (x + 1) * step] = 255
    return image


def hard_frames(config, size):
    """A scene, then a flat frame, noise, plateaus, and corners as near the edges as they can be."""
    width, height = config.scaled_size(size)
    border = [(x, y) for x in (3, width - 4) for y in (3, height - 4)]
    step = config.scale
    return [
        scene(size),
        flat(size),
        noise(size),
        checkerboard(size, 4 * step),
        dots(size, border, step),
    ]


def random_config(seed, largest_kernel=5, transforms=TRANSFORMS[:4]):
    """Any settings at all, with a lopsided kernel and pooling table that show any transposition."""
    rng = np.random.default_rng(seed)
    transform = transforms[seed % len(transforms)]
    side = int(rng.integers(1, min(largest_kernel, widest_kernel(transform)) + 1))
    cells, regions = int(rng.integers(2, 9)), int(rng.integers(1, 7))
    kernel = np.minimum(rng.multinomial(256, rng.dirichlet(np.ones(side * side))), 255)
    pooling = rng.integers(0, 256, (regions, cells, cells)) * (
        rng.random((regions, cells, cells)) < 0.2
    )
    pooling[:, cells // 2, cells // 2] |= 1
    pooling = pooling * 4000 // np.maximum(pooling.sum((1, 2), keepdims=True), 4000)
    return FrontConfig(
        colour=str(rng.choice(["rgb", "grey"])),
        scale=int(rng.choice([1, 2, 4])),
        threshold=int(rng.choice([0, 16, 2000])),
        tile=int(rng.choice([8, 10, 16, 22])),
        max_points=int(rng.choice([5, 1024, 1024])),
        kernel=kernel.reshape(side, side).tolist(),
        transform=transform,
        cell=int(rng.choice([4, 8])),
        pooling=pooling.tolist(),
        patch_colour=seed % 3 != 0,
    )
