"""A small data set that a convolutional network learns in seconds, but not perfectly."""

import numpy as np


def stripes(seed, count, size=(16, 16), classes=4, noise=60):
    """Noisy, tinted stripes whose direction is the class. `size` is (width, height)."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    y, x = np.mgrid[: size[1], : size[0]]
    angle = (np.pi * (labels + rng.normal(0, 0.25, count)) / classes / 2)[:, None, None]
    wave = np.sin(1.3 * (x * np.cos(angle) + y * np.sin(angle)) + rng.uniform(0, 1, (count, 1, 1)))
    images = 128 + wave[..., None] * rng.uniform(30, 90, (count, 1, 1, 3))
    return np.clip(rng.normal(images, noise), 0, 255).astype(np.uint8), labels


def write_stripes(path, *args, **options):
    images, labels = stripes(*args, **options)
    np.savez(path, images=images, labels=labels)
    return path
