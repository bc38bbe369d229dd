"""What SAPPHIRE's blocks do for one frame, from the N-block on: RAM accesses and logic events."""

import numpy as np

from lanner_model.golden.sapphire import Frame
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire import layout
from lanner_spec.sapphire.build import SapphireBuild


def back_events(model: SapphireModel, frame: Frame) -> dict[str, float]:
    """Logic events. Those that the RTL counts have their counters' names."""
    mixture, poly = model.mixture, model.polynomial
    points, updates = len(frame.descriptors), int(np.count_nonzero(frame.posteriors))
    beats = poly.count * layout.vector_beats(poly.length, poly.bits) if poly else 0
    return {
        "n_elements": points * model.front.dimensions * model.normalisation.passes,
        "deviations": (points * mixture.components + updates) * mixture.dimensions,
        "posteriors": frame.posteriors.size,
        "updates": updates,
        "sum_terms": 2 * updates * mixture.dimensions,
        "fisher_elements": mixture.length,
        "svm_macs": len(frame.dots) * mixture.length,
        "polynomials": frame.polynomial_ran,
        "memory_beats": frame.polynomial_ran * beats,
    }


def back_accesses(
    model: SapphireModel, build: SapphireBuild, frame: Frame
) -> dict[str, tuple[float, float]]:
    """Reads and writes of each memory, by its name in `Banks`."""
    mixture = model.mixture
    points, updates = len(frame.descriptors), int(np.count_nonzero(frame.posteriors))
    touched = int(frame.posteriors.any(axis=0).sum())
    words, steps = mixture.dimensions // build.fisher_lanes, mixture.length // build.svm_lanes
    pooled = points * model.front.dimensions * model.normalisation.passes
    walked = (frame.posteriors.size + updates) * words
    # A component's first update reads nothing, and only touched components are scanned, twice.
    sums = (updates + touched) * words, updates * words
    return {
        "pooled": (2 * pooled, pooled),
        "queue": (points * words, points * words),
        "descriptor": (walked, points * words),
        "gaussians": (walked, 0),
        "distances": (frame.posteriors.size, frame.posteriors.size),
        "likelihoods": (2 * frame.posteriors.size, frame.posteriors.size),
        "weights": (4 * mixture.components, 0),
        "mean_sums": sums,
        "variance_sums": sums,
        "fisher_vector": (len(frame.dots) * (steps + 1), steps),
        "linear_vector": (steps + 1, 0),
    }
