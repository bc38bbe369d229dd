"""Trees as frame filters, and the change gate."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import lanner
from bench.common import Bench, heading, main, row
from lanner_model.models.sapphire import NEGATIVE

Shares = NDArray[np.float64]
COLUMNS = {
    "Validation, sent at 90": ".3f",
    "Coverage": ".3f",
    "Sent": ".3f",
    "Sent at 90": ".4f",
    "MACs": ",.0f",
    "µJ": ".2f",
    "Gain": ".1f",
}


def show_means(title: str, coverage: Shares, sent: Shares, sent_at_90: Shares) -> None:
    """Each argument has a figure for every object."""
    titles = "Coverage", "Least coverage", "Sent", "Sent at 90", "Most sent at 90"
    heading("Detectors", *titles, table="means over the objects")
    own = np.mean(coverage), np.min(coverage), np.mean(sent)
    row(title, *(f"{share:.3f}" for share in (*own, np.mean(sent_at_90), np.max(sent_at_90))))


def trees(bench: Bench) -> None:
    """A filter for each object, with every default."""
    data, rows = bench.data("objects13"), []
    heading("objects13", *COLUMNS)
    for label in bench.open("objects13").classes:
        if label == NEGATIVE:
            continue
        train = partial(lanner.train_falcon, data, positive=label)
        tree, _ = bench.timed(f"objects13-tree-{label}", train)
        found = lanner.evaluate_filter_tree(tree, data)
        rows.append(
            [
                tree.notes["validation"]["frames_transmitted_at_90"],
                found.coverage,
                found.frames_transmitted,
                found.frames_transmitted_at_90,
                found.macs_per_image,
                found.energy_uj,
                found.system_energy_gain,
            ]
        )
        row(label, *map(format, rows[-1], COLUMNS.values()))
    row("**mean**", *map(format, np.mean(rows, axis=0), COLUMNS.values()))
    show_means("Trees, `objects13`", *np.transpose(rows)[1:4])


def gate(bench: Bench) -> None:
    """Visual wake words on a still camera's recording, with the change gate and without."""
    model, video = bench.imported("vww_int8.tflite", "people"), bench.data("video") / "room.mp4"
    heading("Change gate", "Computed", "Same answer", "Average µW", "Of which the engine's work")
    every_frame: list[str] = []
    for skip in (False, True):
        folder = bench.out / f"room-{'gated' if skip else 'whole'}"
        found = lanner.filter_video(model, video, folder, skip_unchanged=skip)
        every_frame = every_frame or _labels(folder)
        same = np.mean(np.array(_labels(folder)) == every_frame)
        powers = (f"{uw:,.0f}" for uw in (found.average_power_uw, found.power.parts_uw["engine"]))
        row("On" if skip else "Off", f"{found.computed_share:.1%}", f"{same:.1%}", *powers)
    print(f"\n{found.power.camera} at {found.power.fps:g} frames/s, on {found.build}.")


def _labels(folder: Path) -> list[str]:
    with (folder / "scores.csv").open(encoding="utf-8", newline="") as table:
        return [line["label"] for line in csv.DictReader(table)]


if __name__ == "__main__":
    main(trees, gate)
