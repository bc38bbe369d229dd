"""A timeline stays small on a long recording, and loses no frame from its counts."""

from types import SimpleNamespace

import numpy as np

from lanner.filtering.run import Outcome
from lanner.reporting.timeline import MOST_PICTURES, MOST_SPANS, Timeline
from lanner_model.evaluate.sightings import Sighting

FRAMES = 20_001
NOTHING = Sighting([], {})


def frame(number):
    return SimpleNamespace(
        number=number,
        time=number / 10,
        size=lambda: (8, 6),
        pixels=lambda size, reading: np.zeros((*size[::-1], 3), np.uint8),
    )


def test_a_long_recording_is_thinned_evenly():
    timeline = Timeline()
    for n in range(FRAMES):
        timeline.add(frame(n), Outcome("car", float(n), n % 4 == 0, n % 100 < 3, n == 777, NOTHING))
    spans, step = timeline.spans, timeline.frames_per_span
    assert MOST_SPANS // 2 < len(spans) <= MOST_SPANS
    assert [span.start for span in spans] == [n / 10 for n in range(0, FRAMES, step)]
    assert (spans[1].least_score, spans[1].most_score) == (step, 2 * step - 1)
    totals = np.sum([(s.frames, s.computed, s.sent, s.shown) for s in spans], axis=0)
    assert totals.tolist() == [FRAMES, 5001, 601, 1] and spans[777 // step].shown

    assert timeline.bursts == 201 and len(timeline.pictures) <= MOST_PICTURES
    every = 100 * timeline.bursts_per_picture
    assert [picture.score for picture in timeline.pictures] == list(range(0, FRAMES, every))
