"""FALCON's Figs. 8 to 13. Every model is charged for the least SRAM that holds it."""

import functools
from dataclasses import asdict
from typing import Any

import numpy as np

import lanner
from bench.common import Bench, heading, row
from bench.papers.plots import bars, parity, plot
from bench.papers.trees import DELTA, caltech_config, cifar_config, measured, merged_config, steps
from bench.trees import CALTECH_SIZE, raw_seconds
from lanner_model.models.file import load_model, save_model
from lanner_model.train.falcon.extend import extend
from lanner_model.train.falcon.merge import merge_roots
from lanner_model.train.falcon.trainer import Plan, Trainer
from lanner_spec.neue.features import Feature

CLASSES = {"1–4": (1, 4), "9–12": (9, 12), "1–8": (1, 8), "1–12": (1, 12)}
"""Of caltech12, in place of the paper's RY, Gabor, RYWB and 12-class."""
DELTAS = np.arange(11) / 10


def claims(here: dict[str, tuple[str, str]]) -> None:
    """For each of the paper's claims: what it says, and what is measured here."""
    heading("Figure", "The paper", "Here", table="FALCON")
    for title, (paper, ours) in here.items():
        row(title, paper, ours)


def savings(bench: Bench) -> None:
    """Figs. 8 and 9."""
    configs = {name: caltech_config(bench, *ends) for name, ends in CLASSES.items()}
    configs |= {"Merged": merged_config(bench), "CIFAR": cifar_config(bench)}
    series: dict[str, dict[str, list[float]]] = {"macs": {}, "uj": {}, "accuracy": {}}
    heading("Classes", "Baseline", "Fewer MACs", "Less energy", "Accuracy, points")
    for name, config in configs.items():
        base = measured(bench, config.data, config.raws)
        both = [measured(bench, config.data, each) for each in (config.diverging(), config.trees)]
        for title, own in zip(("With divergence", "Without"), both, strict=True):
            for key, table in series.items():
                ratio = own[key] / base[key]
                table.setdefault(title, []).append(ratio if key == "accuracy" else 1 / ratio)
        gains = (
            " / ".join(f"{base[key] / own[key]:.2f}×" for own in both) for key in ("macs", "uj")
        )
        points = " / ".join(f"{100 * (own['accuracy'] - base['accuracy']):+.1f}" for own in both)
        row(name, f"{base['accuracy']:.1%}", *gains, points)
    for key in ("macs", "uj"):
        means = {title: round(float(np.mean(all_[:4])), 2) for title, all_ in series[key].items()}
        print(f"Mean gain in {key} over the first four:", means)

    causes, confidences = {}, []
    for name in ("1–12", "CIFAR"):
        config = configs[name]
        best = [value for _, value in config.trees[0].notes["feature_and_confidence"].values()]
        print(f"{name}: each class's best feature has a confidence of {min(best)} to {max(best)}")
        confidences += best
        own_uj = steps(config.data, config.trees)
        saved = -np.diff([steps(config.data, config.raws)[0], *own_uj])
        causes[name] = 100 * saved / saved.sum()
        print(name, "without divergence; saved by the tree, zero gating and the T-Buffer, %:")
        print(causes[name].round(1))
        print(name, f"energy that the T-Buffer saves: {saved[2] / own_uj[1]:.2%}")

    def on_caltech(kind: str) -> str:
        gains, shares = (series[key][kind][: len(CLASSES)] for key in ("macs", "accuracy"))
        kept = f"{min(shares):.0%} to {max(shares):.0%} of the baseline's accuracy"
        return f"{', '.join(f'{gain:.2f}×' for gain in gains)}, at {kept}"

    merged = series["accuracy"]["With divergence"][len(CLASSES)]
    cifar = measured(bench, configs["CIFAR"].data, configs["CIFAR"].raws)["accuracy"]
    claims(
        {
            "8, without divergence": (
                "1.51× to 5.97× fewer MACs, growing with the classes",
                on_caltech("Without"),
            ),
            "8, with it": (
                "1.24× to 4.59× fewer, at equal accuracy",
                on_caltech("With divergence"),
            ),
            "8, causes": (
                "Zero gating and the T-Buffer give a fifth of the saving",
                f"{causes['1–12'][1:].sum():.1f}% of it, on twelve classes",
            ),
            "8, confidence": (
                "A class's confidence in its best feature is 0.8 to 0.9",
                f"{min(confidences):.2f} to {max(confidences):.2f}",
            ),
            "9, merging": (
                "Two roots join with no retraining, at equal accuracy",
                f"{merged:.0%} of the baseline's accuracy",
            ),
            "9, CIFAR-10": ("The baseline reaches 78.8%", f"{cifar:.1%}, within 1500 KB"),
        }
    )

    with plot(bench, "falcon-8", 3, width=3.8) as panels:
        for axes, key, title in zip(panels, ("macs", "uj"), ("MACs", "Energy"), strict=False):
            bars(axes, list(configs), series[key])
            parity(axes)
            axes.set(title=f"{title}: the baseline's over the tree's", xlabel="Classes")
        names = ("Tree and features", "Zero gating", "T-Buffer")
        bars(
            panels[2], list(causes), dict(zip(names, np.transpose([*causes.values()]), strict=True))
        )
        panels[2].set(title="Share of the energy saved, %", ylim=(0, 140), yticks=range(0, 101, 20))
        panels[0].legend(fontsize=8)
        panels[2].legend(fontsize=8, ncols=2, loc="upper center")
    with plot(bench, "falcon-9", width=5) as axes:
        bars(axes, list(configs), series["accuracy"])
        parity(axes)
        axes.set(title="Accuracy: the tree's over the baseline's", xlabel="Classes", ylim=(0, 1.4))
        axes.legend(ncols=2, loc="upper center")


