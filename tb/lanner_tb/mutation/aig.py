"""An and-inverter graph that estimates when each of its nodes settles.

A literal is twice a node's number, plus one if inverted. Time is counted in AND levels.
"""

import math
from collections.abc import Iterable, Sequence

FALSE, TRUE = 0, 1


class Aig:
    def __init__(self) -> None:
        self.fanins: list[tuple[int, int] | None] = [None]
        self._arrival = [-math.inf]
        self._delay = [0.0]
        self._known: dict[tuple[int, int], int] = {}

    def _node(self, fanins: tuple[int, int] | None, arrival: float, delay: float) -> int:
        self.fanins.append(fanins)
        self._arrival.append(arrival + delay)
        self._delay.append(delay)
        return 2 * len(self.fanins) - 2

    def input(self, arrival: float) -> int:
        return self._node(None, arrival, 0.0)

    def time(self, literal: int) -> float:
        return self._arrival[literal >> 1]

    def load(self, literal: int, fanout: int) -> None:
        """Slow a node down by the buffers that its fan-out will need."""
        node = literal >> 1
        delay = (self.fanins[node] is not None) + 0.7 * math.log2(max(fanout / 2, 1))
        if delay > self._delay[node]:
            self._arrival[node] += delay - self._delay[node]
            self._delay[node] = delay

    def tap(self, literal: int) -> int:
        """A copy of `literal`, whose deadline depends only on what reads the copy."""
        return literal if literal <= TRUE else self._node((TRUE, literal), self.time(literal), 0.0)

    def both(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a == FALSE or a == b ^ 1:
            return FALSE
        if a in (TRUE, b):
            return b
        if (a, b) not in self._known:
            arrival = max(self._arrival[a >> 1], self._arrival[b >> 1])
            self._known[a, b] = self._node((a, b), arrival, 1.0)
        return self._known[a, b]

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def differ(self, a: int, b: int) -> int:
        return self.both(self.both(a, b) ^ 1, self.either(a, b))

    def choose(self, select: int, low: int, high: int) -> int:
        if low == high:
            return low
        return self.either(self.both(select ^ 1, low), self.both(select, high))

    def deadlines(self, ends: Iterable[tuple[int, float]]) -> list[float]:
        """By when each node must settle, given by when the literals in `ends` must."""
        latest = [math.inf] * len(self.fanins)
        for literal, deadline in ends:
            latest[literal >> 1] = min(latest[literal >> 1], deadline)
        for node in range(len(latest) - 1, 0, -1):
            for literal in self.fanins[node] or ():
                latest[literal >> 1] = min(latest[literal >> 1], latest[node] - self._delay[node])
        return latest

    def blif(self, inputs: Sequence[int], outputs: Sequence[int], header: str) -> str:
        """The logic behind `outputs`, whose ports are named i0, i1... and o0, o1..."""
        names = {literal >> 1: f"i{k}" for k, literal in enumerate(inputs)}
        needed = {literal >> 1 for literal in outputs}
        lines = []
        for node in range(len(self.fanins) - 1, 0, -1):
            if node in needed and (pair := self.fanins[node]):
                needed.update((pair[0] >> 1, pair[1] >> 1))
                a, b = (names.get(literal >> 1) or f"n{literal >> 1}" for literal in pair)
                lines.append(f".names {a} {b} n{node}\n{~pair[0] & 1}{~pair[1] & 1} 1")
        for k, literal in enumerate(outputs):
            source = names.get(literal >> 1) or f"n{literal >> 1}"
            lines.append(f".names {source} o{k}\n{~literal & 1} 1")
        ports = (
            ".inputs " + " ".join(f"i{k}" for k in range(len(inputs))),
            ".outputs " + " ".join(f"o{k}" for k in range(len(outputs))),
        )
        return "\n".join([".model logic", *ports, header, ".names n0", *lines[::-1], ".end\n"])
