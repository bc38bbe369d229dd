"""The figures of a FALCON tree that filters frames."""

from dataclasses import dataclass
from typing import ClassVar

from lanner.results.detector import DetectorEvaluation


@dataclass(frozen=True)
class FilterTreeEvaluation(DetectorEvaluation):
    kind: ClassVar[str] = "filter_tree"
    accuracy: float
    """The share of the data's frames that are rightly sent or rightly dropped."""
    float_accuracy: float | None
    macs_per_image: float
    fallback_share: float
