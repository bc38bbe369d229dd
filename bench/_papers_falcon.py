"""FALCON's Figs. 8, 9 and 11 to 13. Every model is charged for the least SRAM that holds it."""

import functools
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from _papers import Places, bars, plot, row

from lanner.api.evaluate_falcon import evaluate_falcon
from lanner_model.cost.neue import estimate, smallest_build
from lanner_model.data import open_data
from lanner_model.golden.falcon import run
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model
from lanner_model.train.falcon.baselines import Baselines
from lanner_model.train.falcon.extend import extend
from lanner_model.train.falcon.trainer import Plan, Trainer
from lanner_spec.config import BuildChoice
from lanner_spec.neue.features import Feature
from lanner_spec.progress import quiet

TREES = [("cifar10", "paper"), ("cifar10", "efficient")]
TITLES = [f"{task}\n{recipe}" for task, recipe in TREES]
PRICED = 1000
"""Test images for the split of the savings, which takes three more estimates."""


def tree(places: Places, task: str, recipe: str) -> FalconModel:
    return load_model(places.model(f"{task}-{recipe}"), "falcon")


def measured(places: Places, task: str, model: FalconModel) -> dict[str, Any]:
    """Accuracy, MACs and energy; `steps` is the energy as zero gating and the T-Buffer come in."""

    def measure() -> dict[str, Any]:
        data, build = open_data(places.data(task), "test"), smallest_build(model)
        images, answers = data.load(model.size), []

        def walks() -> Any:
            for walk in run(model, images):
                answers.append(walk.labels)
                yield walk

        cost, sample = estimate(model, build, walks()), list(run(model, images[:PRICED]))
        steps = [
            estimate(model, build, sample, zero_skipping=gating, t_buffer=reuse).energy_uj
            for gating, reuse in ((False, False), (True, False), (True, True))
        ]
        accuracy = np.mean(np.concatenate(answers) == data.labels_for(model.classes))
        return {"accuracy": accuracy, "macs": cost.macs, "uj": cost.energy_uj, "steps": steps}

    return dict(places.kept(task, measure, model))


@functools.cache
def raw(places: Places, task: str) -> dict[str, Any]:
    """The baseline that `lanner evaluate --baselines` takes, as a mean over its seeds."""
    like = tree(places, task, "efficient")

    def measure() -> dict[str, Any]:
        data = open_data(places.data(task), "train")
        trainer = Trainer.like(like, data.load(like.size), data.labels_for(like.classes))
        choice = Baselines(trainer, quiet).raw()
        assert choice
        runs = [measured(places, task, model) for model in choice.models]
        return {key: np.mean([each[key] for each in runs], axis=0).tolist() for key in runs[0]}

    return dict(places.kept(f"{task}-raw", measure, like))


def without_divergence(model: FalconModel) -> FalconModel:
    assert model.fallback == len(model.groups) - 1
    return replace(model, groups=model.groups[:-1], fallback=None, delta=0)


def savings(places: Places) -> None:
    """Figs. 8 and 9."""
    series: dict[str, dict[str, list[float]]] = {}
    causes = []
    row("Task", "Recipe", "Divergence", "MACs, gain", "Energy, gain", "Accuracy, points")
    for task, recipe in TREES:
        model, base = tree(places, task, recipe), raw(places, task)
        for title, each in ("with", model), ("without", without_divergence(model)):
            own = measured(places, task, each)
            gains = {"macs": base["macs"] / own["macs"], "uj": base["uj"] / own["uj"]}
            for key, value in (gains | {"accuracy": own["accuracy"] / base["accuracy"]}).items():
                series.setdefault(key, {}).setdefault(f"{title} divergence", []).append(value)
            points = 100 * (own["accuracy"] - base["accuracy"])
            row(task, recipe, title, *(f"{gain:.1f}×" for gain in gains.values()), f"{points:+.1f}")
        steps = -np.diff([base["steps"][0], *measured(places, task, model)["steps"]])
        causes.append(100 * steps / steps.sum())
    print("Savings by tree and features, zero gating, T-Buffer, %:", np.round(causes, 1).tolist())
    with plot("falcon-8", 3) as panels:
        for axes, key, title in zip(panels, ("macs", "uj"), ("MACs", "Energy"), strict=False):
            bars(axes, TITLES, series[key])
            axes.set(title=f"{title}: the baseline's over the tree's", yscale="log", ylim=(1, None))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
        names = ("Tree and features", "Zero gating", "T-Buffer")
        bars(panels[2], TITLES, dict(zip(names, np.transpose(causes), strict=True)))
        panels[2].set(title="Share of the energy saved, %", ylim=(0, 140), yticks=range(0, 101, 20))
        panels[0].legend(fontsize=7)
        panels[2].legend(fontsize=7, ncols=2, loc="upper center")
    with plot("falcon-9", width=4.5) as axes:
        bars(axes, TITLES, series["accuracy"])
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set(title="Accuracy: the tree's over the baseline's", ylim=(0, 1.7))
        axes.legend(ncols=2, loc="upper center")


