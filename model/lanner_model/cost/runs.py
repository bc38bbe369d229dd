"""What a golden model did with some images, kept so that it can be priced on many builds."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from lanner_model.cost import neue, sapphire, system
from lanner_model.golden.falcon import run as walk_tree
from lanner_model.golden.sapphire import Frame
from lanner_model.golden.sapphire import run as detect
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_model.ops.downscale import downscale
from lanner_model.ops.walk import Walk
from lanner_spec.build import Build
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.system import SystemBuild


class Spent(NamedTuple):
    """Means per image, for images back to back at the core's own clock."""

    cycles: float
    dynamic_uj: float
    leakage_uj: float
    start_cycles: float = 0
    """What the first image takes more, if `cycles` leaves that out."""
    inner_cycles: float = 0
    """Those for which the engine in a domain of its own works."""

    @classmethod
    def of_tree(cls, cost: neue.Cost) -> Self:
        leakage = cost.parts["leakage"]
        return cls(cost.cycles, cost.energy_uj - leakage, leakage, cost.latency - cost.cycles)

    @classmethod
    def of_detector(cls, cost: sapphire.Estimate) -> Self:
        leakage = cost.parts["leakage"]
        return cls(cost.cycles, cost.energy_uj - leakage, leakage)

    @classmethod
    def of_system(cls, ahead: system.Filtering | None, behind: system.Labelling) -> Self:
        energy = sum(behind.parts.values()) + (ahead.energy_uj if ahead else 0)
        leakage = behind.leakage_uj + (ahead.leakage_uj if ahead else 0)
        return cls(behind.cycles, energy - leakage, leakage, inner_cycles=behind.awake_cycles)

    @property
    def energy_uj(self) -> float:
        return self.dynamic_uj + self.leakage_uj


class Run(Protocol):
    @property
    def model(self) -> Model: ...

    def cost(self, build: Build) -> Spent: ...


@dataclass(frozen=True)
class TreeRun:
    model: FalconModel
    walks: list[Walk]

    @classmethod
    def on(cls, model: FalconModel, images: NDArray[np.uint8]) -> Self:
        return cls(model, list(walk_tree(model, images)))

    def cost(self, build: Build) -> Spent:
        return Spent.of_tree(neue.estimate(self.model, NeueBuild.checked(build), self.walks))


@dataclass(frozen=True)
class DetectorRun:
    model: SapphireModel
    frames: list[Frame]
    shares: NDArray[np.float64]
    """The share of all frames that each stands for."""

    @classmethod
    def on(cls, model: SapphireModel, images: NDArray[np.uint8]) -> Self:
        return cls(model, list(detect(model, images)), np.full(len(images), 1 / len(images)))

    def cost(self, build: Build) -> Spent:
        return Spent.of_detector(
            sapphire.estimate(self.model, SapphireBuild.checked(build), self.frames, self.shares)
        )


@dataclass(frozen=True)
class SystemRun:
    model: SystemModel
    detector: DetectorRun | None
    """With none, only the downscaler sets the pace."""
    thumbnails: NDArray[np.uint8]
    named: NDArray[np.float64]
    """The share of all frames that each thumbnail stands for in NeuE."""

    @classmethod
    def on(cls, model: SystemModel, images: NDArray[np.uint8]) -> Self:
        detector = DetectorRun.on(model.sapphire, images)
        named = detector.shares * [frame.positive for frame in detector.frames]
        return cls(model, detector, downscale(images, model.falcon.size), named)

    def cost(self, build: Build) -> Spent:
        build = SystemBuild.checked(build)
        ahead = None
        if self.detector:
            ahead = system.filtering(self.model, build, self.detector.frames, self.detector.shares)
        behind = system.labelling(self.model, build, self.thumbnails, self.named, ahead)
        return Spent.of_system(ahead, behind)
