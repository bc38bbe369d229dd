"""The table and the frames that `filter` writes."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lanner.filtering.run import Log, Outcome
from lanner_model.data.video import Frame
from lanner_model.io.files import csv_cell

FRAMES, SCORES = "frames", "scores.csv"


@contextmanager
def written_to(folder: Path, objects: Sequence[str]) -> Iterator[Log]:
    """A log that gives every frame a row, and a file if it is sent.

    If the model has several `objects`, each has two columns more.
    """
    several = objects if len(objects) > 1 else ()
    (folder / FRAMES).mkdir()
    with (folder / SCORES).open(
        "w", encoding="utf-8", errors="surrogateescape", newline=""
    ) as table:
        rows = csv.writer(table)
        titles = [f"{what}:{name}" for what in ("fired", "score") for name in several]
        rows.writerow(["frame", "time", "score", "sent", "label", "file", "repeated", *titles])

        def log(frame: Frame, outcome: Outcome) -> None:
            file = f"{FRAMES}/{frame.save(folder / FRAMES).name}" if outcome.sent else ""
            numbers = frame.number, f"{frame.time:.3f}", f"{outcome.score:.5f}", int(outcome.sent)
            fired = [int(name in outcome.sighting.fired) for name in several]
            scores = [f"{outcome.sighting.scores[name]:.5f}" for name in several]
            repeated = int(not outcome.computed)
            rows.writerow([*numbers, csv_cell(outcome.label), file, repeated, *fired, *scores])

        yield log
