"""Fields packed into words."""

from collections.abc import Mapping
from typing import Any


def pack_fields(widths: Mapping[str, int], values: Mapping[str, Any]) -> Any:
    """The values side by side, the first field lowest, each modulo its width.

    They are Python integers, or int64 arrays if all the fields fit 63 bits.
    """
    if values.keys() != widths.keys():
        raise ValueError(f"wrong fields: {sorted(values.keys() ^ widths.keys())}")
    packed = 0
    for name, bits in reversed(list(widths.items())):
        packed = packed << bits | values[name] % (1 << bits)
    return packed


def split_words(packed: int, bits: int, count: int) -> list[int]:
    """`packed` as `count` words of `bits` bits, the lowest first."""
    return [(packed >> bits * n) % (1 << bits) for n in range(count)]


def power_of_two(least: int) -> int:
    """The smallest power of two that is at least `least`."""
    return 1 << (least - 1).bit_length()
