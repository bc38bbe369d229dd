"""The speed of SAPPHIRE's golden model, and its front end's errors and pixel rate."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from skimage import color, feature, transform
from sklearn.mixture import GaussianMixture

from bench.common import Bench, heading, main, row
from lanner_model.compiler.sapphire import compile_model
from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire.front import front_end
from lanner_model.models.sapphire import SapphireModel
from lanner_model.reference.sapphire import front as reference
from lanner_spec.errors import CheckError
from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb.design import core_design
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport, build_native
from lanner_tb.transport import beats_of

FRAMES, ROUNDS, RTL_FRAMES = 20, 3, 4
Frames = NDArray[np.uint8]


class Rival:
    """A pipeline of the model's size from scikit-image's parts, with only a linear classifier."""

    def __init__(self, model: SapphireModel, frames: Frames) -> None:
        self._front, self._points = model.front, model.front.most_points(model.size)
        found = [self.describe(frame) for frame in frames]
        self.points = sum(map(len, found)) / len(found)
        self._mixture = GaussianMixture(
            model.mixture.components, covariance_type="diag", random_state=0
        )
        self._mixture.fit(np.concatenate(found))
        self._weights = self._encode(found[0])

    def describe(self, frame: Frames) -> NDArray[np.float64]:
        """DAISY at each corner, with as many regions and bins as the model has."""
        front, radius = self._front, self._front.patch // 3
        grey = transform.downscale_local_mean(color.rgb2gray(frame), front.scale)
        corners = feature.peak_local_max(
            feature.corner_harris(grey, method="eps"),
            min_distance=front.tile // 4,
            exclude_border=radius,
            num_peaks=self._points,
        )
        dense = feature.daisy(
            grey,
            step=front.cell,
            radius=radius,
            rings=1,
            histograms=front.regions - 1,
            orientations=front.bins,
        )
        return dense[tuple((corners.T - radius) // front.cell)]

    def _encode(self, descriptors: NDArray[np.float64]) -> NDArray[np.float64]:
        return feature.fisher_vector(descriptors, self._mixture, improved=True)

    def score(self, frame: Frames) -> float:
        return float(self._encode(self.describe(frame)) @ self._weights)


def sample(bench: Bench) -> tuple[SapphireModel, Frames]:
    model, test = bench.detector("objects13"), bench.open("objects13")
    return model, test.load(model.size, np.linspace(0, len(test) - 1, FRAMES, dtype=int))


def speed(bench: Bench) -> None:
    model, frames = sample(bench)
    rival = Rival(model, frames)
    points = sum(len(front_end(model.front, frame).corners) for frame in frames) / len(frames)
    pipelines: dict[str, tuple[float, Callable[[Frames], object]]] = {
        "Golden front end": (points, lambda frame: front_end(model.front, frame)),
        "Golden model, whole": (points, lambda frame: golden.predict(model, frame[None])),
        "scikit-image, whole": (rival.points, rival.score),
    }
    seconds: dict[str, list[float]] = {name: [] for name in pipelines}
    for _ in range(ROUNDS):
        for name, (_, pipeline) in pipelines.items():
            start = time.process_time()
            for frame in frames:
                pipeline(frame)
            seconds[name].append((time.process_time() - start) / len(frames))
    heading("Pipeline", "Points per frame", "CPU ms per frame")
    for name, (count, _) in pipelines.items():
        row(name, f"{count:.0f}", f"{1000 * np.median(seconds[name]):.1f}")


def errors(bench: Bench) -> None:
    model, frames = sample(bench)
    each = [reference.front_errors(model.front, frame) for frame in frames]
    same = total = 0
    for frame in frames:
        ours = front_end(model.front, frame).corners
        theirs = reference.front_end(model.front, frame)[0]
        same += (ours[:, None, :2] == theirs[None, :, :2]).all(2).sum()
        total += max(len(ours), len(theirs))
    heading(*(f"`{stage}`" for stage in each[0]), "Corners on the same pixel")
    row(*(f"{max(one[stage] for one in each):.4f}" for stage in each[0]), f"{same / total:.0%}")


def pixel_rate(bench: Bench) -> None:
    model, frames = sample(bench)
    frames = frames[:: FRAMES // RTL_FRAMES]
    noise = np.random.default_rng(0).integers(0, 256, frames.shape, np.uint8)
    heading("Build", "Photographs", "Noise")
    for name in ("default", "small"):
        build = SapphireBuild.preset(name)
        row(f"`{name}`", *(stalls(model, build, images) for images in (frames, noise)))


def stalls(model: SapphireModel, build: SapphireBuild, frames: Frames) -> int:
    """The cycles in which TREADY is low, for frames with no blanking, which must all be right."""
    beats = beats_of(frames)
    with NativeTransport(build_native(core_design(build))) as pins:
        host = Host(pins, build.core)
        host.load(compile_model(model, build))
        began = pins.cycles
        # This ends with the last pixel, since the last frame's packet is not waited for.
        packets = pins.exchange(beats, len(frames) - 1, host.timeout)
        waited = pins.cycles - began - beats.size
        packets += pins.exchange(beats[:0], 1, host.timeout)
    for packet, wanted in zip(packets, golden.expected(model, frames), strict=True):
        if not np.array_equal(packet, wanted.packet):
            raise CheckError(f"the {build.core} core and its golden model differ")
    return waited


if __name__ == "__main__":
    main(speed, errors, pixel_rate)
