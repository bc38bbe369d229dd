"""A recording tells a core that answers as before from one that does not."""

import numpy as np
import pytest

from lanner_tb.mutation.replay import Recorder, answers_alike
from lanner_tb.transport import Hang


class Adder:
    def __init__(self, fault=None):
        self.fault, self.cycles, self.total = fault, 0, 0

    def write(self, address, words, late=0):
        if self.fault == "hangs":
            raise Hang
        self.cycles += len(words) + late + (self.fault == "slow")
        self.total += int(words.sum()) + (self.fault == "wrong")
        return True

    def take_trace(self):
        return np.array([self.total], np.uint64)


@pytest.mark.parametrize("fault", [None, "hangs", "slow", "wrong"])
def test_only_the_same_answers_are_alike(fault):
    pins, words = Recorder(Adder()), np.array([1, 2], np.uint32)
    assert pins.write(4, words, late=3)
    words[0] = 9  # The recording keeps what was sent.
    assert (pins.cycles, pins.take_trace()[0]) == (5, 3)
    assert answers_alike(Adder(fault), pins.calls) == (fault is None)
