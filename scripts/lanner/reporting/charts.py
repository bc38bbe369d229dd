"""Small charts as SVG text. The same figures always give the same bytes."""

import io
import re
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "lanner",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.edgecolor": "#cccccc",
    "text.parse_math": False,
}
_PANEL_INCHES = 4.2, 2.9


class Chart:
    """A row of `panels`, which are Matplotlib axes. Draw inside `with`; `svg` is there after it.

    With `lanes`, which are their relative heights, the axes are stacked and share their x axis.
    """

    def __init__(
        self, panels: int = 1, width: float = _PANEL_INCHES[0], lanes: Sequence[float] = ()
    ) -> None:
        self._panels, self._width, self._lanes = panels, width, lanes
        self._style = matplotlib.rc_context(_STYLE)
        self.svg = ""

    def __enter__(self) -> Any:
        self._style.__enter__()
        size = self._width * self._panels, _PANEL_INCHES[1]
        self._figure = Figure(figsize=size, layout="constrained")
        if self._lanes:
            return self._figure.subplots(len(self._lanes), sharex=True, height_ratios=self._lanes)
        return self._figure.subplots(1, self._panels)

    def __exit__(self, *failure: Any) -> None:
        try:
            text, metadata = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
            self._figure.savefig(text, format="svg", metadata=metadata)
        finally:
            self._style.__exit__(*failure)
        whole = text.getvalue()
        # Without the XML prologue and the numbered groups, several can stand in one HTML page.
        self.svg = re.sub(r'<g id="[^"]*"', "<g", whole[whole.index("<svg") :])
