"""Trains, quantises and validates dense nodes. Recipes and baselines all go through it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from lanner_model.evaluate.recall import Labels, balanced_accuracy, image_weights
from lanner_model.golden.falcon import run_layer
from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import INPUT_SCALE, FloatLayer, Layer
from lanner_model.models.node import Route
from lanner_model.train.falcon.loss import Floats, Loss
from lanner_model.train.falcon.network import Dense, Schedule, fit
from lanner_model.train.falcon.nodes import named
from lanner_model.train.falcon.notes import validation_notes
from lanner_model.train.falcon.quantise import Quantiser
from lanner_model.train.falcon.split import folds
from lanner_model.train.falcon.views import Views
from lanner_spec.neue.features import Feature
from lanner_spec.neue.formats import SCORE_ONE, Activation

MAX_EPOCHS = 10_000
CALIBRATION_IMAGES = 512
_SCORED_AT_ONCE = 1024
_BRIEF_DIVISOR = 4
_FLIP_LOSS = 0.02
"""Flips are left out if they cost a trial network more validation accuracy than this."""
_blas = cache(ThreadpoolController)


@dataclass(frozen=True)
class Plan:
    """A dense node's shape."""

    inputs: tuple[str, ...]
    hidden: tuple[int, ...]
    sigmoid: bool = False


@dataclass(frozen=True, eq=False)
class Task:
    """What a node learns."""

    targets: NDArray[np.int64]
    """Each image's output, or -1 to leave the image out."""
    outputs: int
    rivals: tuple[str, ...] = ()
    """Logits of frozen siblings to compete with. `targets` counts them before its own outputs."""

    @staticmethod
    def among(classes: Sequence[int], labels: np.ndarray) -> "Task":
        """Tell these classes apart, in this order, and leave out the images of all others."""
        places = np.full(max(labels.max(), *classes) + 1, -1)
        places[list(classes)] = np.arange(len(classes))
        return Task(places[labels], len(classes))


@dataclass(frozen=True, eq=False)
class Candidate:
    plan: Plan
    task: Task
    layers: tuple[Layer, ...]
    """As trained on the first fold."""
    scores: NDArray[np.int16]
    """The integer scores of the trainer's `held` images, each from the fold that left it out."""


