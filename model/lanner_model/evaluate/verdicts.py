"""What a model decides about a run of frames, and what deciding costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lanner_model.cost.runs import Spent, TreeRun
from lanner_model.cost.sapphire import estimate
from lanner_model.cost.system import filtering, labelling
from lanner_model.data import Pixels
from lanner_model.evaluate.sightings import Sighting, by_detector, by_tree, detector_of
from lanner_model.golden import system
from lanner_model.golden.sapphire import run_frame
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.models.system import SystemModel
from lanner_model.ops.downscale import downscale
from lanner_model.ops.threads import in_threads
from lanner_spec.build import Build
from lanner_spec.neue.formats import SCORE_ONE
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import SCORE
from lanner_spec.system import SystemBuild


@dataclass(frozen=True)
class Verdicts:
    """For each frame, the detector's decision and score, and a label. Costs are means."""

    sent: Sequence[bool | None]
    """None from a tree that is no filter."""
    scores: list[float]
    labels: list[int]
    """Indices into the model's classes; -1 is NOT FOUND."""
    sightings: list[Sighting]
    spent: Spent


def judge(model: Model, build: Build, images: Pixels) -> Verdicts:
    """Run the golden model and the cost model on [N, H, W, 3] frames, back to back."""
    if isinstance(model, FalconModel):
        return _judge_by_tree(model, build, images)
    detector = detector_of(model)
    frames = list(in_threads(partial(run_frame, detector), images))
    sent = np.array([frame.positive for frame in frames])
    labels = np.array([frame.label for frame in frames])
    if isinstance(model, SystemModel):
        thumbnails = downscale(images[sent], model.falcon.size)
        labels = system.answers(model, images, frames)[0]
        shares = np.full(len(thumbnails), 1 / len(images))
        ahead = filtering(model, SystemBuild.checked(build), frames, None)
        added = labelling(model, SystemBuild.checked(build), thumbnails, shares, ahead)
        spent = Spent.of_system(ahead, added)
    else:
        spent = Spent.of_detector(estimate(model, SapphireBuild.checked(build), frames))
    scores = [frame.score / SCORE.one for frame in frames]
    sightings = [by_detector(detector, frame) for frame in frames]
    return Verdicts(sent.tolist(), scores, labels.tolist(), sightings, spent)


def _judge_by_tree(model: FalconModel, build: Build, images: Pixels) -> Verdicts:
    run = TreeRun.on(model, images)
    labels = np.concatenate([walk.labels for walk in run.walks]).tolist()
    scores = np.concatenate([walk.scores for walk in run.walks]) / SCORE_ONE
    sent = [None if model.positive is None else label == 1 for label in labels]
    sightings = [by_tree(model, *each) for each in zip(labels, scores.tolist(), strict=True)]
    return Verdicts(sent, scores.tolist(), labels, sightings, run.cost(build))
