"""What `report` returns."""

from dataclasses import dataclass
from pathlib import Path

from lanner.results.evaluation import Evaluation
from lanner.results.filter import Filtering
from lanner.results.verify import Verification


@dataclass(frozen=True)
class Report:
    path: Path
    evaluation: Evaluation | Filtering
    """For a video, what `filter` would give."""
    verification: Verification | None
    failure: str | None
    """Why the RTL failed its check, if it did. The page is written all the same."""