def training(bench: Bench) -> None:
    """Fig. 10. With reuse, the tree of eight extends that of four, and that of twelve is merged."""
    configs = {name: caltech_config(bench, *ends) for name, ends in CLASSES.items()}
    four = bench.path(f"{configs['1–4'].data.name}-plain0")
    grow = functools.partial(lanner.extend, four, configs["1–8"].data)
    parts = [configs[name].trees[0] for name in ("1–8", "9–12")]
    reusing = {
        "1–8": bench.timed("caltech1-8-extended", grow),
        "1–12": bench.timed("caltech12-merged", lambda path: save_model(merge_roots(parts), path)),
    }
    shares: dict[str, list[float]] = {"From nothing": [], "Reusing nodes": []}
    heading("Classes", "Baseline's width", "Baseline, s", "Tree, s", "Faster by", "Reusing, s")
    for name, config in configs.items():
        widths = [layer.outputs for layer in config.raws[0].layers[:-1]]
        raw = raw_seconds(bench, config.data, config.trees[0], widths)
        reused = reusing[name][1] if name in reusing else np.nan
        shares["From nothing"].append(config.seconds / raw)
        shares["Reusing nodes"].append(reused / raw)
        times = (f"{seconds:.1f}" for seconds in (raw, config.seconds))
        row(
            name,
            sum(widths),
            *times,
            f"{raw / config.seconds:.2f}×",
            f"{reused:.1f}".replace("nan", ""),
        )
    speeds = ", ".join(f"{1 / share:.2f}×" for share in shares["From nothing"])
    paper = "A tree trains faster than the baseline from eight classes on"
    claims({"10": (paper, f"{speeds} as fast")})
    with plot(bench, "falcon-10", width=5) as axes:
        bars(axes, list(configs), shares)
        for drawn in axes.containers:
            axes.bar_label(drawn, fmt="%.2f", fontsize=8)
        parity(axes)
        axes.set(title="Training time: the tree's over the baseline's", xlabel="Classes")
        axes.margins(y=0.3)
        axes.legend(ncols=2, loc="upper center")


