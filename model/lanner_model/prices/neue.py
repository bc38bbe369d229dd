"""What one event costs in NeuE, in pJ, at 45 nm. All of it is an estimate."""

from dataclasses import dataclass

import numpy as np

from lanner_model.prices import sram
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
        """For one side of a memory, the mean over some words; by default over all of them."""
        store, banks = self._stores[name], self._banks[name]
        if not banks:
            return Access(*[_FLIP_FLOP_PJ_PER_BIT * store.width] * 2)
        edges = np.cumsum([0, *store.banks])
        start = min(first, store.depth - 1)
        shares = np.diff(np.clip(edges, start, start + (words or store.depth)))
        read, write = shares @ [(bank.read_pj, bank.write_pj) for bank in banks] / shares.sum()
        return Access(float(read), float(write))

    @property
    def sram_leakage_mw(self) -> float:
        sides = ((self._stores[name].sides, banks) for name, banks in self._banks.items())
        return sum(count * bank.leakage_mw for count, banks in sides for bank in banks)
