"""SAPPHIRE's Figs. 12 and 22 to 26, with the detectors of bench.sapphire."""

import csv
import functools
from typing import Any

import numpy as np

from bench.common import EXAMPLES, Bench, heading, row
from bench.papers.plots import bars, plot
from bench.sapphire import every_object
from lanner.api.explore import explore
from lanner.reporting.detector import busy_by_block, study_detector
from lanner_model.cost import sapphire as cost
from lanner_model.cost.device import CoreLoad, Device
from lanner_model.evaluate.detection import INTERESTING, at_coverage, field_shares
from lanner_model.golden.sapphire import run
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import BEAT_BYTES

COVERAGES = (0.9, 0.8, 0.6, 0.4)
"""The floor of the paper's highest band, and the middles of the others."""
PAPER_DROPPED = ("70%", "73%", "83%", "91%")
INTEREST = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7])
RTL_FRAMES = 4
FRAME_RATE = 30
CAMERA = Device()
_MACS = ("g_macs", "pool_macs", "e_macs", "deviations", "sum_terms", "svm_macs")


def rates(bench: Bench, task: str) -> np.ndarray:
    """[object, coverage, 2]: the true and false positive rates on the test frames."""
    model, test = every_object(bench, task), bench.open(task)

    def measure() -> list[Any]:
        frames = test.map(lambda image: next(run(model, image[None])), model.size)
        scores, found = np.column_stack([frame.scores for frame in frames]), []
        for name, own in zip(model.positives, scores, strict=True):
            points = [at_coverage(own, test.positives(name), c) for c in COVERAGES]
            found.append([(point.coverage, point.false_positive_rate) for point in points])
        return found

    return np.array(bench.kept(f"rates-{task}", measure, model))


@functools.cache
def energies(bench: Bench, task: str) -> dict[str, float]:
    """By block, in µJ."""
    model, test = bench.detector(task), bench.open(task)
    build = SapphireBuild.preset()
    return dict(bench.kept("blocks", lambda: study_detector(model, build, test).energy_uj, model))


def filtering(bench: Bench) -> None:
    """Figs. 12 and 22 to 24."""
    sent, gain, own = {}, {}, {}
    at = INTEREST.tolist().index(INTERESTING)
    for task in EXAMPLES:
        true, false = np.moveaxis(rates(bench, task)[..., None], 2, 0)
        sent[task] = INTEREST * true + (1 - INTEREST) * false
        own[task] = sum(energies(bench, task).values())
        # The gain of the mean share sent: a mean of gains would favour the easy objects.
        mean = sent[task].mean(axis=0)
        gain[task] = np.array(
            [[CAMERA.energy(CoreLoad(own[task]), s).gain for s in each] for each in mean]
        )
        whole = [CAMERA.energy(CoreLoad(own[task]), share).filtering_mj for share in mean[:, at]]
        row(task, "sent", *(f"{share:.3f}" for share in mean[:, at]))
        row(task, "gain", *(f"{value:.1f}×" for value in gain[task][:, at]))
        row(task, "core's share", *(f"{own[task] / 1000 / mj:.2%}" for mj in whole))
        row(task, "gain by interest", *(f"{value:.2f}×" for value in gain[task][0]))

    labels = [f"{coverage:.0%} coverage" for coverage in COVERAGES]
    heading("Frames dropped", *labels, table="frames dropped")
    row("The paper", *PAPER_DROPPED)
    for task in EXAMPLES:
        row(f"`{task}`", *(f"{1 - share:.0%}" for share in sent[task].mean(axis=0)[:, at]))
    with plot(bench, "sapphire-12", 2, in_manual=True) as panels:
        for axes, task in zip(panels, EXAMPLES, strict=True):
            for label, shares in zip(labels, 100 * sent[task].swapaxes(0, 1), strict=True):
                axes.errorbar(100 * INTEREST, shares.mean(0), shares.std(0), label=label, capsize=2)
            axes.plot([0, 70], [0, 70], ":", color="grey")
            axes.set(title=task, xlabel="Frames of interest, %", ylabel="Frames transmitted, %")
            axes.set_ylim(0, 100)
        panels[0].legend(fontsize=8)
    with plot(bench, "sapphire-22-24", 3) as (by_coverage, parts, by_interest):
        ticks = [label.split()[0] for label in labels]
        bars(by_coverage, ticks, {task: gain[task][:, at] for task in EXAMPLES})
        by_coverage.set(title="Fig. 22", xlabel="Coverage", ylabel="System energy gain")
        by_coverage.legend()
        shares = {task: (sent[task][:, 0, at].mean(), own[task]) for task in EXAMPLES}
        millijoules = {
            name: [CAMERA.sensor_mj, uj / 1000, share * CAMERA.encoder_mj, share * CAMERA.radio_mj]
            for name, (share, uj) in (shares | {"no filter": (1, 0)}).items()
        }
        bars(parts, ["Sensor", "Core", "Encoder", "Radio"], millijoules)
        parts.set(title="Fig. 23, 90% coverage", ylabel="mJ per frame", yscale="log")
        parts.yaxis.set_major_formatter("{x:g}")
        parts.legend()
        for task in EXAMPLES:
            by_interest.plot(100 * INTEREST, gain[task][0], "o-", markersize=3, label=task)
        by_interest.legend()
        by_interest.set(title="Fig. 24, 90% coverage", xlabel="Frames of interest, %")
        by_interest.set(ylabel="System energy gain", ylim=(0, None))


