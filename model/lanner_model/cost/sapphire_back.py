"""What SAPPHIRE's blocks do for one frame, from the N-block on: RAM accesses and logic events."""

import numpy as np

from lanner_model.golden.sapphire import Frame
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire import layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import WORD_BITS


def back_events(model: SapphireModel, frame: Frame) -> dict[str, float]:
    """Logic events. Those that the RTL counts have their counters' names."""
    mixture, poly = model.mixture, model.polynomial
    points, updates = len(frame.descriptors), int(np.count_nonzero(frame.posteriors))
    beats = poly.count * layout.vector_beats(poly.length, poly.bits) if poly else 0
    return {
        "n_elements": points * model.front.dimensions * model.normalisation.passes,
        "roots": points * model.front.dimensions * model.normalisation.root,
        "e_macs": points * model.embedding.products if model.embedding else 0,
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
    mixture, embedding, settings = model.mixture, model.embedding, model.normalisation
    points, updates = len(frame.descriptors), int(np.count_nonzero(frame.posteriors))
    words, steps = mixture.dimensions // build.fisher_lanes, mixture.length // build.svm_lanes
    pooled = points * model.front.dimensions * settings.passes
    extras = points * (settings.values(model.front) - model.front.dimensions)
    walked = (frame.posteriors.size + updates) * words
    # The first point clears the sums, and each kind of sum is scanned twice.
    cleared = mixture.components * words * bool(points)
    machines = len(model.objects) + frame.polynomial_ran
    accesses: dict[str, tuple[float, float]] = {
        "pooled": (2 * pooled + extras, pooled + extras),
        "queue": (points * words, points * words),
        "descriptor": (walked, points * words),
        "gaussians": (_reads(walked, build.fisher_lanes * layout.GAUSSIAN_BITS), 0),
        "distances": (frame.posteriors.size, frame.posteriors.size),
        "likelihoods": (2 * frame.posteriors.size, frame.posteriors.size),
        "weights": (4 * mixture.components, 0),
        "sums": (updates * words + 4 * cleared, updates * words + cleared),
        "fisher_vector": (len(frame.dots) * steps, steps),
        "linear_vectors": (_reads(len(model.objects) * steps, build.svm_lanes * f.LINEAR.bits), 0),
        "coefficients": (layout.MACHINE_WORDS * machines, 0),
        "packet": (layout.Word.DOTS - layout.Word.POINTS + machines,) * 2,
    }
    if embedding:
        accesses["embedding_input"] = points * embedding.products, points * embedding.inputs
        accesses["embedding"] = points * layout.embedding_words(embedding.spans), 0
    return accesses


def _reads(entries: int, entry_bits: int) -> float:
    """Narrow entries of a table share a word, which is read once."""
    return entries * min(entry_bits / WORD_BITS, 1)
