"""The recipes for a tree, and their options."""

import importlib.util
from dataclasses import dataclass

from lanner_model.models.falcon import FalconModel
from lanner_model.ops.walk import divergence_test
from lanner_model.train.data import Examples
from lanner_model.train.falcon import efficient, paper
from lanner_model.train.falcon.conv import train_conv
from lanner_model.train.falcon.trainer import MAX_EPOCHS, Trainer
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import Divergence
from lanner_spec.progress import Progress

RECIPES = ("efficient", "paper", "conv")


def default_for_filter() -> str:
    """`conv` sends far fewer frames, but needs PyTorch."""
    return "conv" if importlib.util.find_spec("torch") else "efficient"


@dataclass(frozen=True, kw_only=True)
class Options:
    """A recipe with the options of `lanner train falcon`, which are checked when it is made."""

    recipe: str
    accuracy: float | None
    seed: int
    epochs: int | None
    budget: int | None
    feature_threshold: float | None
    divergence: str | None
    fallback: bool
    progress: Progress

    def __post_init__(self) -> None:
        if self.recipe not in RECIPES:
            raise InputError(f"there is no recipe {self.recipe!r}; choose {', '.join(RECIPES)}")
        for name, given, owner in (
            ("budget", self.budget is not None, "efficient"),
            ("feature-threshold", self.feature_threshold is not None, "paper"),
            ("divergence", self.divergence is not None, "paper"),
            ("no-fallback", not self.fallback, "paper"),
        ):
            if given and self.recipe != owner:
                raise InputError(f"--{name} belongs to --recipe {owner}")
        for name, value, low, high in (
            ("accuracy", self.accuracy, 0, 1),
            ("feature-threshold", self.feature_threshold, 0, 1),
            ("seed", self.seed, 0, 2**31 - 1),
            ("epochs", self.epochs, 1, MAX_EPOCHS),
            ("budget", self.budget, 1, len(efficient.CANDIDATES)),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"--{name} must be from {low} to {high}, not {value}")
        _ = self.test

    @property
    def test(self) -> Divergence:
        return divergence_test(self.divergence or "margin")

    def train(self, examples: Examples, classes: tuple[str, ...]) -> FalconModel:
        (images, labels, held_out), progress = examples, self.progress
        if self.recipe == "conv":
            return train_conv(
                images,
                labels,
                classes,
                accuracy=self.accuracy,
                epochs=self.epochs,
                seed=self.seed,
                held_out=held_out,
                progress=progress,
            )
        progress("Trying mirror images", 0, 0)
        trainer = Trainer(images, labels, classes, self.seed, epochs=self.epochs, held_out=held_out)
        if self.recipe == "efficient":
            return efficient.train(trainer, self.accuracy, self.budget, progress)
        threshold = paper.THRESHOLD if self.feature_threshold is None else self.feature_threshold
        return paper.train(trainer, self.accuracy, threshold, self.fallback, self.test, progress)
