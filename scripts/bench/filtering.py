"""Trees as frame filters, and the change gate: the figures of docs/results/filtering.md."""

import csv
from functools import partial
from pathlib import Path

import numpy as np

import lanner
from bench.common import Bench, heading, main, row
from lanner_model.models.sapphire import NEGATIVE

COLUMNS = {
    "Validation, sent at 90": ".3f",
    "Coverage": ".3f",
    "Sent": ".3f",
    "Sent at 90": ".4f",
    "MACs": ",.0f",
    "µJ": ".2f",
    "Gain": ".1f",
}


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


def gate(bench: Bench) -> None:
    """Visual wake words on a still camera's recording, with the change gate and without."""
    network, video = bench.shared / "models/vww_int8.tflite", bench.data("video") / "room.mp4"
    model = bench.made("vww", partial(lanner.import_network, network, bench.data("people")))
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
