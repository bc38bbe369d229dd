"""The processes that an estimate's prices come from."""

from dataclasses import dataclass
from typing import Self

from lanner_model.prices import sram
from lanner_spec.build import Build


@dataclass(frozen=True)
class PricedIn:
    """Other SRAM changes neither the logic's prices nor the clock."""

    logic: str
    sram: str

    @classmethod
    def of(cls, build: Build) -> Self:
        return cls(f"Nangate 45 nm at {build.clock_mhz:g} MHz", sram.chosen().name)
