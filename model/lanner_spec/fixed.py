"""Fixed-point number formats."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Q:
    """An integer of `bits` bits, the sign among them, that stands for itself over 2**`frac`."""

    bits: int
    frac: int = 0
    signed: bool = False

    @property
    def min(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def max(self) -> int:
        return (1 << self.bits - self.signed) - 1

    @property
    def limits(self) -> tuple[int, int]:
        return self.min, self.max

    @property
    def one(self) -> int:
        """The integer that stands for 1.0."""
        return 1 << self.frac

    @property
    def shape(self) -> range:
        """Every integer of the format. Amaranth takes it as the shape of a signal."""
        return range(self.min, self.max + 1)
