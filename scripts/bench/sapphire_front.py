"""The speed of SAPPHIRE's golden model, and its front end's errors and pixel rate."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from skimage import color, feature, transform
from sklearn.mixture import GaussianMixture

from bench.common import Bench, heading, main, row
from lanner_hw.sapphire.front.ports import EVENTS
from lanner_model.cost.sapphire import safe_pace
from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire.front import front_end
from lanner_model.models.sapphire import SapphireModel
from lanner_model.reference.sapphire import front as reference
from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb.check import check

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
    heading("Stage", "Largest error, share of full scale")
    for stage in each[0]:
        row(stage, f"{max(one[stage] for one in each):.4f}")
    same = total = 0
    for frame in frames:
        ours = front_end(model.front, frame).corners
        theirs = reference.front_end(model.front, frame)[0]
        same += (ours[:, None, :2] == theirs[None, :, :2]).all(2).sum()
        total += max(len(ours), len(theirs))
    print(f"\nCorners on the same pixel as the float front end's: {same / total:.3f}")


def pixel_rate(bench: Bench) -> None:
    model, frames = sample(bench)
    frames = frames[:: FRAMES // RTL_FRAMES]
    noise = np.random.default_rng(0).integers(0, 256, frames.shape, np.uint8)
    build = SapphireBuild.preset()
    photographs, hardest = (check(model, build, images) for images in (frames, noise))
    heading("Per frame, from the RTL's counters", "Photographs", "Noise")
    for name in EVENTS.members:
        counts = (one.counters[f"sapphire.{name}"] / one.images for one in (photographs, hardest))
        row(f"`{name}`", *(f"{count:,.0f}" for count in counts))
    row("Mismatches", photographs.mismatches, hardest.mismatches)
    print(f"\nFewest cycles per pixel with no stall on any frame: {safe_pace(model, build):g}")


if __name__ == "__main__":
    main(speed, errors, pixel_rate)
