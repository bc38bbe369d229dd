"""The system's entry in the table of cores: SAPPHIRE's detectors in front of NeuE's trees."""

from lanner_model import kinds
from lanner_model.kinds.kind import Pixels
from lanner_model.models.system import SystemModel
from lanner_spec.build import flatten
from lanner_spec.system import SystemBuild
from lanner_tb.chance import Random
from lanner_tb.check import Outcome
from lanner_tb.cores.neue.core import NEUE
from lanner_tb.cores.sapphire import detectors
from lanner_tb.cores.sapphire.core import SAPPHIRE
from lanner_tb.regress.case import Bounds, Case, Core

SystemCase = Case[SystemModel, SystemBuild]


def random_system(build: SystemBuild, seed: int, random: Random) -> tuple[SystemModel, Pixels]:
    detector, frames = SAPPHIRE.draw(build.sapphire, seed, random)
    tree, _ = NEUE.draw(build.neue, seed, random)
    return SystemModel(detector, tree), frames


def tiny_system(seed: int, count: int) -> tuple[SystemModel, Pixels]:
    detector, frames = SAPPHIRE.tiny(seed, count)
    tree, _ = NEUE.tiny(seed, count)
    return SystemModel(detector, tree), frames


def self_tests() -> list[tuple[SystemModel, Pixels]]:
    """Each with a frame that is dropped and one that is kept."""
    tests = []
    for detector, _ in SAPPHIRE.self_tests():
        frames = detectors.random_frames(0, 8, detector.size)
        kept, _ = kinds.kind_of(detector).predict(detector, frames)
        both = frames[[kept.argmin(), kept.argmax()]]
        tests += [(SystemModel(detector, tree), both) for tree, _ in NEUE.self_tests()]
    return tests


def reached(case: SystemCase, outcome: Outcome) -> set[str]:
    labels, _ = kinds.kind_of(case.model).predict(case.model, case.images)
    return {"dropped" if label == len(case.model.classes) - 1 else "kept" for label in labels}


def counts(case: SystemCase) -> Bounds:
    """Each engine's counters are checked in its own core."""
    return {}


SYSTEM = Core(
    build_class=SystemBuild,
    random_parameters=flatten({core.name: core.random_parameters for core in (NEUE, SAPPHIRE)}),
    small_parameters=flatten({core.name: core.small_parameters for core in (NEUE, SAPPHIRE)}),
    draw=random_system,
    tiny=tiny_system,
    self_tests=self_tests,
    bins=frozenset({"kept", "dropped"}),
    reached=reached,
    counts=counts,
    counters_in_reset=("system.awake_cycles",),  # NeuE is woken in order to be reset
)
