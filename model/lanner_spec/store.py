"""How a memory is cut into SRAM banks."""

from dataclasses import dataclass

KIB = 1024


@dataclass(frozen=True)
class Store:
    """A single-port memory, or several `sides` of that shape which work at the same time.

    Under 1 KiB in all it is flip-flops, and has no banks.
    """

    depth: int
    width: int
    bank_kib: int
    sides: int = 1
    halved: bool = False
    """The first bank is two of half the size."""
    small_end: bool = False
    """The last whole bank, and what follows it, are banks of 1 KiB."""

    @property
    def address_bits(self) -> int:
        return max(1, (self.depth - 1).bit_length())

    @property
    def banks(self) -> tuple[int, ...]:
        """The depths of one side's banks: powers of two, in an order that aligns them all."""
        size = self.depth * self.width // 8
        if size * self.sides < KIB:
            return ()
        full, rest = divmod(-(-size // KIB), self.bank_kib)
        small = [1 << bit for bit in reversed(range(rest.bit_length())) if rest >> bit & 1]
        if self.small_end:
            full, small = max(full - 1, 0), [1] * (rest + self.bank_kib * bool(full))
        sizes = [self.bank_kib // 2] * 2 * self.halved + [self.bank_kib] * (full - self.halved)
        return tuple(kib * KIB * 8 // self.width for kib in sizes + small)
