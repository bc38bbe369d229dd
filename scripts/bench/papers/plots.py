"""The plots of bench.papers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bench.common import Bench
from bench.pages import ROOT
from lanner.reporting.charts import Chart
from lanner_model.io.files import write_file


@contextmanager
def plot(
    bench: Bench, name: str, panels: int = 1, width: float = 3.6, in_manual: bool = False
) -> Iterator[Any]:
    chart = Chart(panels, width)
    with chart as axes:
        yield axes
    write_file(bench.out / f"papers/{name}.svg", chart.svg)
    if in_manual:
        write_file(ROOT / f"docs/pictures/{name}.svg", chart.svg)


def bars(axes: Any, groups: Sequence[str], series: Mapping[str, ArrayLike]) -> None:
    """For each group, a bar of each series."""
    places, width = np.arange(len(groups)), 0.8 / len(series)
    for number, (label, values) in enumerate(series.items()):
        axes.bar(places + (number - (len(series) - 1) / 2) * width, values, width, label=label)
    axes.set_xticks(places, groups)
    axes.grid(False, axis="x")


def parity(axes: Any) -> None:
    """The line on which a ratio is one."""
    axes.axhline(1, color="black", linewidth=0.8)