def delta(bench: Bench) -> None:
    """Fig. 11."""
    configs = {"Classes 1–4": caltech_config(bench, 1, 4), "CIFAR-10": cifar_config(bench)}
    heading("δ", *DELTAS)
    at_papers: dict[tuple[str, str], float] = {}
    with plot(bench, "falcon-11", 2) as panels:
        for axes, (name, config) in zip(panels, configs.items(), strict=True):
            base = measured(bench, config.data, config.raws)
            curve = [measured(bench, config.data, config.diverging(value)) for value in DELTAS]
            for key, title in ("accuracy", "Accuracy"), ("uj", "Energy"):
                shares = [point[key] / base[key] for point in curve]
                axes.plot(DELTAS, shares, "o-", markersize=3, label=title)
                at_papers[name, key] = shares[DELTAS.tolist().index(DELTA)]
                row(f"{name}, {title}", *(f"{share:.3f}" for share in shares))
            parity(axes)
            axes.set(title=name, xlabel="δ", ylabel="The tree's over the baseline's")
            axes.set_ylim(bottom=0)
        panels[0].legend(loc="lower right")
    accuracy, energy = (at_papers["Classes 1–4", key] for key in ("accuracy", "uj"))
    paper = f"A tree of four classes reaches its baseline's accuracy at δ = {DELTA}"
    claims({"11": (paper, f"{accuracy:.0%} of its accuracy, on {energy:.0%} of its energy")})


def growing(bench: Bench) -> None:
    """Fig. 12: one node for caltech12's first two classes takes in one to five more."""

    def measure() -> list[dict[str, Any]]:
        data = bench.open("caltech12", "train")
        images = data.load(CALTECH_SIZE, np.flatnonzero(data.labels < 7))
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

    options = bench.kept("growing", measure)
    with plot(bench, "falcon-12", 2) as panels:
        for action in ("retrain", "add a sibling"):
            own = [option for option in options if option["action"] == action]
            for axes, key in zip(panels, ("energy_uj", "accuracy"), strict=True):
                axes.plot([o["new"] for o in own], [o[key] for o in own], "o-", label=action)
                row(action, key, *(f"{o[key]:.4f}" for o in own))
        panels[0].set(xlabel="New classes", ylabel="Energy per image, µJ")
        panels[0].set_ylim(0, 1.2 * max(option["energy_uj"] for option in options))
        panels[1].set(xlabel="New classes", ylabel="Validation accuracy")
        panels[0].legend(loc="lower right")
    most = {each["action"]: each["energy_uj"] for each in options}  # The last have five classes.
    ratio = most["add a sibling"] / most["retrain"]
    paper = "Beyond two new classes, a sibling is cheaper than retraining"
    claims({"12": (paper, f"For five, a sibling takes {ratio:.2f}× the energy")})


def networks(bench: Bench) -> None:
    """Fig. 13, against Lanner's own convolutional models."""
    config = cifar_config(bench)
    models = {"The paper's tree": config.diverging()[0], "Without divergence": config.trees[0]}
    for name in ("cifar10-dense", "cifar10-small", "cifar10-accurate"):
        models[name] = load_model(name, "falcon")
    heading("Model", "Accuracy", "Weights", "µJ")
    words = {}
    with plot(bench, "falcon-13", 2) as panels:
        for name, model in models.items():
            own = measured(bench, config.data, [model])
            weights = sum(layer.weights.size for layer in model.layers)
            row(name, f"{own['accuracy']:.1%}", f"{weights:,}", f"{own['uj']:.2f}")
            words[name] = f"{own['accuracy']:.0%} with {weights / 1000:,.0f} k weights"
            for axes, cost in zip(panels, (weights / 1000, own["uj"]), strict=True):
                axes.plot(cost, 100 * own["accuracy"], "o", label=name)
        for axes, title in zip(panels, ("Weights, thousands", "Energy per image, µJ"), strict=True):
            axes.set(xlabel=title, ylabel="CIFAR-10 accuracy, %", xlim=(0, None))
        panels[0].legend()
    paper = "A small convolutional network is as accurate as the tree, with more weights"
    tree, network = words["The paper's tree"], words["cifar10-small"]
    claims({"13": (paper, f"The tree: {tree}. `cifar10-small`: {network}")})
