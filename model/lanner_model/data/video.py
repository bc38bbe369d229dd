"""A recording, frame by frame: a video file, or a folder of pictures in name order."""

import contextlib
import itertools
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image

from lanner_model.data.clock import MAX_REORDER, timed
from lanner_model.data.display import Display
from lanner_model.data.folders import find_images
from lanner_model.data.images import (
    MAX_PIXELS,
    UnreadableImageError,
    image_size,
    read_image,
    read_picture,
)
from lanner_model.data.ranges import Pixels
from lanner_model.data.reading import Reading, Size
from lanner_model.io.files import StrPath
from lanner_spec.errors import InputError

DEFAULT_FPS = 30.0
_JPEG_QUALITY = 92
# Cameras write titles in any encoding. PyAV 19 allows for that itself, and has no such option.
_ANY_METADATA = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


@dataclass
class Frame(ABC):
    """One frame: its number from 0, and its time in seconds. Pixels are made only on demand."""

    number: int
    time: float
    path: Path
    """The picture or video that holds it."""

    @abstractmethod
    def size(self) -> Size:
        """As it is shown."""

    @abstractmethod
    def pixels(self, size: Size, reading: Reading = Reading()) -> Pixels:
        """Upright RGB, stretched to `size`."""

    @abstractmethod
    def save(self, folder: Path) -> Path:
        """Write the frame into `folder` at its own size, and return the file."""


@dataclass
class _FileFrame(Frame):
    def size(self) -> Size:
        return image_size(self.path)

    def pixels(self, size: Size, reading: Reading = Reading()) -> Pixels:
        return read_image(self.path, size, reading)

    def save(self, folder: Path) -> Path:
        return shutil.copyfile(self.path, folder / f"{self.number:06d}_{self.path.name}")


@dataclass
class _VideoFrame(Frame):
    decoded: av.VideoFrame
    display: Display

    @cached_property
    def _shown(self) -> Image.Image:
        return self.display.show(self.decoded)

    def size(self) -> Size:
        return self._shown.size

    def pixels(self, size: Size, reading: Reading = Reading()) -> Pixels:
        return read_picture(self._shown, self.path, size, reading)

    def save(self, folder: Path) -> Path:
        file = folder / f"{self.number:06d}.jpg"
        self._shown.save(file, quality=_JPEG_QUALITY)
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
            with self._open() as (_, stream):
                self.count = stream.frames
                self.fps = fps or float(stream.guessed_rate or DEFAULT_FPS)

    def __iter__(self) -> Iterator[Frame]:
        if self.files:
            for number, file in enumerate(self.files):
                yield _FileFrame(number, number / self.fps, file)
            return
        with self._open() as (container, stream):
            decoded = self._decode(container, stream)
            if (first := next(decoded, None)) is None:
                raise InputError(f"{self.path}: is damaged: no frame can be decoded")
            display, frames = Display(self.path, stream, first), itertools.chain([first], decoded)
            stamped = ((frame.time if self._own_clock else None, frame) for frame in frames)
            reorder = MAX_REORDER if stream.codec_context.has_b_frames else 0
            for number, (time, frame) in enumerate(timed(stamped, self.fps, reorder)):
                yield _VideoFrame(number, time, self.path, frame, display)

    def frame_size(self) -> Size | None:
        """The size of the first frame that can be read, if there is one."""
        for frame in self:
            with contextlib.suppress(UnreadableImageError):
                return frame.size()
        return None

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such video file or folder")
        try:
            # A playlist can name network addresses; a video file has no business fetching them.
            container = av.open(
                f"file:{self.path.absolute()}",
                container_options={"protocol_whitelist": "file"},
                **_ANY_METADATA,
            )
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path}: is not a video, or was cut short before its index was written "
                f"({error.strerror})"
            ) from error
        with container:
            stream = container.streams.best("video")
            # FFmpeg would play a text file as a scrolling terminal.
            is_text = container.format.name == "tty"
            if is_text or not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{self.path}: holds no video that can be decoded")
            if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
                raise InputError(f"{self.path}: has more than the limit of {MAX_PIXELS:,} pixels")
            yield container, stream

    def _decode(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        """Every frame that can be decoded; what cannot be is noted in `damage`."""
        reached, faults = 0.0, 0
        try:
            # Sound may outlast the pictures, so every stream counts towards the length.
            for packet in container.demux():
                if packet.pts is not None:
                    end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                    reached = max(reached, end)
                if packet.stream.index != stream.index:
                    continue
                try:
                    frames = stream.decode(packet)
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


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """How long the file's header says that it is."""
    if container.format.name == "avi":  # FFmpeg shortens an AVI's duration to suit the file's size.
        return stream.frames * float(stream.time_base)
    return float(container.duration or 0) / av.time_base
