"""What each kind of model's page shows, beside its evaluation."""

import numpy as np

from lanner.reporting import detector, tree
from lanner.results.detector import DetectorEvaluation
from lanner.results.evaluate_falcon import FalconEvaluation
from lanner.results.evaluate_sapphire import SapphireEvaluation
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
    return {
        "tree": tree.study_tree(model, build, images.batches(model.size), truth),
        "delta_chart": tree.delta_chart(result),
    }


def filter_tree_sections(
    model: FalconModel, build: NeueBuild, images: Dataset, result: DetectorEvaluation
) -> Sections:
    truth = images.positives(result.positive).astype(np.int64)
    study = tree.study_tree(model, build, images.batches(model.size), truth)
    return _coverage_sections(result) | {"tree": study}


def detector_sections(
    model: SapphireModel, build: SapphireBuild, images: Dataset, result: SapphireEvaluation
) -> Sections:
    return _coverage_sections(result) | {"detector": detector.study_detector(model, build, images)}


def system_sections(
    model: SystemModel, build: SystemBuild, images: Dataset, filtering: SapphireEvaluation
) -> Sections:
    """`filtering` is the detector's own evaluation. The tree sees only the frames that it keeps."""
    study = detector.study_detector(model.sapphire, build.sapphire, images)
    naming = None
    if len(study.kept):
        frames = images.batches(model.size, study.kept)
        thumbnails = (downscale(batch, model.falcon.size) for batch in frames)
        truth = known_labels(images, model.falcon.classes)[study.kept]
        naming = tree.study_tree(model.falcon, build.neue, thumbnails, truth)
    return _coverage_sections(filtering) | {"detector": study, "tree": naming}


def _coverage_sections(result: DetectorEvaluation) -> Sections:
    return {"filtering": result, "coverage_chart": detector.coverage_chart(result)}
