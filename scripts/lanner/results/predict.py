"""What `predict` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prediction:
    path: str
    """The file as it was given, or `images[N]` for an image in memory."""
    label: str
    score: float
