"""What memory costs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

OFF_CHIP_PJ_PER_BYTE = 100.0
BITS_PER_KIB = 8 * 1024


@dataclass(frozen=True)
class Bank:
    """A single-port RAM."""

    read_pj: float
    write_pj: float
    leakage_mw: float
    area_mm2: float
    cycle_ns: float
    """The shortest clock period."""
    access_ns: float
    """From the clock edge to the data."""


class Sram(Protocol):
    """What a process offers: a table of banks, or macros."""

    @property
    def name(self) -> str: ...

    def bank(self, depth: int, width: int) -> Bank: ...


@dataclass(frozen=True)
class SramTable:
    """The banks that a process offers, by their size in KiB and their word's width in bits."""

    name: str
    banks: Mapping[tuple[int, int], Bank]

    def bank(self, depth: int, width: int) -> Bank:
        """A RAM of `depth` words of `width` bits, rounded up to the next size that has figures.

        A word that is wider than any bank's is several banks side by side. A RAM that is deeper
        than the largest bank is several rows of those, of which one wakes at a time.
        """
        widths = sorted({bits for _, bits in self.banks})
        columns = -(-width // widths[-1])
        bits = next(known for known in widths if known * columns >= width)
        sizes = [kib for kib, known in self.banks if known == bits]
        needed_kib = -(-depth * bits // BITS_PER_KIB)
        kib = min((known for known in sizes if known >= needed_kib), default=max(sizes))
        count, one = columns * -(-needed_kib // kib), self.banks[kib, bits]
        return Bank(
            read_pj=columns * one.read_pj,
            write_pj=columns * one.write_pj,
            leakage_mw=count * one.leakage_mw,
            area_mm2=count * one.area_mm2,
            cycle_ns=one.cycle_ns,
            access_ns=one.access_ns,
        )


LOW_LEAKAGE = SramTable(
    "the 45 nm low-leakage table",
    {
        (1, 16): Bank(1.15, 1.36, 36e-6, 0.0034, 0.63, 0.79),
        (1, 32): Bank(1.32, 2.07, 35e-6, 0.0034, 0.63, 0.79),
        (1, 64): Bank(1.67, 3.49, 35e-6, 0.0036, 0.63, 0.79),
        (1, 128): Bank(3.38, 5.11, 39e-6, 0.0053, 0.61, 0.75),
        (2, 16): Bank(1.97, 1.83, 74e-6, 0.0071, 0.67, 0.83),
        (2, 32): Bank(2.23, 2.64, 75e-6, 0.0072, 0.67, 0.83),
        (2, 64): Bank(2.76, 4.24, 74e-6, 0.0075, 0.67, 0.83),
        (2, 128): Bank(3.80, 7.44, 74e-6, 0.0083, 0.67, 0.83),
        (4, 16): Bank(3.52, 2.70, 134e-6, 0.0141, 0.77, 0.87),
        (4, 32): Bank(2.86, 3.73, 142e-6, 0.0132, 0.78, 1.02),
        (4, 64): Bank(3.39, 6.45, 140e-6, 0.0135, 0.78, 1.02),
        (4, 128): Bank(4.43, 11.89, 141e-6, 0.0143, 0.78, 1.02),
        (8, 16): Bank(4.80, 3.24, 257e-6, 0.0257, 0.89, 1.06),
        (8, 32): Bank(5.25, 4.79, 255e-6, 0.0257, 0.89, 1.06),
        (8, 64): Bank(6.14, 7.88, 257e-6, 0.0263, 0.89, 1.06),
        (8, 128): Bank(7.92, 14.05, 256e-6, 0.0277, 0.89, 1.06),
        (16, 16): Bank(9.17, 4.96, 477e-6, 0.0508, 1.10, 1.14),
        (16, 32): Bank(9.98, 6.87, 471e-6, 0.0500, 1.10, 1.14),
        (16, 64): Bank(11.61, 10.70, 469e-6, 0.0507, 1.10, 1.14),
        (16, 128): Bank(10.75, 23.22, 498e-6, 0.0506, 1.13, 1.33),
        (32, 16): Bank(10.40, 6.19, 953e-6, 0.1056, 1.10, 1.52),
        (32, 32): Bank(11.79, 8.68, 942e-6, 0.1060, 1.10, 1.52),
        (32, 64): Bank(17.04, 15.40, 924e-6, 0.0949, 1.34, 1.41),
        (32, 128): Bank(20.31, 27.53, 927e-6, 0.0975, 1.34, 1.41),
        (64, 16): Bank(15.31, 10.39, 1717e-6, 0.2316, 1.54, 1.82),
        (64, 32): Bank(17.80, 13.47, 1717e-6, 0.2387, 1.54, 1.81),
        (64, 64): Bank(25.87, 19.65, 1670e-6, 0.2090, 1.65, 1.66),
        (64, 128): Bank(39.33, 36.04, 1652e-6, 0.1880, 1.89, 1.57),
        (128, 16): Bank(18.20, 13.20, 3394e-6, 0.4437, 1.54, 2.28),
        (128, 32): Bank(25.30, 16.88, 3358e-6, 0.4166, 1.65, 2.11),
        (128, 64): Bank(32.29, 26.07, 3341e-6, 0.4296, 1.65, 2.11),
        (128, 128): Bank(50.26, 46.97, 3304e-6, 0.4135, 1.89, 2.01),
        (256, 16): Bank(23.92, 18.92, 6788e-6, 0.8922, 1.54, 2.90),
        (256, 32): Bank(32.92, 24.42, 6675e-6, 0.8216, 1.65, 2.72),
        (256, 64): Bank(44.72, 38.49, 6681e-6, 0.8721, 1.65, 2.73),
        (256, 128): Bank(76.12, 63.68, 6269e-6, 0.8876, 3.21, 2.48),
    },
)
"""From CACTI 7.0 at 45 nm and 300 K, with low-standby-power cells and periphery."""

_chosen: ContextVar[Sram] = ContextVar("sram", default=LOW_LEAKAGE)


def chosen() -> Sram:
    """The SRAM that the cost models go by: `LOW_LEAKAGE`, unless inside `priced_with`."""
    return _chosen.get()


def bank(depth: int, width: int) -> Bank:
    """A RAM of the chosen SRAM."""
    return chosen().bank(depth, width)


@contextmanager
def priced_with(sram: Sram) -> Iterator[None]:
    """Choose the SRAM for a block or a function, in this thread only."""
    token = _chosen.set(sram)
    try:
        yield
    finally:
        _chosen.reset(token)
