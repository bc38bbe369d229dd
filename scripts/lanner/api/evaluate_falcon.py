"""A FALCON tree's accuracy and estimated cost on labelled images, from the golden model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lanner.results.evaluate_falcon import Baseline, CurvePoint, FalconEvaluation
from lanner.results.power import Power
from lanner.results.priced_in import PricedIn
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.cost.neue import Cost, estimate, smallest_build
from lanner_model.cost.runs import Spent
from lanner_model.data import Dataset, has_parts, open_test
from lanner_model.golden import falcon as golden
from lanner_model.io.files import StrPath
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import as_model
from lanner_model.ops.threads import one_blas_thread
from lanner_model.ops.walk import Walk, divergence_test
from lanner_model.reference import falcon as reference
from lanner_model.train.data import TrainingData
from lanner_model.train.falcon.split import MIN_IMAGES
from lanner_model.train.falcon.thresholds import check_no_threshold
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import MAX_MARGIN, SCORE_ONE
from lanner_spec.progress import Progress, quiet

_CURVE_SHARES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)
_KEPT_BYTES = 1 << 30


@dataclass(frozen=True)
class _Run:
    cost: Cost
    labels: np.ndarray
    visited: np.ndarray
    leads: np.ndarray


class _Test:
    """The test images, decoded once unless they are too many to keep."""

    def __init__(self, dataset: Dataset, model: FalconModel) -> None:
        self.truth = dataset.labels_for(model.classes)
        self._dataset, self._size = dataset, model.size
        small = len(dataset) * model.size[0] * model.size[1] * 3 <= _KEPT_BYTES
        self._kept = list(dataset.batches(model.size)) if small else None

    def batches(self) -> Iterator[np.ndarray]:
        return iter(self._kept or self._dataset.batches(self._size))

    def accuracy(self, labels: np.ndarray) -> float:
        return float(np.mean(labels == self.truth))

    def run(self, model: FalconModel, build: NeueBuild, **switches: bool) -> _Run:
        seen = []

        def walks() -> Iterator[Walk]:
            for walk in (each for batch in self.batches() for each in golden.run(model, batch)):
                seen.append((walk.labels, walk.visited, walk.leads))
                yield walk

        cost = estimate(model, build, walks(), **switches)
        return _Run(cost, *map(np.concatenate, zip(*seen, strict=True)))


@one_blas_thread
def evaluate_falcon(
    model: StrPath | FalconModel,
    data: StrPath,
    *,
    baselines: bool = False,
    build: BuildChoice = BuildChoice(),
    delta: float | None = None,
    divergence: str | None = None,
    device: Device | None = None,
    progress: Progress = quiet,
) -> FalconEvaluation:
    """Evaluate on the test part of `data`. Labels are matched to the model's classes by name.

    `delta` and `divergence` override the model's, as the core's registers do. `baselines` trains
    flat networks on the training part; every model, the tree too, is then charged for the least
    SRAM that holds it. A `device` asks for the average power at its frame rate.
    """
    tree = as_model(model, "falcon")
    if delta is not None:
        if not 0 <= delta <= MAX_MARGIN // SCORE_ONE:
            raise InputError(f"--delta must be from 0 to {MAX_MARGIN // SCORE_ONE}, not {delta}")
        tree = replace(tree, delta=round(delta * SCORE_ONE))
    if divergence is not None:
        tree = replace(tree, divergence=divergence_test(divergence))
    if delta is not None or divergence is not None:
        notes = {key: value for key, value in tree.notes.items() if key != "validation_accuracy"}
        tree = replace(tree, notes=notes)
    dataset = open_test(data, tree)
    if baselines:
        check_no_threshold(tree, "--baselines")
    if baselines and not has_parts(data):
        raise InputError(f"{data}: baselines need a training part; make train/ and test/ folders")
    like = NeueBuild.checked(build.resolve(NeueBuild.core))
    if not baselines:
        name, image = kinds.fit_build(tree, build, device.camera if device else None)
        hardware = NeueBuild.checked(image.build)
    elif device and device.camera:
        raise InputError("--baselines compares energy per image; leave out --camera")
    else:
        hardware = smallest_build(tree, like)
        name = build.describe(hardware)

    progress("Evaluating", 0, 4)
    test = _Test(dataset, tree)
    progress("Evaluating", 1, 4)
    run = test.run(tree, hardware)
    load = kinds.core_load(hardware, tree.size, Spent.of_tree(run.cost), device or Device())
    if device:
        load.check_rate(device.fps)
    power = Power.of(load, device) if device else None
    progress("Evaluating", 2, 4)
    curve = _curve(test, tree, hardware, run)
    progress("Evaluating", 3, 4)
    float_accuracy = None
    if tree.has_float_weights:
        labels = [reference.predict(tree, batch)[0] for batch in test.batches()]
        float_accuracy = test.accuracy(np.concatenate(labels))
    progress("Evaluating", 4, 4)
    right, shares = run.labels == test.truth, run.visited.mean(axis=0).tolist()
    result = FalconEvaluation(
        images=len(dataset),
        training_copies=dataset.copies,
        on_training_set=dataset.is_training_set,
        accuracy=test.accuracy(run.labels),
        float_accuracy=float_accuracy,
        macs_per_image=run.cost.macs,
        cycles_per_image=run.cost.cycles,
        latency_cycles=run.cost.latency,
        energy_uj=run.cost.energy_uj,
        energy_parts_uj=run.cost.parts,
        priced_in=PricedIn.of(hardware),
        idle_power_uw=load.idle_power_uw,
        average_power_uw=power.average_uw if power else None,
        power=power,
        fallback_share=0.0 if tree.fallback is None else shares[tree.fallback],
        not_found_share=float(np.mean(run.labels < 0)),
        build=name,
        delta=tree.delta / SCORE_ONE,
        divergence=tree.divergence.name.lower(),
        class_accuracy={
            tree.classes[label]: float(right[test.truth == label].mean())
            for label in np.unique(test.truth)
        },
        node_shares={node.name: shares[n] for n, group in enumerate(tree.groups) for node in group},
        curve=curve,
    )
    if not baselines:
        return result
    return _with_baselines(result, tree, data, test, like, progress)


def _curve(test: _Test, tree: FalconModel, build: NeueBuild, run: _Run) -> list[CurvePoint]:
    """An image either diverges or does not, so two runs give every point."""
    never = run if tree.delta == 0 else test.run(replace(tree, delta=0), build)
    always = test.run(replace(tree, delta=MAX_MARGIN), build)
    deltas = np.quantile(run.leads, _CURVE_SHARES, method="lower") + 1
    points = []
    for delta in sorted({0, tree.delta, *np.minimum(deltas, MAX_MARGIN).tolist()}):
        diverged = run.leads < delta
        accuracy = test.accuracy(np.where(diverged, always.labels, never.labels))
        energy = np.where(diverged, always.cost.each_energy_uj, never.cost.each_energy_uj).mean()
        points.append(
            CurvePoint(delta / SCORE_ONE, float(diverged.mean()), accuracy, float(energy))
        )
    return points


def _with_baselines(
    result: FalconEvaluation,
    tree: FalconModel,
    data: StrPath,
    test: _Test,
    like: NeueBuild,
    progress: Progress,
) -> FalconEvaluation:
    # Only baselines need the trainer, whose scikit-learn is slow to import.
    from lanner_model.train.falcon.baselines import Baselines, Choice
    from lanner_model.train.falcon.trainer import Trainer

    parts = TrainingData.open(data).shrunk_for(tree)
    parts.check_holds(tree.classes, MIN_IMAGES, "the tree's classes")
    ladders = Baselines(Trainer.like(tree, *parts.load(tree.size, tree.classes)), progress)
    raw, same = ladders.raw(), ladders.same_inputs(tree)
    progress("Evaluating the baselines", 0, 0)

    def report(choice: Choice) -> Baseline:
        runs = [test.run(model, smallest_build(model, like)) for model in choice.models]
        energy = float(np.mean([run.cost.energy_uj for run in runs]))
        return Baseline(
            accuracy=float(np.mean([test.accuracy(run.labels) for run in runs])),
            energy_uj=energy,
            energy_ratio=energy / result.energy_uj,
            macs_per_image=float(np.mean([run.cost.macs for run in runs])),
            reached=choice.reached,
            seeds=len(runs),
            chosen=choice.rung,
            ladder=choice.ladder,
        )

    def plain(model: FalconModel, zero_skipping: bool = False) -> float:
        build = smallest_build(model, like)
        return test.run(model, build, zero_skipping=zero_skipping, t_buffer=False).cost.energy_uj

    saved = None
    if raw:
        steps = [plain(raw.models[0]), plain(same.models[0]), plain(tree), plain(tree, True)]
        causes = ("features", "selective_activation", "zero_gating", "t_buffer_reuse")
        saved = dict(zip(causes, (-np.diff([*steps, result.energy_uj])).tolist(), strict=True))
    found = {"raw": report(raw) if raw else None, "same_inputs": report(same)}
    return replace(result, baselines=found, energy_saved_uj=saved)
