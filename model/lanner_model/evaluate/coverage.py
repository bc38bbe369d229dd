"""What a count of positive frames can say about a filter's coverage."""

import math
from collections.abc import Sequence

from lanner_spec.errors import InputError

CONFIDENCE = 0.95


def positives_needed(coverage: float) -> int:
    """The fewest positive frames on which a threshold can be set for `coverage`, which is under 1.

    A new frame scores under all of n earlier ones with probability 1 / (n + 1). So even a threshold
    that passes all n promises a coverage of only n / (n + 1).
    """
    return math.ceil(round(coverage / (1 - coverage), 6))


def check_supported(coverage: float, positives: int, source: object) -> None:
    """Refuse a coverage that the `positives` frames of `source` cannot promise."""
    if coverage < 1 and positives >= positives_needed(coverage):
        return
    needs = f"{positives_needed(coverage):,}" if coverage < 1 else "infinitely many"
    most = math.floor(1000 * positives / (positives + 1)) / 1000
    otherwise = f", or give --coverage {most:g} or less" if positives else ""
    raise InputError(
        f"{source}: a coverage of {coverage:g} needs {needs} positive images, and there are "
        f"{positives:,}; add more{otherwise}"
    )


def coverage_interval(caught: int, positives: int) -> tuple[float, float]:
    """The Clopper-Pearson interval, at `CONFIDENCE`, of the coverage `caught / positives`."""
    from scipy.special import betaincinv  # SciPy is slow to import, and few commands need this.

    tail, missed = (1 - CONFIDENCE) / 2, positives - caught
    low = betaincinv(caught, missed + 1, tail) if caught else 0
    high = betaincinv(caught + 1, missed, 1 - tail) if missed else 1
    return float(low), float(high)


def mean_interval(coverage: float, positives: Sequence[int]) -> tuple[float, float]:
    """The interval of a `coverage` that is the mean of several objects', with so many `positives`.

    The mean is about as certain as one coverage on the effective count, k² / Σ(1 / n).
    """
    effective = round(len(positives) ** 2 / sum(1 / count for count in positives))
    return coverage_interval(round(coverage * effective), effective)
