"""The data and models that the timed commands name."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PIL import Image

import lanner
from bench.common import Bench
from bench.sapphire import every_object
from bench.speed import inputs

_VIDEO_SIZES = {"vga": (640, 480), "1080p": (1920, 1080)}


class Files:
    """Each is made when it is first wanted. `pairs3-7` holds the classes from 3 to 6."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._folder = bench, bench.out.absolute() / "speed"
        self._folder.mkdir(exist_ok=True)

    def __getitem__(self, name: str) -> list[Path]:
        """`=name` is where a job itself is to write `name`."""
        bench = self._bench
        match name.partition("."):
            case (stem, _, _) if stem.startswith("="):
                found = [self._folder / name[1:]]
            case ("cifar10" | "camvid" | "people", "", _):
                found = [bench.data(name)]
            case (_, _, "tflite"):
                found = [bench.shared / "models" / name]
            case ("vww", _, _):
                found = [bench.imported("vww_int8.tflite", "people")]
            case ("photo", _, _):
                found = [min(bench.data("caltech12").glob("test/*/*"))]
            case (stem, _, "png"):
                found = sorted(self._one(stem).glob("test/*/*"))
            case ("fives", _, _):
                found = [self._one(f"pairs{n}-{n + 5}.lanner") for n in (0, 5)]
            case ("tens", _, _):
                found = [self._one(f"pairs{n}-{n + 10}.lanner") for n in range(0, 100, 10)]
            case (frames, _, "tb_cocotb"):
                found = [self._cocotb_example(int(frames))]
            case _:
                found = [self._made(name)]
        return [path.absolute() for path in found]

    def _one(self, name: str) -> Path:
        return self[name][0]

    def _made(self, name: str) -> Path:
        if not (path := self._folder / name).exists():
            draft = path.with_name(f"draft-{name}")
            shutil.rmtree(draft, ignore_errors=True)
            self._maker(name)(draft)
            draft.rename(path)
        return path

    def _maker(self, name: str) -> Callable[[Path], object]:
        match name.partition("."):
            case (stem, "", _):
                bounds = map(int, (stem.removeprefix("pairs") or "100").split("-"))
                return partial(inputs.pairs, classes=range(*bounds))
            case (stem, _, "mp4"):
                kind, frames = stem.split("-")
                camvid, size = self._one("camvid"), _VIDEO_SIZES[kind]
                return partial(inputs.video, camvid=camvid, size=size, frames=int(frames))
            case (stem, _, "onnx"):
                return partial(inputs.network, data=self._one(stem))
            case ("camvid", _, _):
                return partial(lanner.save_model, every_object(self._bench, "camvid"))
        stem = name.removesuffix(".lanner")
        # Trees that are only there to be merged get one candidate.
        return partial(lanner.train_falcon, self._one(stem), budget=1 if "-" in stem else None)

    def _cocotb_example(self, frames: int) -> Path:
        """A bundle's example, with so many frames to send. All sizes share one simulator."""
        bundle, data = self._bench.record("bundle"), self._one("cifar10")
        if not bundle.exists():
            lanner.generate("neue", bundle, model="cifar10-lean", data=data)
        shutil.rmtree(folder := bundle / "example/frames")
        folder.mkdir()
        for n, image in enumerate(self._bench.open("cifar10").load((32, 32), range(frames))):
            Image.fromarray(image).save(folder / f"{n}.ppm")
        return bundle / "tb_cocotb"
