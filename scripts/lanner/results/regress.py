"""What `regress` returns."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Failure:
    test: str
    cause: str
    replay: str
    """The command that runs it again, with waves."""


@dataclass(frozen=True)
class Regression:
    tests: int
    failures: list[Failure]
    functional_coverage: dict[str, float]
    """For each core, the share of its bins that passing tests reached."""
    bins_missed: dict[str, list[str]]
    junit: Path
