"""The energy by which models are compared."""

import numpy as np

from lanner_model.cost.neue import estimate, smallest_build
from lanner_model.golden.falcon import run
from lanner_model.models.falcon import FalconModel


def energy_uj(model: FalconModel, images: np.ndarray) -> float:
    """The mean estimate, on the least SRAM that holds the model; InputError if none does."""
    return estimate(model, smallest_build(model), run(model, images)).energy_uj
