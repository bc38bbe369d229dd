"""A video's decoded frames as a player shows them."""

import math
import threading
from pathlib import Path

import numpy as np
from av import FFmpegError, VideoFrame, VideoStream
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from PIL import Image

from lanner_spec.errors import InputError

_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

_TURNS = {
    (1, 0, 0, 1): None,
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}
"""By the signs of a display matrix's a, b, c and d. It takes (x, y) to (ax + cy, bx + dy)."""
_STRAIGHT = math.tan(math.radians(1))


class Display:
    """The colours, pixel shape, turn and mirroring that a video asks of its player."""

    def __init__(self, path: Path, stream: VideoStream, first: VideoFrame) -> None:
        self._path = path
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._turn = self._turn_of(first)
        # FFmpeg takes seconds to tabulate a tone map, so all frames share one.
        self._tone_map, self._tone_map_lock = VideoReformatter(), threading.Lock()

    def show(self, frame: VideoFrame) -> Image.Image:
        """Upright RGB with square pixels."""
        try:
            image = Image.fromarray(self._rgb(frame).to_ndarray())
        except FFmpegError as error:
            raise InputError(
                f"{self._path}: FFmpeg cannot turn its colours ({frame.format.name}, colour matrix "
                f"{int(frame.colorspace)}) into RGB; encode it again as BT.709"
            ) from error
        width = max(1, round(image.width * self._pixel_aspect))
        if width != image.width:
            image = image.resize((width, image.height), Image.Resampling.BILINEAR)
        return image if self._turn is None else image.transpose(self._turn)

    def _rgb(self, frame: VideoFrame) -> VideoFrame:
        if frame.color_trc not in _HDR:
            return frame.reformat(format="rgb24")
        with self._tone_map_lock:
            return self._tone_map.reformat(
                frame,
                format="rgb24",
                dst_color_trc=ColorTrc.BT709,
                dst_color_primaries=ColorPrimaries.BT709,
            )

    def _turn_of(self, frame: VideoFrame) -> Image.Transpose | None:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return None
        terms = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].ravel().astype(float)
        if not terms.any():
            return None  # Some writers leave it blank.
        a, b, c, d = (np.sign(terms) * (abs(terms) > _STRAIGHT * abs(terms).max())).tolist()
        if (a, b, c, d) not in _TURNS:
            raise InputError(
                f"{self._path}: asks to be shown turned by about {frame.rotation} degrees; "
                "encode it again upright, or at a right angle"
            )
        return _TURNS[a, b, c, d]
