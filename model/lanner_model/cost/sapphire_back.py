"""What SAPPHIRE's blocks do for one frame, from the N-block on: RAM accesses and logic events."""

import numpy as np

from lanner_model.golden.sapphire import Frame
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire import layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_banks import Bank
from lanner_spec.sapphire.front_formats import MAX_POINTS, POOLED
from lanner_spec.streams import WORD_BITS


def back_banks(build: SapphireBuild) -> dict[str, Bank]:
    """Every RAM, by what it holds."""
    lanes, words = build.fisher_lanes, build.max_terms // build.fisher_lanes
    means, variances = layout.sum_bits(MAX_POINTS)
    vector = Bank(2 * build.max_terms // build.svm_lanes, build.svm_lanes * f.FISHER.bits)
    return {
        "pooled": Bank(build.max_dimensions, POOLED.bits, 2),
        "queue": Bank(build.queue_bytes // lanes, lanes * f.DESCRIPTOR.bits),
        "descriptor": Bank(-(-build.max_dimensions // lanes), lanes * f.DESCRIPTOR.bits),
        "gaussians": Bank(words, lanes * layout.GAUSSIAN_BITS),
        "components": Bank(2 * f.MAX_COMPONENTS, WORD_BITS, 3),
        "mean_sums": Bank(words, lanes * means),
        "variance_sums": Bank(words, lanes * variances),
        "fisher_vector": vector,
        "linear_vector": vector,
    }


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
    """Reads and writes of each of `back_banks`."""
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
        "components": (
            3 * frame.posteriors.size + 4 * mixture.components,
            2 * frame.posteriors.size,
        ),
        "mean_sums": sums,
        "variance_sums": sums,
        "fisher_vector": (len(frame.dots) * (steps + 1), steps),
        "linear_vector": (steps + 1, 0),
    }
