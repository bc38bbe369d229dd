"""A FALCON tree as a frame filter, measured as any detector is."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lanner.api.detector_figures import Priced, Scored, detector_figures
from lanner.results.evaluate_filter_tree import FilterTreeEvaluation
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.cost.neue import PARTS, estimate
from lanner_model.cost.runs import Spent
from lanner_model.data import open_test
from lanner_model.evaluate.detection import INTERESTING, field_mean
from lanner_model.evaluate.truth import both_kinds
from lanner_model.golden import falcon as golden
from lanner_model.io.files import StrPath
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import as_model
from lanner_model.ops.threads import one_blas_thread
from lanner_model.ops.walk import Walk
from lanner_model.reference import falcon as reference
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import SCORE_ONE
from lanner_spec.progress import Progress, quiet


@one_blas_thread
def evaluate_filter_tree(
    model: StrPath | FalconModel,
    data: StrPath,
    *,
    build: BuildChoice = BuildChoice(),
    device: Device = Device(),
    progress: Progress = quiet,
) -> FilterTreeEvaluation:
    """Run the golden model of a tree that has a positive label on `data`'s test part."""
    tree = as_model(model, "falcon")
    if tree.positive is None:
        raise InputError("this tree is no filter; train or import it with --positive")
    build_name, image = kinds.fit_build(tree, build, device.camera)
    images = open_test(data, tree)
    shown = both_kinds(images, tree.positive)
    scores: list[float] = []
    fell_back: list[bool] = []
    float_labels: list[int] = []

    def walks(rows: NDArray[np.bool_]) -> Iterator[Walk]:
        for batch in images.batches(tree.size, rows):
            for walk in golden.run(tree, batch):
                scores.extend(walk.scores / SCORE_ONE)
                fell_back.extend(walk.visited[:, 1:].sum(axis=1) > 0)
                progress("Evaluating", len(scores), len(images))
                yield walk
            if tree.has_float_weights:
                float_labels.extend(reference.predict(tree, batch)[0])

    # Each kind of frame is priced on its own, so that it can weigh what it does in the field.
    hardware = NeueBuild.checked(image.build)
    costs = [estimate(tree, hardware, walks(rows)) for rows in (shown, ~shown)]
    images = images.subset(np.argsort(~shown, kind="stable"))
    shown, weights = images.positives(tree.positive), np.array([INTERESTING, 1 - INTERESTING])
    spent = Spent(*(weights @ [Spent.of_tree(cost) for cost in costs]).tolist())
    parts = {part: float(weights @ [cost.parts[part] for cost in costs]) for part in PARTS}
    scored = Scored(images, [tree.positive], np.array([scores]), threshold=0)
    figures = detector_figures(
        scored, Priced(build_name, hardware, tree.size, spent, parts), device
    )
    return FilterTreeEvaluation(
        **vars(figures),
        accuracy=float(np.mean((scored.scores[0] >= 0) == shown)),
        float_accuracy=float(np.mean(float_labels == shown)) if float_labels else None,
        macs_per_image=float(weights @ [cost.macs for cost in costs]),
        fallback_share=field_mean(np.array(fell_back), shown),
    )
