"""What `report` returns."""

from dataclasses import dataclass
from pathlib import Path

from lanner.results.evaluation import Evaluation
from lanner.results.verify import Verification


@dataclass(frozen=True)
class Report:
    path: Path
    evaluation: Evaluation
    verification: Verification | None
    failure: str | None
    """Why the RTL failed its check, if it did. The page is written all the same."""
