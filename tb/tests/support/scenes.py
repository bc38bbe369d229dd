"""Small generated scenes for a detector to learn, and videos of them."""

import av
import numpy as np
from PIL import Image, ImageDraw

from lanner_model.train.sapphire.settings import FeatureSettings

SIZE = (96, 96)
SMALL = FeatureSettings(size=SIZE, scale=1, patch=16, tile=8, position=False, components=12)


def scenes(seed, shown, clarity=4):
    """A frame of boxes for each of `shown`; where that is true, with `clarity` kites too."""
    rng = np.random.default_rng(seed)
    frames = []
    for kite in shown:
        image = Image.new("RGB", SIZE, tuple(rng.integers(90, 160, 3)))
        draw = ImageDraw.Draw(image)
        for x, y, w, h in rng.integers([0, 0, 8, 8], [80, 80, 40, 40], (6, 4)):
            draw.rectangle((x, y, x + w, y + h), tuple(rng.integers(0, 256, 3)))
        for x, y in rng.integers(12, 84, (clarity * int(kite), 2)):
            draw.regular_polygon(
                (int(x), int(y), 12), 4, rotation=45, fill="white", outline="black"
            )
        frames.append(np.asarray(image))
    return np.stack(frames)


def write_npz(path, seed, positives=30, negatives=50, label="kite"):
    shown = np.arange(positives + negatives) < positives
    np.savez(path, images=scenes(seed, shown), labels=np.where(shown, label, "street"))
    return path


def write_video(path, frames, codec="ffv1", pixel_format="bgr0", rotation=0, **options):
    """At 30 frames/s; lossless unless another codec is named."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 30)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = pixel_format
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return path
