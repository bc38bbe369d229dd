"""Small image tasks whose classes differ in colour and in the direction of their stripes."""

import numpy as np
from PIL import Image

TINTS = {"red": (1, 0.5, 0.5), "green": (0.5, 1, 0.5), "blue": (0.5, 0.5, 1)}
CLASSES = [f"{tint} {way}" for tint in TINTS for way in ("rows", "columns")]


def stripes(classes, each, seed=0, noise=45, side=16):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side]
    ways = {"rows": y, "columns": x, "rising": (x + y) / 1.4, "falling": (x - y) / 1.4}
    images = []
    for name in classes:
        tint, way = name.split()
        wave = np.sin(ways[way] * 1.4 + rng.uniform(0, 2, (each, 1, 1)))
        grey = 140 + wave * rng.uniform(20, 60, (each, 1, 1))
        colour = TINTS[tint] + rng.normal(0, 0.1, (each, 1, 1, 3))
        images.append(grey[..., None] * colour + rng.normal(0, noise, (each, side, side, 3)))
    return np.clip(np.concatenate(images), 0, 255).astype(np.uint8), np.repeat(classes, each)


def write_task(folder, classes, each=30, **options):
    """Class folders under train/ and test/."""
    for seed, part in enumerate(("train", "test")):
        for n, (image, name) in enumerate(
            zip(*stripes(classes, each, seed, **options), strict=True)
        ):
            (folder / part / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / part / name / f"{n}.png")
    return folder


def write_part(path, counts, seed=0, **options):
    """An .npz with `counts[name]` images of each class."""
    made = [stripes([name], n, [seed, k], **options) for k, (name, n) in enumerate(counts.items())]
    images, labels = map(np.concatenate, zip(*made, strict=True))
    path.parent.mkdir(exist_ok=True)
    np.savez(path, images=images, labels=labels)
    return path


def node_bytes(node):
    parts = ("weights", "bias", "multiplier", "shift")
    return [getattr(layer, part).tobytes() for layer in node.layers for part in parts]
