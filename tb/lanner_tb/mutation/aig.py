"""An and-inverter graph. A literal is twice a node's number, plus one if inverted."""

from collections.abc import Sequence

FALSE, TRUE = 0, 1


class Aig:
    def __init__(self) -> None:
        self.fanins: list[tuple[int, int] | None] = [None]
        self._known: dict[tuple[int, int], int] = {}

    def _node(self, fanins: tuple[int, int] | None) -> int:
        self.fanins.append(fanins)
        return 2 * len(self.fanins) - 2

    def input(self) -> int:
        return self._node(None)

    def both(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a == FALSE or a == b ^ 1:
            return FALSE
        if a in (TRUE, b):
            return b
        if (a, b) not in self._known:
            self._known[a, b] = self._node((a, b))
        return self._known[a, b]

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def differ(self, a: int, b: int) -> int:
        return self.both(self.both(a, b) ^ 1, self.either(a, b))

    def choose(self, select: int, low: int, high: int) -> int:
        if low == high:
            return low
        return self.either(self.both(select ^ 1, low), self.both(select, high))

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
