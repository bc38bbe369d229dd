"""A FALCON tree's figures."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from lanner.results.power import Power
from lanner.results.priced_in import PricedIn

if TYPE_CHECKING:
    from lanner_model.train.falcon.baselines import Rung


@dataclass(frozen=True)
class CurvePoint:
    delta: float
    diverged_share: float
    accuracy: float
    energy_uj: float


@dataclass(frozen=True)
class Baseline:
    accuracy: float
    energy_uj: float
    energy_ratio: float
    """Its energy over the tree's."""
    macs_per_image: float
    reached: bool
    """False if no rung reached the tree's validation accuracy; this is then the most accurate."""
    seeds: int
    chosen: "Rung"
    ladder: "list[Rung]"


@dataclass(frozen=True)
class FalconEvaluation:
    """Means per image. Energies are estimates."""

    kind: ClassVar[str] = "falcon"
    images: int
    training_copies: int
    """Images left out as copies of training images."""
    on_training_set: bool
    accuracy: float
    float_accuracy: float | None
    macs_per_image: float
    cycles_per_image: float
    latency_cycles: float
    energy_uj: float
    energy_parts_uj: dict[str, float]
    priced_in: PricedIn
    idle_power_uw: float
    average_power_uw: float | None
    """At the frame rate, if one was given, idle time included."""
    power: Power | None
    fallback_share: float
    not_found_share: float
    build: str
    delta: float
    divergence: str
    class_accuracy: dict[str, float]
    node_shares: dict[str, float]
    """The share of the images that ran each node."""
    curve: list[CurvePoint]
    baselines: dict[str, Baseline | None] | None = None
    """`raw` is None if the images have more values than one layer can read."""
    energy_saved_uj: dict[str, float] | None = None
    """From `raw` with no zero gating or T-Buffer to the tree, one change after another."""

    @property
    def delta_matters(self) -> bool:
        """False for a lone network that answers every image, where δ could only lose answers."""
        return self.delta > 0 or len(self.node_shares) > 1
