"""What `verify` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict


class FirstMismatch(TypedDict):
    """None stands for a missing value."""

    image: str
    stage: str
    index: int
    expected: int | None
    got: int | None


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It passed if `mismatches` is zero."""

    images: int
    mismatches: int
    values_compared: int
    first_mismatch: FirstMismatch | None
    build: str
    backend: str
    simulator: str
    traced: bool
    """False if the Verilog has no trace port, so that scores and checksums were compared."""
    cycles_per_image: float
    counters_per_image: dict[str, float]
    simulated_cycles_per_second: float
    """For each simulator that ran, while images were streaming."""
    stages_reached: dict[str, int]
    """How many images ran each stage."""
    float_errors: dict[str, float]
    """Each stage's largest error against the float reference, as a share of full scale."""
    float_error_images: int
    waves: Path | None

    @property
    def failure(self) -> str | None:
        """The first mismatch in one line, if there is one."""
        if self.first_mismatch is None:
            return None
        first = {k: "nothing" if v is None else v for k, v in self.first_mismatch.items()}
        return (
            f"FAIL: {self.mismatches:,} mismatches; the first is in image {first['image']}, "
            f"stage {first['stage']}, index {first['index']}: "
            f"expected {first['expected']}, got {first['got']}"
        )
