from dataclasses import replace

import pytest

from lanner.soc.bench import Observed
from lanner.soc.check import first_failure

ANSWERS = [("label: cat", "packet: 00000000"), ("label: dog", "packet: 00000001")]
RIGHT = Observed(["ready", *ANSWERS[0], *ANSWERS[1]], cycles=1000, watched=9, slept=8, wakes=2)


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({"lines": []}, "at start-up, expected 'ready', but nothing came in 1,000 cycles"),
        ({"lines": RIGHT.lines[:3]}, "for b.png, expected 'label: dog', but nothing came"),
        ({"lines": ["ready", *ANSWERS[1], *ANSWERS[0]]}, "for a.png, expected 'label: cat', but"),
        ({"lines": [*RIGHT.lines, "label: cat"]}, "after the last frame"),
        ({"wakes": 1}, "woke the processor 1 times for 2 frames"),
    ],
)
def test_each_departure_is_named(change, failure):
    assert first_failure(RIGHT, ["a.png", "b.png"], ANSWERS) is None
    assert failure in first_failure(replace(RIGHT, **change), ["a.png", "b.png"], ANSWERS)
