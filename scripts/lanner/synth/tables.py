"""A library's look-up tables on one grid, so that a whole netlist is looked up at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lanner_model.io.liberty_syntax import Group, numbers

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# Both axes are zero and then a geometric series, wide enough for nodes from 5 to 350 nm.
_SLEWS_NS = np.concatenate([[0.0], 0.001 * 2.0 ** np.arange(0, 13, 0.75)])
_LOADS_FF = np.concatenate([[0.0], 0.1 * 2.0 ** np.arange(0, 16, 0.75)])


class Tables:
    """Tables by input slew and load."""

    def __init__(self) -> None:
        self._rows: list[Floats] = []

    def begin_file(self, library: Group, time_unit_ns: float, load_unit_ff: float) -> None:
        """Take the templates and units of the file whose tables are added next."""
        self._templates = {
            (group.kind == "power_lut_template", group.name): group.attributes
            for group in library.groups
            if group.kind in ("lu_table_template", "power_lut_template")
        }
        self._time, self._load = time_unit_ns, load_unit_ff

    def add(self, tables: Sequence[Group], scale: float, merge: np.ufunc = np.maximum) -> int:
        """Merge Liberty tables into one row, and return its number."""
        self._rows.append(merge.reduce([self._resample(table) for table in tables]) * scale)
        return len(self._rows) - 1

    def freeze(self) -> None:
        """End the adding of tables."""
        self._values = np.array(self._rows).ravel()

    def at(self, rows: Ints, slew_ns: Floats, load_ff: Floats) -> Floats:
        """Interpolate each row at its slew and load."""
        row, down = _place(_SLEWS_NS, slew_ns)
        column, across = _place(_LOADS_FF, load_ff)
        values, width = self._values, len(_LOADS_FF)
        first = (rows * len(_SLEWS_NS) + row) * width + column
        upper = values[first] * (1 - across) + values[first + 1] * across
        lower = values[first + width] * (1 - across) + values[first + width + 1] * across
        result: Floats = upper + (lower - upper) * down
        return result

    def _resample(self, table: Group) -> Floats:
        given = self._templates.get((table.kind.endswith("power"), table.name), {})
        given = given | table.attributes
        axes = [(given[f"variable_{k}"], f"index_{k}") for k in "123" if f"variable_{k}" in given]
        indices = [np.array(numbers(given[index])) for _, index in axes]
        values = np.array(numbers(given["values"])).reshape([len(index) for index in indices])
        # Each axis of the table follows one axis of the grid, or is read at its first point.
        weights, letters = [], []
        for (variable, _), index, letter in zip(axes, indices, "abc", strict=False):
            if variable == "total_output_net_capacitance":
                weight, target = _weights(index * self._load, _LOADS_FF), "l"
            elif "transition" in variable:
                weight, target = _weights(index * self._time, _SLEWS_NS), "s"
            else:
                weight, target = np.eye(len(index))[0], ""
            weights.append(weight)
            letters.append(target + letter)
        formula = ",".join(["abc"[: len(axes)], *letters, "s", "l"]) + "->sl"
        ones = np.ones(len(_SLEWS_NS)), np.ones(len(_LOADS_FF))
        result: Floats = np.einsum(formula, values, *weights, *ones)
        return result


def _place(axis: Floats, points: Floats) -> tuple[Ints, Floats]:
    below = np.clip(np.searchsorted(axis, points) - 1, 0, len(axis) - 2)
    return below, (points - axis[below]) / (axis[below + 1] - axis[below])


def _weights(axis: Floats, points: Floats) -> Floats:
    """The matrix that interpolates, and beyond its ends extrapolates, from `axis` to `points`."""
    if len(axis) == 1:
        return np.ones((len(points), 1))
    below, share = _place(axis, points)
    unit = np.eye(len(axis))
    result: Floats = unit[below] * (1 - share[:, None]) + unit[below + 1] * share[:, None]
    return result
