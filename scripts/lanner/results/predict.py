"""What `predict` returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Prediction:
    path: str
    """The file as it was given, or `images[N]` for an image in memory."""
    label: str
    score: float
    """Of a detector's several objects, the label and score are those of the best."""
    fired: list[str] = field(default_factory=list, hash=False)
    """The objects whose scores reach the threshold."""
    scores: dict[str, float] = field(default_factory=dict, hash=False)
    """Of every object that the model looks for. A tree that is no filter has none."""
