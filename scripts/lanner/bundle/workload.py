"""A model and a few of its test images, for commands that run them only when asked to."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model import kinds
from lanner_model.data import open_data
from lanner_model.io.files import StrPath
from lanner_model.models.file import load_model
from lanner_model.models.model import Model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.image import MemoryImage


@dataclass(frozen=True)
class Workload:
    model: Model
    build: str
    image: MemoryImage
    images: NDArray[np.uint8]


def load_workload(
    core: str,
    model: StrPath | None,
    data: StrPath | None,
    build: BuildChoice,
    count: int,
    pixels: int | None,
) -> Workload | None:
    """Up to `count` images, spread over the test set; fewer if they have more than `pixels`."""
    if model is None and data is None:
        return None
    if model is None or data is None:
        raise InputError("--model and --data go together")
    loaded = load_model(model, kinds.kind_on(core).model_class.kind)
    name, image = kinds.fit_build(loaded, build)
    dataset = open_data(data, "test").shrunk_for(loaded)
    if pixels:
        count = min(count, max(1, pixels // math.prod(loaded.size)))
    return Workload(loaded, name, image, dataset.load(loaded.size, dataset.spread(count)))
