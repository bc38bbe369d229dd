"""The files that an exploration leaves."""

import csv
import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from lanner.reporting.charts import Chart
from lanner.results.explore import Point, describe


def build_toml(core: str, point: Point) -> str:
    """In a table named after the core, so that a detector's and a tree's can be joined."""
    lines = [
        f"# Chosen by `lanner explore` for {point.clock_mhz:g} MHz. {describe(point.algorithm)}",
        f"[{core}]",
        *(f"{name} = {json.dumps(value)}" for name, value in point.build.items()),
    ]
    return "".join(line.rstrip() + "\n" for line in lines)


def write_points(path: Path, points: Sequence[Point], front: Sequence[Point]) -> None:
    on_front = {id(point) for point in front}
    figures = [field.name for field in fields(Point) if field.name not in ("algorithm", "build")]
    rows = [
        {"front": id(point) in on_front}
        | {name: getattr(point, name) for name in figures}
        | point.algorithm
        | point.build
        for point in points
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def front_chart(front: Sequence[Point], chosen: Point) -> str:
    """Energy against each of the other goals."""
    titles = {"images_per_second": "Images per second", "area_mm2": "Area, mm²"}
    titles |= {} if chosen.accuracy is None else {"accuracy": "Accuracy"}
    chart = Chart(len(titles), width=3.4)
    with chart as panels:
        for axes, (name, title) in zip(panels, titles.items(), strict=True):
            for label, points, size in ("Front", front, 3), ("Chosen", [chosen], 9):
                figures = [getattr(p, name) for p in points], [p.energy_uj for p in points]
                axes.plot(*figures, "o", markersize=size, label=label)
            axes.set(xlabel=title, ylabel="Estimated energy per image, µJ")
            axes.locator_params(axis="x", nbins=4)
        panels[0].legend()
    return chart.svg
