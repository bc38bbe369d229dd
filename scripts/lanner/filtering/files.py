"""The table and the frames that `filter` writes."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lanner.filtering.run import Log, Outcome
from lanner_model.data.video import Frame
from lanner_model.io.files import csv_cell

FRAMES, SCORES = "frames", "scores.csv"


@contextmanager
def written_to(folder: Path) -> Iterator[Log]:
    """A log that gives every frame a row, and a file if it is sent."""
    (folder / FRAMES).mkdir()
    with (folder / SCORES).open(
        "w", encoding="utf-8", errors="surrogateescape", newline=""
    ) as table:
        rows = csv.writer(table)
        rows.writerow(["frame", "time", "score", "sent", "label", "file", "repeated"])

        def log(frame: Frame, outcome: Outcome) -> None:
            file = f"{FRAMES}/{frame.save(folder / FRAMES).name}" if outcome.sent else ""
            numbers = frame.number, f"{frame.time:.3f}", f"{outcome.score:.5f}", int(outcome.sent)
            rows.writerow([*numbers, csv_cell(outcome.label), file, int(not outcome.computed)])

        yield log
