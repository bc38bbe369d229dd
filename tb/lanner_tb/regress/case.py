"""What the regression needs of a core, and what it gives each test."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from lanner_model import kinds
from lanner_model.kinds.kind import Pixels
from lanner_model.models.model import Model
from lanner_spec.build import Build
from lanner_spec.errors import CheckError, InputError
from lanner_spec.image import MemoryImage
from lanner_tb.chance import Random, any_seed
from lanner_tb.check import Outcome
from lanner_tb.host import Host

M = TypeVar("M", bound=Model)
B = TypeVar("B", bound=Build)
Drawer = Callable[[B, int, Random], tuple[M, Pixels]]
"""Makes a model and its images from a build and a seed. They need not be legal, nor fit."""
Bounds = dict[str, tuple[float, float]]
"""The least and the most that each counter may show."""

_TRIES = 50
_REMEMBERED = 128
"""Drawn models. A seed's tests share them, and so do runs with seeded faults."""


@dataclass(frozen=True, kw_only=True)
class Core(Generic[M, B]):
    """All that is particular to one core."""

    build_class: type[B]
    random_parameters: Mapping[str, Sequence[int]]
    """The values that random builds choose from."""
    small_parameters: Mapping[str, int]
    """A build that is quick to simulate, yet holds every drawn model."""
    other_datapath: str | None = None
    """A named build that has a datapath of its own, which even a short regression must meet."""

    draw: Drawer[B, M]
    tiny: Callable[[int, int], tuple[M, Pixels]]
    """From a seed and a count: a model, and that many frames that take few cycles each."""
    self_tests: Callable[[], list[tuple[M, Pixels]]]
    """For a bundle's testbench, so small enough for Icarus. The most thorough comes first."""

    bins: frozenset[str]
    """Functional coverage: the modes and paths that a regression must reach."""
    reached: Callable[["Case[M, B]", Outcome], Iterable[str]]
    """The bins that all the images of a case reach."""
    counts: Callable[["Case[M, B]"], Bounds]
    """What its counters show after all the images of a case, back to back."""
    timed_counters: tuple[str, ...] = ()
    """Those of its own counters that a slow bus changes."""
    counters_in_reset: tuple[str, ...] = ()
    """Those that need not be zero after a reset."""

    random_tests: tuple[Callable[[Host, "Case[M, B]"], None], ...] = ()
    """Its own tests that every seed runs."""
    directed_tests: tuple[Callable[[Host, "Case[M, B]"], None], ...] = ()

    @property
    def name(self) -> str:
        return self.build_class.core

    @property
    def optional_units(self) -> list[str]:
        """The switches that the small build turns on."""
        return [name for name, value in self.small_parameters.items() if value is True]

    @property
    def small_build(self) -> B:
        return self.build_class.preset(trace=True, **self.small_parameters)

    def case(self, build: B, seed: int, draw: Drawer[B, M] | None = None) -> "Case[M, B]":
        """The first model of `seed` that is legal, and fits `build`."""
        return Case(self, seed, build, *_first_that_fits(draw or self.draw, build, seed))


@dataclass(frozen=True)
class Case(Generic[M, B]):
    """A model that fits a build, and images for it."""

    core: Core[M, B]
    seed: int
    build: B
    model: M
    images: Pixels
    covered: set[str] = field(default_factory=set)
    """A test leaves here the bins of functional coverage that it reached."""

    @functools.cached_property
    def image(self) -> MemoryImage:
        return kinds.compile_model(self.model, self.build)

    def random(self) -> Random:
        return np.random.default_rng(self.seed)

    def tiny(self, count: int) -> "Case[M, B]":
        """A case on the same build, with `count` frames that take few cycles each."""

        def draw(build: B, seed: int, random: Random) -> tuple[M, Pixels]:
            return self.core.tiny(any_seed(random), count)

        return self.core.case(self.build, self.seed, draw)

    def following(self) -> "Case[M, B]":
        """The next seed's case on the same build."""
        return self.core.case(self.build, self.seed + 1)


AnyCore = Core[Model, Build]
AnyCase = Case[Model, Build]
Test = Callable[[Host, AnyCase], None]


@functools.lru_cache(_REMEMBERED)
def _first_that_fits(draw: Drawer[B, M], build: B, seed: int) -> tuple[M, Pixels]:
    random = np.random.default_rng(seed)
    for _ in range(_TRIES):
        try:
            model, images = draw(build, seed, random)
            kinds.kind_of(model).compile(model, build)
        except (InputError, ValueError) as error:
            cause = error
        else:
            return model, images
    raise CheckError(f"no model of seed {seed} fits the build: {cause}")
