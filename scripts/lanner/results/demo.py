"""The result of `demo`."""

from dataclasses import dataclass
from pathlib import Path

from lanner.results.evaluate_falcon import FalconEvaluation
from lanner.results.evaluate_sapphire import SapphireEvaluation
from lanner.results.verify import Verification


@dataclass(frozen=True)
class Demo:
    folder: Path
    falcon: FalconEvaluation
    neue: Verification
    detector: SapphireEvaluation
    sapphire: Verification