class Trainer:
    def __init__(
        self,
        images: np.ndarray,
        labels: np.ndarray,
        classes: Sequence[str],
        seed: int,
        flips: bool | None = None,
        epochs: int | None = None,
        held_out: int = 0,
    ) -> None:
        """With `flips` unset, a trial decides: mirror images may belong to another class.

        The last `held_out` images, if any, are the validation set, and nothing learns from them.
        """
        self.images, self.labels, self.classes, self.seed = images, labels, tuple(classes), seed
        self.size = images.shape[2], images.shape[1]
        self.held_out, self.folds = held_out, folds(labels, seed, held_out)
        self.held = np.concatenate([held for _, held in self.folds])
        self.truth = labels[self.held]
        self.truth_weights = image_weights(self.truth)
        self.schedule = Schedule.for_images(len(labels) - held_out)
        self.schedule = replace(self.schedule, epochs=epochs or self.schedule.epochs)
        self.every_class = Task(labels, len(classes))
        self.flips = self._flips_are_harmless() if flips is None else flips
        self.views = Views(images, seed, self.flips)

    @staticmethod
    def like(
        model: FalconModel, images: np.ndarray, labels: np.ndarray, held_out: int = 0
    ) -> "Trainer":
        """With the seed, flips and epochs that the model's dense nodes were trained with."""
        seed, flips, epochs = (model.notes.get(key) for key in ("seed", "flips", "epochs"))
        seed = seed if isinstance(seed, int) and seed >= 0 else 0
        if isinstance(flips, bool) and isinstance(epochs, int) and 0 < epochs <= MAX_EPOCHS:
            return Trainer(images, labels, model.classes, seed, flips, epochs, held_out)
        return Trainer(images, labels, model.classes, seed, held_out=held_out)

    def reseeded(self, seed: int) -> "Trainer":
        epochs = self.schedule.epochs
        return Trainer(
            self.images, self.labels, self.classes, seed, self.flips, epochs, self.held_out
        )

    def candidate(self, plan: Plan, task: Task | None = None, brief: bool = False) -> Candidate:
        """Train on every fold. A `brief` run has a quarter of the epochs, and only ranks inputs."""
        task = task or self.every_class
        trained = [self.train(plan, task, rows, brief) for rows, _ in self.folds]
        pairs = zip(trained, self.folds, strict=True)
        scores = [self.scores(layers, held) for layers, (_, held) in pairs]
        return Candidate(plan, task, trained[0], np.concatenate(scores))

    def accuracy(self, candidate: Candidate) -> float:
        """The balanced validation accuracy of a network over all the classes."""
        return balanced_accuracy(candidate.scores.argmax(axis=1), self.truth)

    def sample(self, count: int) -> np.ndarray:
        """About `count` validation images, evenly spread."""
        return self.images[self.held[:: max(len(self.held) // count, 1)]]

    def finish(self, candidate: Candidate) -> Candidate:
        """After cross-validation, train again on all the images."""
        if len(self.folds) == 1:
            return candidate
        everything = np.arange(len(self.labels))
        return replace(candidate, layers=self.train(candidate.plan, candidate.task, everything))

    def train(
        self, plan: Plan, task: Task, rows: np.ndarray, brief: bool = False
    ) -> tuple[Layer, ...]:
        """Integer layers, named as `named` expects. The same arguments give the same weights."""
        targets = task.targets
        if (targets[rows] < 0).all():  # This fold has nothing for the node, so any answer will do.
            targets = np.zeros_like(targets)
        rows = rows[targets[rows] >= 0]
        rng = np.random.default_rng([self.seed, zlib.crc32(repr(plan).encode()), len(rows)])
        sources, rivals = self.views.get(plan.inputs), self.views.get(task.rivals)

        def draw(batch: np.ndarray) -> tuple[np.ndarray, Floats | None]:
            view = rng.integers(self.views.count, size=len(batch))
            inputs, frozen = (
                [tensor[view, batch].reshape(len(batch), -1) for tensor in tensors]
                for tensors in (sources, rivals)
            )
            return np.hstack(inputs), np.hstack(frozen) / np.float32(SCORE_ONE) if frozen else None

        schedule = self.schedule
        if brief:
            schedule = replace(schedule, epochs=max(schedule.epochs // _BRIEF_DIVISOR, 1))
        widths = (*plan.hidden, task.outputs)
        outputs = task.outputs + sum(rival.shape[-1] for rival in rivals)
        # Only a softmax makes a node compete with its rivals, whatever its own scores are.
        loss = Loss.balanced(plan.sigmoid and not rivals, self.labels, targets, outputs, rows)
        # One thread sums in one order on any core count, and these products are too small for more.
        with _blas().limit(limits=1):
            fitted = fit(draw, rows, loss, widths, plan.sigmoid, schedule, rng)
        return self._quantise(plan, fitted, rng.permutation(rows)[:CALIBRATION_IMAGES])

    def _quantise(self, plan: Plan, fitted: list[Dense], sample: np.ndarray) -> tuple[Layer, ...]:
        """`fitted` reads its inputs as whole numbers. The images `sample` calibrate it."""
        sources = self.views.get(plan.inputs)
        scales = {n: self.views.layers[n].scale for n in plan.inputs if n in self.views.layers}
        units = [scales.get(name, INPUT_SCALE) for name in plan.inputs]
        unit = np.repeat(units, [source[0, 0].size for source in sources])
        fitted[0] = (fitted[0][0] / unit[:, None], fitted[0][1])
        layers: list[FloatLayer] = []
        for number, (weights, bias) in enumerate(fitted, 1):
            linear = Activation.IDENTITY if number == len(fitted) else Activation.RELU
            layer = FloatLayer(
                name=f"?{number}",
                inputs=(layers[-1].name,) if layers else plan.inputs,
                weights=weights,
                bias=bias,
                activation=Activation.SIGMOID if plan.sigmoid else linear,
            )
            layers.append(layer)
        known = self.views.originals(plan.inputs, sample)
        return Quantiser(self.images[sample], known, scales).node(layers)

    def scores(self, layers: Sequence[Layer], rows: np.ndarray) -> NDArray[np.int16]:
        found = np.empty((len(rows), layers[-1].outputs), np.int16)
        for start in range(0, len(rows), _SCORED_AT_ONCE):
            tensors = self.views.originals(layers[0].inputs, rows[start : start + _SCORED_AT_ONCE])
            for layer in layers:
                tensors[layer.name] = run_layer(layer, tensors, layer is layers[-1])
            found[start : start + _SCORED_AT_ONCE] = tensors[layers[-1].name][:, 0, 0]
        return found

    def flat(self, layers: Sequence[Layer]) -> FalconModel:
        """A network over all the classes, as a tree of one node."""
        node = named("flat", layers, [Route(n) for n in range(len(self.classes))])
        return FalconModel(size=self.size, classes=self.classes, groups=((node,),))

    def notes(self, recipe: str, answers: Labels) -> dict[str, object]:
        """For a model that gives these `answers` to the `held` images."""
        epochs = self.schedule.epochs
        made = {"recipe": recipe, "seed": self.seed, "flips": self.flips, "epochs": epochs}
        return made | validation_notes(answers, self.truth, len(self.classes))

    def _flips_are_harmless(self) -> bool:
        plan = Plan((Feature("pooled", 8).name, Feature("gabor", odd=True).name), (32,))
        reached = []
        for flips in (False, True):
            self.views = Views(self.images, self.seed, flips, count=1 + flips)
            reached.append(self.accuracy(self.candidate(plan, brief=True)))
        return reached[1] >= reached[0] - _FLIP_LOSS
