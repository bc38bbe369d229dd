"""A process's SRAM macros, and how a RAM of any shape is tiled from them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lanner_model.prices.sram import Bank


class Pinout(NamedTuple):
    """A single-port macro whose controls are active high, and whose output holds the last read."""

    clock: str
    enable: str
    write: str
    read: str
    address: str
    data_in: str
    data_out: str
    mask: str | None
    """One write enable for each bit."""
    ties: Mapping[str, int]
    """The level of each other input."""


@dataclass(frozen=True, eq=False)
class Macro:
    name: str
    address_bits: int
    width: int
    bank: Bank
    inputs: Mapping[str, int]
    """The width of each input."""
    toggle_pj: Mapping[str, float]
    """What a transition costs on one bit of each input but the clock."""
    pin_load_ff: float
    pinout: Pinout | None
    """None if the pins follow no known convention: Liberty does not say what they mean."""
    liberty: str = field(repr=False)
    """The text of the file that defines it."""

    @property
    def depth(self) -> int:
        return 1 << self.address_bits

    @property
    def has_mask(self) -> bool:
        return self.pinout is None or self.pinout.mask is not None


class Column(NamedTuple):
    """A macro that holds some bits of the word, from `low` up. It may have more to spare."""

    macro: Macro
    low: int
    bits: int


@dataclass(frozen=True)
class Tiling:
    """Macros of one depth side by side, in rows of which one wakes at a time."""

    columns: tuple[Column, ...]
    rows: int

    @property
    def bank(self) -> Bank:
        """The macros' figures together, without the logic that joins them."""
        banks = [column.macro.bank for column in self.columns]
        return Bank(
            read_pj=sum(bank.read_pj for bank in banks),
            write_pj=sum(bank.write_pj for bank in banks),
            leakage_mw=self.rows * sum(bank.leakage_mw for bank in banks),
            area_mm2=self.rows * sum(bank.area_mm2 for bank in banks),
            cycle_ns=max(bank.cycle_ns for bank in banks),
            access_ns=max(bank.access_ns for bank in banks),
        )


@dataclass(frozen=True)
class Macros:
    """The macros that a design may use."""

    name: str
    macros: tuple[Macro, ...]

    def bank(self, depth: int, width: int) -> Bank:
        return self.tile(depth, width).bank

    def tile(self, depth: int, width: int, lanes: int = 1) -> Tiling:
        """The tiling of least area, for a word with so many write lanes."""
        return _smallest_tiling(self.macros, depth, width, lanes)


@lru_cache(maxsize=256)
def _smallest_tiling(macros: tuple[Macro, ...], depth: int, width: int, lanes: int) -> Tiling:
    tilings = _tilings(macros, depth, width, lanes)
    return min(tilings, key=lambda tiling: (tiling.bank.area_mm2, tiling.bank.read_pj))


def _tilings(macros: Sequence[Macro], depth: int, width: int, lanes: int) -> Iterator[Tiling]:
    """Macros with a write mask may hold several lanes. Any macro may hold a lane of its own."""
    lane_bits = width // lanes
    for words in sorted({macro.depth for macro in macros}):
        alike, rows = [macro for macro in macros if macro.depth == words], -(-depth // words)
        if masked := [macro for macro in alike if macro.has_mask]:
            yield Tiling(_cover(masked, width), rows)
        lane = _cover(alike, lane_bits)
        starts = range(0, width, lane_bits)
        yield Tiling(tuple(c._replace(low=low + c.low) for low in starts for c in lane), rows)


def _cover(macros: Sequence[Macro], width: int) -> tuple[Column, ...]:
    """The macros of least area that hold `width` bits side by side."""
    best: list[tuple[Column, ...]] = [()]
    for bits in range(1, width + 1):
        starts = [(macro, max(bits - macro.width, 0)) for macro in macros]
        choices = [(*best[low], Column(macro, low, bits - low)) for macro, low in starts]
        best.append(min(choices, key=lambda row: sum(c.macro.bank.area_mm2 for c in row)))
    return best[width]
