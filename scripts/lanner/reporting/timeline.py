"""What was computed and sent over a recording, in memory that does not grow with its length."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from lanner.filtering.run import Outcome
from lanner.reporting.charts import Chart
from lanner.reporting.pictures import Picture, thumbnail_size, thumbnail_url
from lanner.results.filter import Filtering
from lanner_model.data import Reading
from lanner_model.data.video import Frame

MOST_SPANS = 1024
MOST_PICTURES = 36
_PICTURE_SIDE = 200
_SECONDS_IN = {"hours": 3600, "minutes": 60, "seconds": 1}
_LEAST_UNITS = 5
"""The time axis takes the largest unit of which the recording lasts so many."""


@dataclass(frozen=True)
class Span:
    """Frames in a row. The last three fields count some of them."""

    start: float
    least_score: float
    most_score: float
    frames: int
    computed: int
    sent: int
    shown: int

    def then(self, later: "Span") -> "Span":
        return Span(
            self.start,
            min(self.least_score, later.least_score),
            max(self.most_score, later.most_score),
            self.frames + later.frames,
            self.computed + later.computed,
            self.sent + later.sent,
            self.shown + later.shown,
        )


class Timeline:
    """A log of a run. When spans or pictures become too many, each comes to stand for two.

    A burst is a run of frames that were sent with one label, and its picture is its first frame.
    """

    def __init__(self, bit_depth: int | None = None) -> None:
        self._reading = Reading(bit_depth)
        self._last: Outcome | None = None
        self.spans: list[Span] = []
        self.pictures: list[Picture] = []
        self.frames_per_span = self.bursts_per_picture = 1
        self.bursts = 0
        self.last_time = 0.0
        self.labels: Counter[str] = Counter()

    def add(self, frame: Frame, outcome: Outcome) -> None:
        counts = int(outcome.computed), int(outcome.sent), int(outcome.shows_object)
        self._add_span(Span(frame.time, outcome.score, outcome.score, 1, *counts))
        last, self._last, self.last_time = self._last, outcome, frame.time
        self.labels[outcome.label] += 1
        if outcome.sent and not (last and last.sent and last.label == outcome.label):
            self._add_burst(frame, outcome)

    def _add_span(self, one: Span) -> None:
        if self.spans and self.spans[-1].frames < self.frames_per_span:
            self.spans[-1] = self.spans[-1].then(one)
            return
        if len(self.spans) == MOST_SPANS:
            self.spans = list(map(Span.then, self.spans[::2], self.spans[1::2]))
            self.frames_per_span *= 2
        self.spans.append(one)

    def _add_burst(self, frame: Frame, outcome: Outcome) -> None:
        if self.bursts % self.bursts_per_picture == 0:
            if len(self.pictures) == MOST_PICTURES:
                self.pictures = self.pictures[::2]
                self.bursts_per_picture *= 2
            pixels = frame.pixels(thumbnail_size(frame.size(), _PICTURE_SIDE), self._reading)
            name = f"{frame.time:.1f} s, frame {frame.number}"
            url = thumbnail_url(pixels, _PICTURE_SIDE)
            self.pictures.append(Picture(name, url, outcome.score, outcome.label))
        self.bursts += 1


def timeline_chart(timeline: Timeline, result: Filtering) -> str:
    """The score, and a lane for each thing that can be true of a frame."""
    spans, end = timeline.spans, timeline.last_time + 1 / result.device.fps
    unit = next((name for name, s in _SECONDS_IN.items() if end >= _LEAST_UNITS * s), "seconds")
    edges = np.array([*(span.start for span in spans), end]) / _SECONDS_IN[unit]
    lanes = {
        "Computed": [span.computed / span.frames for span in spans],
        "Sent": [span.sent / span.frames for span in spans],
    }
    if result.persistence:
        lanes["True events"] = [span.shown / span.frames for span in spans]

    chart = Chart(width=11, lanes=[4, *[1] * len(lanes)])
    with chart as (scores, *others):
        least, most = [span.least_score for span in spans], [span.most_score for span in spans]
        scores.use_sticky_edges = False
        scores.stairs(most, edges, baseline=least, fill=True, edgecolor="C0", linewidth=0.8)
        scores.set(ylabel="Score", xlim=(edges[0], edges[-1]))
        scores.yaxis.set_major_locator(MaxNLocator(5))
        for number, (axes, (title, shares)) in enumerate(zip(others, lanes.items(), strict=True)):
            # One frame in a long span must still show, so its span is tinted at full height.
            axes.stairs(np.ceil(shares), edges, fill=True, color=f"C{number + 1}", alpha=0.25)
            axes.stairs(shares, edges, fill=True, color=f"C{number + 1}")
            axes.set_ylabel(title, rotation=0, ha="right", va="center")
            axes.set(yticks=[], ylim=(0, 1))
        others[-1].set_xlabel(f"Time, {unit}")
    return chart.svg
