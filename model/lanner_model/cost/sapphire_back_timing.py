"""The cycles that each of SAPPHIRE's blocks needs, from the N-block on, when it waits for nothing.

Constants are the states of each block's controller and the latencies of its pipelines.
"""

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire import layout
from lanner_spec.sapphire.build import SapphireBuild

_NORM_CYCLES = 17
"""For each element of the Fisher vector."""


class BackDurations:
    """Each attribute is for one point or, from `finish` on, for one frame."""

    def __init__(self, model: SapphireModel, build: SapphireBuild, memory_latency: int) -> None:
        self._deep = int(build.deep_pipelines)
        self._time_descriptor(model, build)
        self._time_fisher(model, build)
        self._time_svm(model, build, memory_latency)

    def _time_descriptor(self, model: SapphireModel, build: SapphireBuild) -> None:
        settings, elements = model.normalisation, model.front.dimensions
        latency = 3 + 3 * self._deep
        self.root = (f.ROOT.bits + 1) * settings.root
        """What each pooled value takes to enter the N-block, beyond one cycle."""
        gain = f.length_format(build.max_dimensions).bits + f.GAIN.bits + 2
        measure, write_back = 1 + elements + latency + gain, elements * (latency + 1)
        self.scale = 1 + settings.length(model.front) + latency
        self.normalise = measure + (settings.passes - 1) * (measure + write_back) + self.scale
        self.embed = 0
        if embedding := model.embedding:
            self.embed = embedding.products + embedding.outputs * (5 + 2 * self._deep) + 1

    def _time_fisher(self, model: SapphireModel, build: SapphireBuild) -> None:
        mixture = model.mixture
        self.words = mixture.dimensions // build.fisher_lanes
        # With one lane the queue is written in every cycle, so it cannot be read meanwhile.
        self.through_queue = 3 + self.words * (build.fisher_lanes == 1 and not model.embedding)
        self._measure = mixture.components * (self.words + 1) + 8 + 6 * self._deep
        self.finish = _NORM_CYCLES * mixture.length + 65

    def _time_svm(self, model: SapphireModel, build: SapphireBuild, memory_latency: int) -> None:
        steps = model.mixture.length // build.svm_lanes + 2 + 2 * self._deep
        product = max(f.dot_format(build.max_terms).bits, f.KERNEL.bits) + 2
        argument = steps + 2 + product + 2 * build.polynomial
        judge = 4 + self._deep
        self.linear = len(model.objects) * (argument + product + judge)
        self.packet = len(layout.Word) + len(model.others)
        self.polynomial = 0.0
        if poly := model.polynomial:
            window = layout.BURST_BEATS * layout.BURSTS_IN_FLIGHT
            beats = layout.vector_beats(poly.length, poly.bits)
            # The port asks for more only as the lanes use up what it has asked for.
            work = argument + (poly.raisings + 1) * product
            burst = work / beats * layout.BURST_BEATS
            each = max(work, beats * (memory_latency + burst + 2) / window)
            first = max(memory_latency + 4, argument * poly.is_radial)
            self.polynomial = first + work + (poly.count - 1) * each + judge

    def fisher(self, shared: NDArray[np.bool_]) -> NDArray[np.int64]:
        """[T, K] posteriors that are not zero, to each point's cycles once it has been loaded.

        A posterior is taken when it is ready and the update for the one before is done.
        """
        ready = np.where(shared, 11, 2) + 2 * self._deep
        updated = np.pad(shared[:, :-1], ((0, 0), (1, 0))) * (self.words + 1 + 4 * self._deep)
        return self._measure + np.maximum(ready, updated).sum(axis=1) + shared[:, -1] * self.words


def slowest_sharing(mixture: Mixture) -> NDArray[np.bool_]:
    """[K]: the posteriors that are not zero in the slowest point that there can be."""
    most = min(mixture.components, 1 << mixture.cutoff)
    # A division hides behind the update before it, unless a zero comes between them.
    pairs = min(most - 1, mixture.components - most)
    spread = [True, False] * pairs + [True] * (most - pairs)
    return np.array([False] * (mixture.components - len(spread)) + spread)
