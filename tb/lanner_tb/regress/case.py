"""What a regression test is given, and the steps that the tests share."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanner_model import kinds
from lanner_spec.build import Build
from lanner_spec.errors import CheckError
from lanner_spec.image import MemoryImage
from lanner_tb.check import Outcome, check_batch
from lanner_tb.host import Host


@dataclass(frozen=True)
class Case:
    """A model that fits a build, and images for it."""

    seed: int
    build: Build
    model: Any
    images: NDArray[np.uint8]
    covered: set[str] = field(default_factory=set)
    """A test leaves here the bins of functional coverage that it reached."""

    @functools.cached_property
    def image(self) -> MemoryImage:
        return kinds.compile_model(self.model, self.build)

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


def require(holds: object, what: str) -> None:
    """An assertion that `python -O` keeps."""
    if not holds:
        raise CheckError(f"expected {what}")


def require_errors(host: Host, *names: str) -> None:
    """Exactly these sticky errors are set. They stay until a 1 is written, which it then is."""
    address = host.fields["common.error.bus"].address
    host.pins.write(address, np.zeros(1, np.uint32))
    found = host.take_errors()
    require(sorted(found) == sorted(names), f"the errors {list(names)}, not {found}")


def require_exact(host: Host, model: Any, images: NDArray[np.uint8]) -> Outcome:
    """The loaded `model` gives every value right, and sets no error."""
    outcome = check_batch(host, model, images)
    if outcome.first:
        raise CheckError(f"image {outcome.first.image}, {outcome.first}")
    return outcome


def require_next_frame(host: Host, case: Case) -> None:
    require_exact(host, case.model, case.images[-1:])
