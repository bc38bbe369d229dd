"""What a SAPPHIRE detector saw in some frames, and where their energy went."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lanner.reporting.charts import Chart
from lanner.reporting.page import data_url
from lanner.results.detector import DetectorEvaluation
from lanner_model.cost.sapphire import Estimate, estimate
from lanner_model.data import Dataset
from lanner_model.evaluate.detection import INTERESTING, choose_frames, field_shares
from lanner_model.golden.sapphire import Frame, run
from lanner_model.models.sapphire import SapphireModel
from lanner_model.prices.logic import SAPPHIRE_PJ
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import SCORE

_FRAMES = 120
_PICTURES = 4
_PICTURE_SIDE = 320
_OUTCOMES = {
    (True, True): "Caught",
    (True, False): "Missed",
    (False, True): "Sent needlessly",
    (False, False): "Dropped rightly",
}
_BLOCK_OF = {
    "cycles": "Clock and control",
    "pixels": "Input",
    "scaled_pixels": "Interest points and T-block",
    "t1_pixels": "Interest points and T-block",
    "t2_pixels": "Interest points and T-block",
    "g_macs": "G-block",
    "pool_macs": "S-block",
    "n_elements": "N-block",
    "deviations": "Fisher vector",
    "posteriors": "Fisher vector",
    "sum_terms": "Fisher vector",
    "fisher_elements": "Fisher vector",
    "svm_macs": "SVM",
}
_MEMORIES = {"sram": "SRAM accesses", "off_chip": "Off-chip memory", "leakage": "Leakage"}
_BUSY = {
    "input": "Input",
    "ipd": "Interest points",
    "g": "G-block",
    "t": "T-block",
    "s": "S-block",
    "n": "N-block",
    "fisher": "Fisher vector",
    "svm": "SVM",
}


@dataclass(frozen=True)
class Picture:
    name: str
    url: str
    score: float
    points: list[list[float]]
    """The interest points, in the frame's pixels."""


@dataclass(frozen=True)
class DetectorStudy:
    """Of a sample of the frames."""

    cost: Estimate
    energy_uj: dict[str, float]
    """By block."""
    pictures: dict[str, list[Picture]]
    """The frames of each outcome whose scores lie furthest from the threshold."""
    kept: NDArray[np.intp]
    """The data set's frames, among those of the sample, that were sent."""


def study_detector(model: SapphireModel, build: SapphireBuild, data: Dataset) -> DetectorStudy:
    shown = data.positives(model.positive)
    rows, names = choose_frames(shown, _FRAMES, seed=0), data.names
    frames = list(data.map(lambda image: next(run(model, image[None])), model.size, rows))

    def picture(row: int, frame: Frame) -> Picture:
        image = Image.fromarray(data.load(model.size, [row])[0])
        image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
        points = (frame.front.corners[:, :2] + 0.5) * model.front.scale
        name = names[row].removeprefix(str(data.source.parent)).lstrip("/\\")
        return Picture(name, data_url(image, "jpeg"), frame.score / SCORE.one, points.tolist())

    pictures: dict[str, list[Picture]] = {title: [] for title in _OUTCOMES.values()}
    pairs = zip(rows.tolist(), frames, strict=True)
    for row, frame in sorted(pairs, key=lambda pair: -abs(pair[1].score - model.threshold)):
        alike = pictures[_OUTCOMES[bool(shown[row]), frame.positive]]
        if len(alike) < _PICTURES:
            alike.append(picture(row, frame))
    cost = estimate(model, build, frames, field_shares(shown[rows]))
    kept = rows[[frame.positive for frame in frames]]
    return DetectorStudy(cost, energy_by_block(cost), pictures, kept)


def energy_by_block(cost: Estimate) -> dict[str, float]:
    """`cost.energy_uj`: the logic of each block, then the memories and leakage of them all."""
    blocks = dict.fromkeys(_BLOCK_OF.values(), 0.0)
    for event, pj in SAPPHIRE_PJ.items():
        blocks[_BLOCK_OF[event]] += cost.events[event] * pj * 1e-6
    return blocks | {title: cost.parts[part] for part, title in _MEMORIES.items()}


def busy_by_block(counters: dict[str, float]) -> dict[str, float]:
    """SAPPHIRE's busy counters, out of all those of a core or a system."""
    plain = {name.rpartition(".")[2]: count for name, count in counters.items()}
    return {title: plain[f"{block}_busy"] for block, title in _BUSY.items()}


def coverage_chart(result: DetectorEvaluation) -> str:
    """Coverage against frames transmitted."""
    chart = Chart(width=6)
    with chart as axes:
        curve = 100 * np.array([(p.frames_transmitted, p.coverage) for p in result.curve])
        own = 100 * result.frames_transmitted, 100 * result.coverage
        axes.plot(*curve.T, "o-", markersize=4, label="Other thresholds")
        axes.plot(*own, "o", markersize=9, label="The model's threshold")
        axes.plot([0, 100 * INTERESTING], [0, 100], ":", color="grey", label="No false positives")
        axes.set(xlabel="Frames transmitted, %", ylabel="Coverage, %", ylim=(0, 104))
        axes.set_xlim(left=0)
        axes.legend(loc="lower right")
    return chart.svg
