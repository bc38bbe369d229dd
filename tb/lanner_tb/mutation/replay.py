"""Records a test at a core's pins, so that it can be repeated with no golden model.

A test sees nothing of a core but the answers to its calls. So a core that gives the recorded
answers passes the test, and only one that gives others need run the test itself.
"""

import copy
import hashlib
import pickle
from collections.abc import Iterable
from typing import NamedTuple

from lanner_tb.transport import Hang, Transport


class Call(NamedTuple):
    """A use of a `Transport`. A property has no `arguments`."""

    name: str
    arguments: tuple[tuple[object, ...], dict[str, object]] | None
    answer: bytes
    """A digest, since traces are long."""


class Recorder:
    """Stands in for `pins`, and keeps every call."""

    def __init__(self, pins: Transport) -> None:
        self._pins = pins
        self.calls: list[Call] = []

    def __getattr__(self, name: str) -> object:
        member = getattr(self._pins, name)
        if not callable(member):
            self.calls.append(Call(name, None, _digest(member)))
            return member

        def call(*by_place: object, **by_name: object) -> object:
            answer = member(*by_place, **by_name)
            self.calls.append(Call(name, copy.deepcopy((by_place, by_name)), _digest(answer)))
            return answer

        return call


def answers_alike(pins: Transport, calls: Iterable[Call]) -> bool:
    """Whether `pins` gives every recorded answer. It stops at the first other one."""
    for name, arguments, recorded in calls:
        answer = getattr(pins, name)
        if arguments:
            by_place, by_name = arguments
            try:
                answer = answer(*by_place, **by_name)
            except Hang:
                return False
        if _digest(answer) != recorded:
            return False
    return True


def _digest(answer: object) -> bytes:
    return hashlib.sha256(pickle.dumps(answer)).digest()
