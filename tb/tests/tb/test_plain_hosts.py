"""A polled core that never ends its packet fails the regression, and does not hang it."""

import pytest

from lanner_spec.errors import CheckError
from lanner_tb.regress.plain_hosts import _poll_packet


class PolledCore:
    timeout = 1000

    def __init__(self, words):
        self.words, self.place = words, 0

    def get(self, field):
        last = self.place + 1 == self.words
        return {"waiting": 1, "last": last, "packet": self.place}[field.rpartition(".")[2]]

    def set(self, field):
        self.place += field == "common.control.advance"


def test_a_packet_may_have_the_most_words():
    assert _poll_packet(PolledCore(3), most_words=3).tolist() == [0, 1, 2]


def test_a_packet_with_no_end_fails():
    with pytest.raises(CheckError, match="had not ended after 3 words"):
        _poll_packet(PolledCore(None), most_words=3)
