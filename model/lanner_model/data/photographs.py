"""A colour-and-texture task, cut from the photographs that ship in scikit-image."""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

SIDE = 96
_BAND = 128
"""Photographs are cut into upright bands. No crop crosses one; every third is for testing."""
_CROPS = {"train": 60, "test": 20}
_PHOTOGRAPHS = {
    "brick": "brick",
    "cat": "cat",
    "coffee": "coffee",
    "galaxies": "hubble_deep_field",
    "grass": "grass",
    "gravel": "gravel",
    "retina": "retina",
    "tissue": "immunohistochemistry",
}


def write_task(folder: Path) -> None:
    """Write `train/` and `test/`, each with a folder of crops per photograph."""
    random = np.random.default_rng(0)
    for name, source in _PHOTOGRAPHS.items():
        photograph = getattr(skimage.data, source)()
        bands = np.arange(photograph.shape[1] // _BAND)
        taken: set[bytes] = set()
        for part, count in _CROPS.items():
            (folder / part / name).mkdir(parents=True)
            allowed = bands[(bands % 3 == 1) == (part == "test")]
            for n in range(count):
                left = random.choice(allowed) * _BAND + random.integers(_BAND - SIDE + 1)
                top = random.integers(len(photograph) - SIDE + 1)
                crop = Image.fromarray(photograph[top : top + SIDE, left : left + SIDE])
                while part == "test" and crop.tobytes() in taken:  # The retina has blank corners.
                    top = (top + 1) % (len(photograph) - SIDE + 1)
                    crop = Image.fromarray(photograph[top : top + SIDE, left : left + SIDE])
                if part == "train":
                    taken.add(crop.tobytes())
                crop.save(folder / part / name / f"{n:02}.png", compress_level=1)
