"""Where a detector's threshold goes, from its integer scores on frames that it did not learn."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.evaluate.detection import at_coverage

Scores = NDArray[np.int64]


def threshold_for(scores: Scores, positive: NDArray[np.bool_], coverage: float) -> int:
    """The threshold that a new positive frame passes with probability `coverage`.

    Few positives make that uncertain, so it drops by up to one standard error of the coverage,
    for as long as that lets no more negatives through.
    """
    error = np.sqrt(coverage * (1 - coverage) / positive.sum())
    misses = np.clip([1 - coverage, 1 - coverage - error], 0, 1)
    # The k-th lowest of n scores lies above a new score with probability k / (n + 1).
    level, safe = np.quantile(scores[positive], misses, method="weibull")
    level = min(level, at_coverage(scores, positive, coverage).threshold)
    below = scores[~positive & (scores < level)]
    return int(np.floor(min(level, (below + 1).max(initial=int(safe)))))


def band_for(cheap: Scores, dear: Scores) -> int:
    """How near to its threshold, which is 0, the cheap score must be for the dear one to decide.

    The band holds every frame on which the two disagreed, and their usual gap.
    """
    disputed = np.abs(cheap[(cheap >= 0) != (dear >= 0)])
    return max(int(disputed.max(initial=0)), int(np.std(cheap - dear))) + 1
