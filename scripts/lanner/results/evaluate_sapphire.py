"""A SAPPHIRE detector's figures."""

from dataclasses import dataclass
from typing import ClassVar

from lanner.results.detector import DetectorEvaluation


@dataclass(frozen=True)
class SapphireEvaluation(DetectorEvaluation):
    kind: ClassVar[str] = "sapphire"
    polynomial_share: float
