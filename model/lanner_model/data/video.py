"""A recording, frame by frame: a video file, or a folder of pictures in name order."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from lanner_model.data.folders import find_images
from lanner_model.data.images import MAX_PIXELS, read_image, stretch
from lanner_model.data.ranges import Pixels
from lanner_model.data.reading import Size
from lanner_model.io.files import StrPath
from lanner_spec.errors import InputError

DEFAULT_FPS = 30.0
_JPEG_QUALITY = 92


@dataclass
class Frame(ABC):
    """One frame: its number from 0, and its time in seconds. Pixels are made only on demand."""

    number: int
    time: float
    path: Path | None

    @abstractmethod
    def pixels(self, size: Size) -> Pixels:
        """Upright RGB, stretched to `size`."""

    @abstractmethod
    def save(self, folder: Path) -> Path:
        """Write the frame into `folder` at its own size, and return the file."""


@dataclass
class _FileFrame(Frame):
    path: Path

    def pixels(self, size: Size) -> Pixels:
        return read_image(self.path, size)

    def save(self, folder: Path) -> Path:
        return shutil.copyfile(self.path, folder / f"{self.number:06d}_{self.path.name}")


@dataclass
class _VideoFrame(Frame):
    decoded: Any

    @cached_property
    def _upright(self) -> Pixels:
        # Phones record sideways, and note the turn that a player should make.
        return np.rot90(self.decoded.to_ndarray(format="rgb24"), round(self.decoded.rotation / 90))

    def pixels(self, size: Size) -> Pixels:
        return stretch(self._upright, size)

    def save(self, folder: Path) -> Path:
        file = folder / f"{self.number:06d}.jpg"
        Image.fromarray(self._upright).save(file, quality=_JPEG_QUALITY)
        return file


class Recording:
    """The frames at `path`. `fps` gives a folder its frame rate, or overrides a video's.

    `count` is 0 where the file does not say. Once the frames have been read, `damage` says what
    was wrong with a video that could be decoded only in part.
    """

    def __init__(self, path: StrPath, fps: float | None = None) -> None:
        self.path = Path(path)
        self.damage: str | None = None
        self.files = list(find_images(self.path)) if self.path.is_dir() else []
        self._own_clock = fps is None
        if self.files:
            self.count, self.fps = len(self.files), fps or DEFAULT_FPS
        elif self.path.is_dir():
            raise InputError(f"{path}: holds no images")
        else:
            with self._open() as container:
                stream = container.streams.best("video")
                self.count = stream.frames
                self.fps = fps or float(stream.guessed_rate or DEFAULT_FPS)

    def __iter__(self) -> Iterator[Frame]:
        if self.files:
            for number, file in enumerate(self.files):
                yield _FileFrame(number, number / self.fps, file)
            return
        origin, number = None, -1
        for number, decoded in enumerate(self._decode()):
            time = number / self.fps
            if self._own_clock and decoded.time is not None:
                origin = decoded.time if origin is None else origin
                time = decoded.time - origin
            yield _VideoFrame(number, time, None, decoded)
        if number < 0:
            raise InputError(f"{self.path}: is damaged: no frame can be decoded")

    def _open(self) -> Any:
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such video file or folder")
        try:
            # A playlist can name network addresses; a video file has no business fetching them.
            container = av.open(
                f"file:{self.path.absolute()}",
                container_options={"protocol_whitelist": "file"},
                metadata_errors="replace",
            )
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path}: is not a video, or was cut short before its index was written "
                f"({error.strerror})"
            ) from error
        stream: Any = container.streams.best("video")
        # FFmpeg would play a text file as a scrolling terminal.
        if stream is None or stream.codec_context is None or container.format.name == "tty":
            container.close()
            raise InputError(f"{self.path}: holds no video that can be decoded")
        if stream.width * stream.height > MAX_PIXELS:
            container.close()
            raise InputError(f"{self.path}: has more than the limit of {MAX_PIXELS:,} pixels")
        return container

    def _decode(self) -> Iterator[Any]:
        """Every frame that can be decoded; what cannot be is noted in `damage`."""
        with self._open() as container:
            stream = container.streams.best("video")
            reached, faults = 0.0, 0
            try:
                # Sound may outlast the pictures, so every stream counts towards the length.
                for packet in container.demux():
                    if packet.pts is not None:
                        end = (packet.pts + (packet.duration or 0)) * packet.time_base
                        reached = max(reached, float(end))
                    if packet.stream.index != stream.index:
                        continue
                    try:
                        frames = packet.decode()
                    except av.FFmpegError:
                        faults += 1
                        continue
                    faults += packet.is_corrupt or any(frame.is_corrupt for frame in frames)
                    yield from frames
            except av.FFmpegError:
                faults += 1
                yield from stream.decode(None)
            stated = _stated_seconds(container, stream)
            slack = 2.5 / float(stream.guessed_rate or DEFAULT_FPS)
        if reached and reached + slack < stated:
            self.damage = f"is truncated: it ends at {reached:.2f} s of {stated:.2f} s"
        elif faults:
            self.damage = f"is truncated or damaged: {faults} packet(s) did not decode in full"


def _stated_seconds(container: Any, stream: Any) -> float:
    """How long the file's header says that it is."""
    if container.format.name == "avi":  # FFmpeg shortens an AVI's duration to suit the file's size.
        return float(stream.frames * stream.time_base)
    return float(container.duration or 0) / av.time_base