def delta(places: Places) -> None:
    """Fig. 11, for the paper's recipe."""
    base, model = raw(places, "cifar10"), tree(places, "cifar10", "paper")

    def measure() -> list[dict[str, float]]:
        build = BuildChoice(settings=smallest_build(model).model_dump())
        result = evaluate_falcon(model, places.data("cifar10"), build=build)
        return [asdict(point) for point in result.curve]

    curve = places.kept("delta", measure, model)
    deltas = [point["delta"] for point in curve]
    row("δ", *(f"{value:.2f}" for value in deltas))
    with plot("falcon-11", width=4.5) as axes:
        for key, whole in ("accuracy", base["accuracy"]), ("energy_uj", base["uj"]):
            shares = [point[key] / whole for point in curve]
            axes.plot(deltas, shares, "o-", markersize=3, label=key.removesuffix("_uj"))
            row(key, *(f"{share:.3f}" for share in shares))
        axes.set(xlabel="δ", ylabel="The tree's over the baseline's", ylim=(0, None))
        axes.legend(loc="lower right")


def growing(places: Places) -> None:
    """Fig. 12: one node for caltech12's first two classes takes in one to five more."""

    def measure() -> list[dict[str, Any]]:
        data = open_data(places.data("caltech12"), "train")
        images = data.load((75, 50), np.flatnonzero(data.labels < 7))
        labels = data.labels[data.labels < 7]

        def trainer(count: int) -> Trainer:
            rows = labels < count
            return Trainer(images[rows], labels[rows], data.classes[:count], 0, flips=True)

        first, inputs = trainer(2), (Feature("colour").name, Feature("gabor").name)
        node = first.flat(first.train(Plan(inputs, (16,)), first.every_class, first.folds[0][0]))
        return [
            {"new": new} | asdict(option)
            for new in range(1, 6)
            for option in extend(node, trainer(2 + new))[1]
        ]

    options = places.kept("growing", measure, tree(places, "caltech12", "efficient"))
    with plot("falcon-12", 2) as panels:
        for action in ("retrain", "add a sibling"):
            own = [option for option in options if option["action"] == action]
            for axes, key in zip(panels, ("energy_uj", "accuracy"), strict=True):
                axes.plot([o["new"] for o in own], [o[key] for o in own], "o-", label=action)
                row(action, key, *(f"{o[key]:.4f}" for o in own))
        panels[0].set(xlabel="New classes", ylabel="Energy per image, µJ")
        panels[0].set_ylim(0, 1.2 * max(option["energy_uj"] for option in options))
        panels[1].set(xlabel="New classes", ylabel="Validation accuracy")
        panels[0].legend(loc="lower right")


def networks(places: Places) -> None:
    """Fig. 13, against Lanner's own convolutional models."""
    models = {recipe: tree(places, "cifar10", recipe) for recipe in ("paper", "efficient")}
    models |= {name: load_model(name, "falcon") for name in ("cifar10-small", "cifar10-accurate")}
    with plot("falcon-13", 2) as panels:
        for name, model in models.items():
            own, weights = (
                measured(places, "cifar10", model),
                sum(l.weights.size for l in model.layers),
            )
            row(name, f"{own['accuracy']:.1%}", f"{weights:,}", f"{own['uj']:.2f}")
            for axes, cost in zip(panels, (weights / 1000, own["uj"]), strict=True):
                axes.plot(cost, 100 * own["accuracy"], "o", label=name)
        for axes, title in zip(panels, ("Weights, thousands", "Energy per image, µJ"), strict=True):
            axes.set(xlabel=title, ylabel="CIFAR-10 accuracy, %", xlim=(0, None))
        panels[0].legend()