def budgets(bench: Bench) -> None:
    """The figures of its sections 1 to 5, and of Tables 1 and 2."""
    shown = [bench.open("camvid", part) for part in ("train", "test")]
    for label in shown[0].classes:
        share = np.concatenate([part.positives(label) for part in shown]).mean()
        print(f"CamVid stills with a {label}: {share:.0%}")
    for uj in (40_000, 5_000, *(sum(energies(bench, task).values()) for task in EXAMPLES)):
        even = 1 - uj / 1000 / (CAMERA.encoder_mj + CAMERA.radio_mj)
        print(f"A filter of {uj:,.0f} µJ breaks even at {even:.2%} of frames sent")
    heading(
        "Task", "Build", "MACs", "Frames/s", "GMAC/s", "µJ", "mW", "Off-chip Mbit/s", "SRAM, kB"
    )
    for task in EXAMPLES:
        model, test = bench.detector(task), bench.open(task)
        frames = [f for batch in test.batches(model.size) for f in run(model, batch)]
        for name in ("default", "paper"):
            build = SapphireBuild.preset(name)
            found = cost.estimate(
                model, build, frames, field_shares(test.positives(model.positive))
            )
            macs = sum(found.events[event] for event in _MACS)
            rate, uj = build.clock_mhz * 1e6 / found.cycles, found.energy_uj
            megabits = found.events["memory_beats"] * BEAT_BYTES * 8 * FRAME_RATE / 1e6
            bits = sum(bank.copies * bank.depth * bank.width for bank in cost.banks(build).values())
            figures = macs * rate / 1e9, uj, uj * rate / 1000, megabits, bits / 8000
            counts = f"{macs:,.0f}", f"{rate:,.0f}", *(f"{figure:.1f}" for figure in figures)
            row(task, f"`{name}`", *counts)


def blocks(bench: Bench) -> None:
    """Fig. 25."""

    def busy(task: str) -> dict[str, float]:
        found = bench.verified(bench.detector(task), task, limit=RTL_FRAMES)
        cycles = busy_by_block(found.counters_per_image)
        return {block: count / found.cycles_per_image for block, count in cycles.items()}

    tables: dict[str, dict[str, dict[str, float]]] = {"Busy, % of cycles": {}, "Energy, %": {}}
    for task in EXAMPLES:
        tables["Busy, % of cycles"][task] = bench.kept(
            f"busy-{task}", functools.partial(busy, task)
        )
        parts = energies(bench, task)
        tables["Energy, %"][task] = {name: uj / sum(parts.values()) for name, uj in parts.items()}
    with plot(bench, "sapphire-25", 2, width=4.4) as panels:
        for axes, (title, table) in zip(panels, tables.items(), strict=True):
            for number, (task, shares) in enumerate(table.items()):
                row(title, task, *(f"{name} {share:.0%}" for name, share in shares.items()))
                places_y = np.arange(len(shares)) + 0.4 * number - 0.2
                axes.barh(places_y, [100 * share for share in shares.values()], 0.4, label=task)
                axes.set_yticks(range(len(shares)), shares)
            axes.invert_yaxis()
            axes.grid(False, axis="y")
            axes.set_xlabel(title)
        panels[0].legend(loc="center right")


def builds(bench: Bench) -> None:
    """Fig. 26."""
    model, folder = bench.detector("objects13"), bench.out / "papers/explore"
    clocks = {"clock_mhz": [10, 25, 50, 125, SapphireBuild.clock_mhz]}
    options: dict[str, Any] = {"keep_model": True, "sweep": clocks, "confirm": 0, "jobs": 1}
    result = explore(model, bench.data("objects13"), folder, **options)
    points = list(csv.DictReader((folder / "points.csv").read_text().splitlines()))
    print(result.points, "points; start", result.start, "chosen", result.chosen, sep="\n")
    figures = ("images_per_second", "energy_uj", "power_mw")
    # A line for each build keeps the file small; its clocks are the vertices.
    rate, energy, power = np.reshape(
        [[float(p[name]) for p in points] for name in figures], (3, -1, len(clocks["clock_mhz"]))
    )
    row("Least µJ at each clock", *(f"{uj:.0f}" for uj in energy.min(axis=0)))
    row("Its frames/s", *(f"{fps:.0f}" for fps in np.diag(rate[energy.argmin(axis=0)])))
    best = result.chosen
    with plot(bench, "sapphire-26", 2) as (left, right):
        left.plot(rate.T, energy.T, color="C0", linewidth=0.4)
        right.plot(1000 / rate.T, power.T, color="C0", linewidth=0.4)
        left.plot(best.images_per_second, best.energy_uj, "o", color="C1", label="Least energy")
        right.plot(1000 / best.images_per_second, best.power_mw, "o", color="C1")
        left.set(xlabel="Frames per second", ylabel="Energy per frame, µJ", yscale="log")
        right.set(xlabel="Time per frame, ms", ylabel="Power, mW")
        for axes in left, right:
            axes.set_xscale("log")
            for axis in axes.xaxis, axes.yaxis:
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter("")
        left.legend()
