"""What the parts of bench/papers.py share: where things are, their cache, and their output."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lanner.exploring.resume import model_digest
from lanner.reporting.charts import Chart
from lanner_model.cost import logic
from lanner_model.files import write_file

PLOTS = Path(__file__).parents[1] / "docs/results/papers"


@dataclass(frozen=True)
class Places:
    shared: Path
    out: Path

    def data(self, name: str) -> Path:
        return self.out / name if name == "cifar10" else self.shared / "data" / name

    def model(self, name: str) -> Path:
        return self.out / f"models/{name}.lanner"

    def kept(self, name: str, make: Callable[[], Any], *models: Any) -> Any:
        """What `make` gave, now or earlier, as JSON values. New `models` or prices ask again."""
        if models:
            prefix = "SAPPHIRE" if models[0].kind == "sapphire" else ("NEUE", "FEATURE")
            prices = [value for key, value in vars(logic).items() if key.startswith(prefix)]
            key = repr([*map(model_digest, models), prices]).encode()
            name += f"-{zlib.crc32(key):08x}"
        path = self.out / f"papers/{name}.json"
        if not path.exists():
            write_file(path, json.dumps(make()))
        return json.loads(path.read_text())


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


@contextmanager
def plot(name: str, panels: int = 1, width: float = 3.6) -> Iterator[Any]:
    chart = Chart(panels, width)
    with chart as axes:
        yield axes
    write_file(PLOTS / f"{name}.svg", chart.svg)


def bars(axes: Any, groups: Sequence[str], series: Mapping[str, ArrayLike]) -> None:
    """For each group, a bar of each series."""
    places, width = np.arange(len(groups)), 0.8 / len(series)
    for number, (label, values) in enumerate(series.items()):
        axes.bar(places + (number - (len(series) - 1) / 2) * width, values, width, label=label)
    axes.set_xticks(places, groups)
    axes.grid(False, axis="x")
