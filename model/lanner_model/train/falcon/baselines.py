"""The flat networks that a tree is measured against, chosen from fixed ladders on validation data.

`raw` is a dense network on pixels: the cheapest within one point of the most accurate that fits
the paper's 1500 KB. `same_inputs` is the cheapest flat network, of the tree's layer kinds and on a
subset of its inputs, that reaches the tree's validation accuracy.
"""

import contextlib
import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lanner_model.evaluate.recall import balanced_accuracy
from lanner_model.golden.falcon import predict
from lanner_model.models.falcon import PIXELS, FalconModel, input_tensors
from lanner_model.models.file import load_model, save_model
from lanner_model.models.layer import Layer
from lanner_model.train.falcon.nodes import without_floats
from lanner_model.train.falcon.price import energy_uj
from lanner_model.train.falcon.trainer import Plan, Trainer
from lanner_spec.errors import InputError
from lanner_spec.folders import cache_folder
from lanner_spec.neue.formats import MAX_FAN_IN
from lanner_spec.progress import Progress, quiet

RAW_WIDTHS = (0, 16, 32, 64, 128, 256, 448)
WIDTHS = (0, 16, 32, 48, 64, 96, 128, 160, 192, 256, 320, 384, 512)
"""Hidden ReLU units; 0 is a linear classifier."""
_WEIGHT_BYTES = 1_460_000
_SEEDS = 3
_PROBE_WIDTH = 32
_PRICED_IMAGES = 128
_RAW_TOLERANCE = 0.01
_FIRST_WIDTH = 64
_MOST_MISSES = 3
"""The search ends after this many subsets of the inputs in a row bring no gain."""
_SOURCES = ("loss", "network", "quantise", "split", "trainer", "views")


@dataclass(frozen=True)
class Rung:
    inputs: tuple[str, ...]
    widths: tuple[int, ...]
    """Of the hidden layers."""
    validation_accuracy: float
    energy_uj: float
    """An estimate on validation images."""


@dataclass(frozen=True)
class Choice:
    ladder: list[Rung]
    """Every network that was trained."""
    rung: Rung
    models: list[FalconModel]
    """The chosen rung; on small data sets, from three seeds."""
    reached: bool = True
    """If no rung is accurate enough, the most accurate one stands in."""


