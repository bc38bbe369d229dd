"""The frame filter's figures, against scikit-learn and the paper."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from lanner_model.evaluate.detection import at_coverage


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("coverage", [0.3, 0.7, 0.9, 1.0])
def test_at_coverage_is_on_the_roc(seed, coverage):
    positive = np.arange(100) < 30
    scores = np.random.default_rng(seed).integers(0, 12, 100) + 4 * positive  # With ties.
    false, true, _ = roc_curve(positive, scores, drop_intermediate=False)
    first = np.argmax(true >= coverage)
    point = at_coverage(scores, positive, coverage)
    assert point.frames_transmitted == pytest.approx(0.05 * true[first] + 0.95 * false[first])
