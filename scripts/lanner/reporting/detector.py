"""What a SAPPHIRE detector saw in some frames, and where their energy went."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner.reporting.charts import Chart
from lanner.reporting.pictures import Gallery, filter_outcomes
from lanner.results.detector import DetectorEvaluation
from lanner_model.cost.sapphire import Estimate, estimate
from lanner_model.data import Dataset
from lanner_model.evaluate.detection import INTERESTING, choose_frames, field_shares
from lanner_model.evaluate.truth import objects_shown, shows_any
from lanner_model.golden.sapphire import Frame, run
from lanner_model.models.sapphire import SapphireModel
from lanner_model.prices.logic import SAPPHIRE_PJ
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import SCORE

_FRAMES = 120
_BLOCK_OF = {
    "cycles": "Clock and control",
    "pixels": "Input",
    "scaled_pixels": "Interest points and T-block",
    "t1_pixels": "Interest points and T-block",
    "t2_pixels": "Interest points and T-block",
    "t3_pixels": "Interest points and T-block",
    "t4_pixels": "Interest points and T-block",
    "g_macs": "G-block",
    "pool_macs": "S-block",
    "n_elements": "N-block",
    "roots": "N-block",
    "e_macs": "E-block",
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
class DetectorStudy:
    """Of a sample of the frames."""

    cost: Estimate
    energy_uj: dict[str, float]
    """By block."""
    kept: NDArray[np.intp]
    """The data set's frames, among those of the sample, that were sent."""


def study_detector(model: SapphireModel, build: SapphireBuild, data: Dataset) -> DetectorStudy:
    shown = shows_any(data, model.positives)
    rows = choose_frames(shown, _FRAMES, seed=0)
    frames = list(_frames(model, data, rows))
    cost = estimate(model, build, frames, field_shares(shown[rows]))
    return DetectorStudy(cost, energy_by_block(cost), rows[[frame.positive for frame in frames]])


def outcomes(model: SapphireModel, data: Dataset, scores: NDArray[np.float64]) -> list[Gallery]:
    """The worst mistakes and surest successes by `scores`, [objects, frames], with their points."""
    margins = scores - model.threshold / SCORE.one
    galleries = filter_outcomes(
        model.size, data, model.positives, objects_shown(data, model.positives), margins
    )
    for gallery in galleries:
        for picture, frame in zip(
            gallery.pictures, _frames(model, data, gallery.rows), strict=True
        ):
            picture.points.extend(((frame.front.corners[:, :2] + 0.5) * model.front.scale).tolist())
    return galleries


def _frames(model: SapphireModel, data: Dataset, rows: NDArray[np.intp]) -> Iterator[Frame]:
    return data.map(lambda image: next(run(model, image[None])), model.size, rows)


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
