"""What one event costs in NeuE, in pJ, at 45 nm. All of it is an estimate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lanner_model.prices import sram
from lanner_model.prices.logic import NEUE_LEAKAGE_MW, NEUE_PJ
from lanner_spec.neue.build import NeueBuild

_FLIP_FLOP_PJ_PER_BIT = 0.02
"""To read or write a memory under 1 KiB."""


@dataclass(frozen=True)
class Access:
    read: float
    write: float


class Prices:
    """The prices that depend on a build's memories."""

    def __init__(self, build: NeueBuild) -> None:
        self._stores = build.stores
        self._banks = {
            name: [sram.bank(depth, store.width) for depth in store.banks]
            for name, store in self._stores.items()
        }

    def access(self, name: str, first: int = 0, words: int | None = None) -> Access:
        """The mean over some words of a memory; by default over all of it."""
        store, banks = self._stores[name], self._banks[name]
        if not banks:
            return Access(*[_FLIP_FLOP_PJ_PER_BIT * store.width] * 2)
        edges = np.cumsum([0, *store.banks])
        start = min(first, store.depth - 1)
        shares = np.diff(np.clip(edges, start, start + (words or store.depth)))
        read, write = shares @ [(bank.read_pj, bank.write_pj) for bank in banks] / shares.sum()
        return Access(float(read), float(write))

    @cached_property
    def leakage_mw(self) -> float:
        """Of the logic and of every bank."""
        banks = (bank for store in self._banks.values() for bank in store)
        return NEUE_LEAKAGE_MW + sum(bank.leakage_mw for bank in banks)

    @property
    def leakage(self) -> float:
        """Per cycle."""
        return self.leakage_mw * 1000 / NeueBuild.clock_mhz

    @property
    def waiting(self) -> float:
        """A cycle in which nothing is computed."""
        return self.leakage + NEUE_PJ["cycles"]
