"""What a model remembers of its training images. It changes no label or score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

_FINGERPRINTS, _ASPECTS = "seen.fingerprints", "seen.aspects"


@dataclass(frozen=True, eq=False)
class Seen:
    """Empty for a model that was trained elsewhere, or that has no record."""

    fingerprints: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Of the images, sorted, so that copies of them can be kept out of a score."""
    aspects: tuple[float, float] | None = None
    """A detector's least and greatest width over height."""

    def __post_init__(self) -> None:
        if self.fingerprints.dtype != np.uint64 or self.fingerprints.ndim != 1:
            raise ValueError(f"{_FINGERPRINTS} must be a row of uint64")
        aspects = self.aspects
        if aspects is not None and not (len(aspects) == 2 and 0 < aspects[0] <= aspects[1] < 2**32):
            raise ValueError(f"{_ASPECTS} must be two ratios, the lesser first")

    def __or__(self, other: "Seen") -> "Seen":
        """What either saw."""
        ends = [*(self.aspects or ()), *(other.aspects or ())]
        aspects = (min(ends), max(ends)) if ends else None
        return Seen(np.union1d(self.fingerprints, other.fingerprints), aspects)

    def pack(self) -> dict[str, np.ndarray]:
        arrays = {_FINGERPRINTS: self.fingerprints, _ASPECTS: np.array(self.aspects or ())}
        return {name: array for name, array in arrays.items() if array.size}

    @classmethod
    def unpack(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        aspects = tuple(arrays[_ASPECTS].tolist()) if _ASPECTS in arrays else None
        return cls(arrays.get(_FINGERPRINTS, np.zeros(0, np.uint64)), aspects)
