import itertools

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def lay_out(tmp_path):
    """Writes a picture of its own into each folder named, and returns the folder above them."""
    seeds = itertools.count()

    def write(folders):
        for folder in folders.split():
            seed = next(seeds)
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
            Image.fromarray(pixels).save(tmp_path / folder / f"{seed}.png")
        return tmp_path

    return write
