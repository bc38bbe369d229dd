"""Adders and multipliers as gates, no faster than their deadlines ask.

Yosys builds every adder alike and extends every sign, which makes a MAC half as large again.
Words are lists of literals, lowest bit first.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence

from lanner_tb.mutation.aig import FALSE, TRUE, Aig

Word = Sequence[int]
Steps = Iterator[tuple[int, int]]
"""A prefix network: each step joins the group that ends at one bit with that of a lower bit."""

_BOOTH_BITS = 4  # Below this, recoding costs more than the rows that it saves.


def _sklansky(bits: Sequence[int]) -> Steps:
    for level in range(len(bits).bit_length()):
        for i in range(len(bits)):
            if i >> level & 1:
                yield bits[i], bits[(i >> level << level) - 1]


def _sparse(inner: Callable[[Sequence[int]], Steps], bits: Sequence[int]) -> Steps:
    """Join the bits in pairs, run `inner` on the pairs, and fill in between."""
    if len(bits) > 1:
        yield from zip(bits[1::2], bits[::2], strict=False)
        yield from inner(bits[1::2])
        yield from zip(bits[2::2], bits[1::2], strict=False)


def _brent_kung(bits: Sequence[int]) -> Steps:
    return _sparse(_brent_kung, bits)


def _ladner_fischer(bits: Sequence[int]) -> Steps:
    return _sparse(_sklansky, bits)


# Smallest first: the share of low bits that ripple, the network for the rest, and whether
# carries propagate through OR gates of their own, which are faster than the sum's XOR gates.
_ADDERS = (
    (1.0, _brent_kung, False),
    (0.5, _brent_kung, False),
    (0.25, _brent_kung, False),
    (0.0, _brent_kung, False),
    (0.25, _ladner_fischer, False),
    (0.0, _ladner_fischer, False),
    (0.25, _sklansky, False),
    (0.0, _sklansky, False),
    (0.25, _sklansky, True),
    (0.0, _sklansky, True),
)


def add(aig: Aig, a: Word, b: Word, carry: int, deadlines: Sequence[float] | None) -> list[int]:
    """The bits of a + b + carry, and then the carry out of each bit.

    The adder is the smallest that meets `deadlines`, or the least late; without them, the fastest.
    """
    odd = [aig.differ(x, y) for x, y in zip(a, b, strict=True)]
    # Low bits that can make no carry stay out of the network.
    first = 0
    while first < len(a) and carry == FALSE and aig.both(a[first], b[first]) == FALSE:
        first += 1
    tried: list[tuple[float, int, list[int]]] = []
    for share, network, own_or in _ADDERS if deadlines else _ADDERS[-1:]:
        make = [aig.both(x, y) for x, y in zip(a, b, strict=True)]
        passes = [aig.either(x, y) for x, y in zip(a, b, strict=True)] if own_or else list(odd)
        make[0] = aig.either(make[0], aig.both(passes[0], carry))
        last = first + int(share * (len(a) - 1 - first))
        ripple = ((i, i - 1) for i in range(first + 1, min(last + 1, len(a))))
        for high, low in (*ripple, *network(range(last, len(a)))):
            make[high] = aig.either(make[high], aig.both(passes[high], make[low]))
            passes[high] = aig.both(passes[high], passes[low])
        bits = [aig.differ(x, c) for x, c in zip(odd, [carry, *make], strict=False)] + make
        late = max(
            (aig.time(x) - d for x, d in zip(bits, deadlines or (), strict=False)), default=0
        )
        if late <= 0:
            return bits
        tried.append((late, len(tried), bits))
    return min(tried)[2]


class Sum:
    """A sum of words and products, modulo 2^width, as a heap of weighted bits."""

    def __init__(self, aig: Aig, width: int) -> None:
        self._aig, self._constant = aig, 0
        self._columns: list[set[int]] = [set() for _ in range(width)]

    def _bit(self, literal: int, column: int, negative: bool) -> None:
        if negative:  # -x = ~x - 1, so no sign is ever extended.
            literal ^= 1
            self._constant -= 1 << column
        if literal <= TRUE:
            self._constant += literal << column
        elif column < len(self._columns):
            self._columns[column] ^= {literal}
            if literal not in self._columns[column]:  # x + x = 2x, which halves a square.
                self._bit(literal, column + 1, False)

    def word(self, bits: Word, signed: bool, negative: bool, shift: int = 0) -> None:
        bits, signed = _trim(bits, signed)
        for i, literal in enumerate(bits):
            self._bit(literal, i + shift, negative ^ (signed and i == len(bits) - 1))

    def product(self, a: Word, b: Word, signed: bool, negative: bool) -> None:
        width = len(self._columns)
        (a, a_signed), (b, b_signed) = _trim(a[:width], signed), _trim(b[:width], signed)
        # The multiplier, b, is the operand that makes fewer rows.
        if (max(a) > TRUE, len(a) + (not a_signed)) < (max(b) > TRUE, len(b) + (not b_signed)):
            a, a_signed, b, b_signed = b, b_signed, a, a_signed
        if max(b) <= TRUE:
            value = sum(bit << i for i, bit in enumerate(b)) - (b_signed * b[-1] << len(b))
            for shift, digit in _signed_digits(value):
                self.word(a, a_signed, negative ^ (digit < 0), shift)
        elif len(b) >= _BOOTH_BITS and list(a) != list(b):
            self._booth(a, a_signed, b, b_signed, negative)
        else:
            for j, y in enumerate(b):
                for i, x in enumerate(a):
                    signs = (a_signed and i == len(a) - 1) ^ (b_signed and j == len(b) - 1)
                    self._bit(self._aig.both(x, y), i + j, negative ^ signs)

    def _booth(self, a: Word, a_signed: bool, b: Word, b_signed: bool, negative: bool) -> None:
        """Radix 4: one row of -2a, -a, 0, a or 2a for every two bits of b."""
        aig = self._aig
        rows = (len(b) + (not b_signed) + 1) // 2
        a = [FALSE, *a, *([a[-1]] if a_signed else [FALSE] * 2)]
        b = [FALSE, *b, *[b[-1] if b_signed else FALSE] * 2]
        for row in range(rows):
            low, middle, minus = b[2 * row : 2 * row + 3]
            once = aig.differ(low, middle)
            twice = aig.choose(minus, aig.both(low, middle), aig.both(low ^ 1, middle ^ 1))
            for select in (once, twice):
                aig.load(select, len(a))
            x = [aig.differ(bit, minus) for bit in a]
            bits = [
                aig.either(aig.both(once, x[i]), aig.both(twice, x[i - 1]))
                for i in range(1, len(x))
            ]
            inverted = aig.both(minus, aig.both(low, middle) ^ 1)
            if not a_signed:
                bits[-1] = inverted
            self.word(bits, True, negative, 2 * row)
            self._bit(inverted, 2 * row, negative)

    def rows(self) -> tuple[list[int], list[int]]:
        """Compress to two words, always adding the bits that arrive first."""
        aig = self._aig
        early, late = [], []
        carries: list[int] = []
        for column, literals in enumerate(self._columns):
            bits = [*literals, *carries, self._constant >> column & 1]
            heap = sorted((aig.time(bit), bit) for bit in bits if bit != FALSE)
            carries = []
            while len(heap) > 2:
                half = len(heap) % 2 == 1
                x, y = heapq.heappop(heap)[1], heapq.heappop(heap)[1]
                z = FALSE if half else heapq.heappop(heap)[1]
                odd = aig.differ(x, y)
                carries.append(aig.either(aig.both(x, y), aig.both(odd, z)))
                total = aig.differ(odd, z)
                heapq.heappush(heap, (aig.time(total), total))
            pair = [bit for _, bit in heap] + [FALSE, FALSE]
            early.append(pair[0])
            late.append(pair[1])
        return early, late


def _trim(bits: Word, signed: bool) -> tuple[list[int], bool]:
    """The same number without repeated sign bits or leading zeros."""
    bits = list(bits) or [FALSE]
    signed = signed and bits[-1] != FALSE
    while len(bits) > 1 and bits[-1] == (bits[-2] if signed else FALSE):
        bits.pop()
    return bits, signed


def _signed_digits(value: int) -> Iterator[tuple[int, int]]:
    """The fewest (shift, ±1) whose sum is `value`."""
    shift = 0
    while value:
        if value & 1:
            digit = 2 - value % 4
            value -= digit
            yield shift, digit
        value >>= 1
        shift += 1
