"""The comparison finds every kind of difference."""

import numpy as np
import pytest

from lanner_model.golden.expected import Expected
from lanner_tb.compare import PACKET, Mismatch, compare

NAMES = {1: "first", 2: "second"}
EXPECTED = [
    Expected({1: np.array([5, -6]), 2: np.array([7])}, np.array([1, 2], np.uint32)),
    Expected({1: np.array([8, 9])}, np.array([3], np.uint32)),
]
EVENTS = [(1, 1, -6), (1, 0, 5), (1, 0, 8), (2, 0, 7), (1, 1, 9)]


def differences(events=EVENTS, packets=([1, 2], [3])):
    trace = np.array([s << 52 | i << 32 | v & 0xFFFFFFFF for s, i, v in events], np.uint64)
    return list(compare(EXPECTED, [np.array(p, np.uint32) for p in packets], trace, NAMES))


def test_order_within_an_image_does_not_matter():
    assert differences() == []


@pytest.mark.parametrize(
    ("events", "wanted"),
    [
        ([*EVENTS[:4], (1, 1, 10)], Mismatch(1, "first", 1, 9, 10)),
        (EVENTS[:4], Mismatch(1, "first", 1, 9, None)),
        ([*EVENTS[:4], (1, 0, 8)], Mismatch(1, "first", 1, 9, None)),
        ([*EVENTS, (2, 0, 7)], Mismatch(1, "second", 0, None, 7)),
        ([*EVENTS, (9, 3, 1)], Mismatch(1, "stage 9", 3, None, 1)),
        ([], Mismatch(0, "first", 0, 5, None, count=2)),
    ],
)
def test_wrong_missing_repeated_and_extra_values(events, wanted):
    assert differences(events)[0] == wanted


def test_packets_are_compared_word_by_word():
    assert differences(packets=([1, 4], [3, 0])) == [
        Mismatch(0, PACKET, 1, 2, 4),
        Mismatch(1, PACKET, 1, None, 0),
    ]
