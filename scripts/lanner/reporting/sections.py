"""What each kind of model's page shows, beside its evaluation."""

import numpy as np
from numpy.typing import NDArray

from lanner.reporting import detector, tree
from lanner.reporting.pictures import Gallery, filter_outcomes, worst_mistakes
from lanner.results.detector import DetectorEvaluation
from lanner.results.evaluate_falcon import FalconEvaluation
from lanner_model.data import Dataset
from lanner_model.evaluate.truth import known_labels
from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_model.ops.downscale import downscale
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.system import SystemBuild

Sections = dict[str, object]
"""Values for a page's template, by name."""


def tree_sections(
    model: FalconModel, build: NeueBuild, images: Dataset, result: FalconEvaluation
) -> Sections:
    truth = images.labels_for(model.classes)
    study = tree.study_tree(model, build, images.batches(model.size), truth)
    return {
        "tree": study,
        "mistakes": worst_mistakes(model, images, truth, study.labels, study.scores),
        "delta_chart": tree.delta_chart(result),
    }


def filter_tree_sections(
    model: FalconModel, build: NeueBuild, images: Dataset, result: DetectorEvaluation
) -> Sections:
    shown = images.positives(result.positive)
    study = tree.study_tree(model, build, images.batches(model.size), shown.astype(np.int64))
    frames = filter_outcomes(model.size, images, [result.positive], shown[None], study.scores[None])
    return _coverage_sections(result, frames) | {"tree": study}


def detector_sections(
    model: SapphireModel,
    build: SapphireBuild,
    images: Dataset,
    result: DetectorEvaluation,
    scores: NDArray[np.float64],
) -> Sections:
    study = detector.study_detector(model, build, images)
    return _coverage_sections(result, detector.outcomes(model, images, scores)) | {
        "detector": study
    }


def system_sections(
    model: SystemModel,
    build: SystemBuild,
    images: Dataset,
    result: DetectorEvaluation,
    scores: NDArray[np.float64],
) -> Sections:
    """The tree sees only the frames that the detector keeps."""
    study = detector.study_detector(model.sapphire, build.sapphire, images)
    naming, mistakes = None, []
    if len(study.kept):
        frames = images.batches(model.size, study.kept)
        thumbnails = (downscale(batch, model.falcon.size) for batch in frames)
        truth = known_labels(images, model.falcon.classes)[study.kept]
        naming = tree.study_tree(model.falcon, build.neue, thumbnails, truth)
        kept = images.subset(study.kept)
        mistakes = worst_mistakes(model.falcon, kept, truth, naming.labels, naming.scores)
    sections = _coverage_sections(result, detector.outcomes(model.sapphire, images, scores))
    return sections | {"detector": study, "tree": naming, "mistakes": mistakes}


def _coverage_sections(result: DetectorEvaluation, outcomes: list[Gallery]) -> Sections:
    chart = detector.coverage_chart(result)
    return {"coverage_chart": chart, "outcomes": outcomes}