class Baselines:
    """Trains rungs as `trainer` would train the tree's nodes, and caches them."""

    def __init__(self, trainer: Trainer, progress: Progress = quiet) -> None:
        self.trainer, self.progress = trainer, progress
        self._sample = trainer.sample(_PRICED_IMAGES)
        digest = hashlib.sha256(np.ascontiguousarray(trainer.images).data)
        digest.update(trainer.labels.tobytes() + trainer.held.tobytes())
        digest.update(
            repr((trainer.size, trainer.classes, trainer.flips, trainer.schedule)).encode()
        )
        for name in _SOURCES:  # Other training code makes other baselines.
            digest.update(Path(__file__).with_name(f"{name}.py").read_bytes())
        self._key = digest.hexdigest()

    def raw(self) -> Choice | None:
        """None if the images have more values than a layer can read."""
        ladder = [self._rung((PIXELS,), w) for w in RAW_WIDTHS if self._fits((PIXELS,), w)]
        if not ladder:
            return None
        return self._choose(
            ladder, max(rung.validation_accuracy for rung in ladder) - _RAW_TOLERANCE
        )

    def same_inputs(self, tree: FalconModel) -> Choice:
        accuracy = tree.notes.get("validation_accuracy")
        if not isinstance(accuracy, float):
            labels = predict(tree, self.trainer.images[self.trainer.held])[0]
            accuracy = balanced_accuracy(labels, self.trainer.truth)
        if not all(layer.dense for layer in tree.layers):
            return self._convolutional(tree, accuracy)
        made = {layer.name for layer in tree.layers}

        def inputs(layers: tuple[Layer, ...]) -> tuple[str, ...]:
            return tuple(sorted({name for layer in layers for name in layer.reads} - made))

        ladder: list[Rung] = []
        for node in tree.nodes[0], tree.nodes[-1]:
            self._climb(ladder, inputs(node.layers), accuracy)
        misses = 0
        for subset in self._subsets(inputs(tree.layers)):
            self._climb(ladder, subset, accuracy)
            best = _cheapest(ladder, accuracy)
            misses = 0 if best and best.inputs == subset else misses + 1
            if misses == _MOST_MISSES:
                break
        return self._choose(
            sorted(ladder, key=lambda r: (-len(r.inputs), r.inputs, r.widths)), accuracy
        )

    def _climb(self, ladder: list[Rung], inputs: tuple[str, ...], accuracy: float) -> None:
        """From the best width so far: down while rungs are accurate, else up while cheap."""
        widths = [width for width in WIDTHS if inputs and self._fits(inputs, width)]
        best = _cheapest(ladder, accuracy)
        start = sum(best.widths) if best else _FIRST_WIDTH
        place, direction = sum(width <= start for width in widths) - 1, 0
        while 0 <= place < len(widths):
            rung = self._rung(inputs, widths[place])
            if rung not in ladder:
                ladder.append(rung)
            wanted = -1 if rung.validation_accuracy >= accuracy else 1
            if wanted == -direction or (wanted > 0 and best and rung.energy_uj >= best.energy_uj):
                return
            place, direction = place + wanted, wanted

    def _subsets(self, inputs: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        """All the inputs, then ever fewer: first go those that a small network misses least."""
        while inputs:
            yield inputs
            rests = {name: tuple(n for n in inputs if n != name) for name in inputs}
            without = {name: self._probe(rest) for name, rest in rests.items()}
            dropped = sorted(inputs, key=lambda name: -without[name])[: 1 + len(inputs) // 8 * 2]
            inputs = tuple(name for name in inputs if name not in dropped)

    def _probe(self, inputs: tuple[str, ...]) -> float:
        if not inputs or not self._fits(inputs, _PROBE_WIDTH):
            return -math.inf
        model = self._model(self.trainer, Plan(inputs, (_PROBE_WIDTH,)), "probe")
        return float(model.notes["validation_accuracy"])

    def _convolutional(self, tree: FalconModel, accuracy: float) -> Choice:
        from lanner_model.train.falcon.conv import flat_ladder

        trainer, epochs = self.trainer, tree.notes.get("epochs")
        ladder = []
        for model in flat_ladder(
            trainer.images,
            trainer.labels,
            trainer.classes,
            epochs=epochs if isinstance(epochs, int) else None,
            seed=trainer.seed,
            held_out=trainer.held_out,
            progress=self.progress,
        ):
            ladder.append((self._measure(model), model))
            if model.notes["validation_accuracy"] >= accuracy:
                return Choice([rung for rung, _ in ladder], ladder[-1][0], [model])
        rung, model = max(ladder, key=lambda pair: pair[0].validation_accuracy)
        return Choice([rung for rung, _ in ladder], rung, [model], reached=False)

    def _choose(self, ladder: list[Rung], accuracy: float) -> Choice:
        cheapest = _cheapest(ladder, accuracy)
        rung = cheapest or max(ladder, key=lambda rung: rung.validation_accuracy)
        plan, trainer = Plan(rung.inputs, rung.widths), self.trainer
        if len(trainer.folds) == 1:
            return Choice(ladder, rung, [self._model(trainer, plan, "rung")], bool(cheapest))
        trainers = [trainer, *(trainer.reseeded(trainer.seed + n) for n in range(1, _SEEDS))]
        return Choice(
            ladder, rung, [self._model(t, plan, "final") for t in trainers], bool(cheapest)
        )

    def _fits(self, inputs: tuple[str, ...], width: int) -> bool:
        tensors = input_tensors(self.trainer.size, tuple(n for n in inputs if n != PIXELS))
        fan_in = sum(tensors[name].size for name in inputs)
        outputs = math.ceil(len(self.trainer.classes) / 16) * 16
        weights = (fan_in + outputs) * width if width else fan_in * outputs
        return fan_in <= MAX_FAN_IN and weights <= _WEIGHT_BYTES

    def _rung(self, inputs: tuple[str, ...], width: int) -> Rung:
        plan = Plan(inputs, (width,) if width else ())
        return self._measure(self._model(self.trainer, plan, "rung"))

    def _measure(self, model: FalconModel) -> Rung:
        widths = tuple(layer.outputs for layer in model.layers[:-1])
        accuracy = float(model.notes["validation_accuracy"])
        return Rung(model.layers[0].inputs, widths, accuracy, energy_uj(model, self._sample))

    def _model(self, trainer: Trainer, plan: Plan, purpose: str) -> FalconModel:
        name = hashlib.sha256(repr((self._key, trainer.seed, plan, purpose)).encode()).hexdigest()
        path = cache_folder("baselines") / f"{name[:32]}.lanner"
        with contextlib.suppress(InputError):  # Not there yet, or damaged.
            return load_model(path, "falcon")
        what = "pixels" if plan.inputs == (PIXELS,) else f"{len(plan.inputs)} inputs"
        self.progress(f"Training a baseline on {what}, {sum(plan.hidden)} hidden", 0, 0)
        if purpose == "final":
            rows = np.arange(len(trainer.labels))
            model = trainer.flat(trainer.train(plan, trainer.every_class, rows))
        else:
            candidate = trainer.candidate(plan, brief=purpose == "probe")
            notes = trainer.notes("baseline", candidate.scores.argmax(axis=1))
            model = replace(trainer.flat(candidate.layers), notes=notes)
        model = without_floats(model)
        save_model(model, path)
        return model


def _cheapest(ladder: list[Rung], accuracy: float) -> Rung | None:
    enough = [rung for rung in ladder if rung.validation_accuracy >= accuracy]
    return min(enough, key=lambda rung: rung.energy_uj, default=None)
