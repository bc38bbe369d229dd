"""The frame filter's figures, against scikit-learn and the paper."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from lanner_model.evaluate.detection import at_coverage, choose_frames


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("coverage", [0.3, 0.7, 0.9, 1.0])
def test_at_coverage_is_on_the_roc(seed, coverage):
    positive = np.arange(100) < 30
    scores = np.random.default_rng(seed).integers(0, 12, 100) + 4 * positive  # With ties.
    false, true, _ = roc_curve(positive, scores, drop_intermediate=False)
    first = np.argmax(true >= coverage)
    point = at_coverage(scores, positive, coverage)
    assert point.frames_transmitted == pytest.approx(0.05 * true[first] + 0.95 * false[first])


def test_sampling_keeps_the_rare_frames():
    positive = np.arange(1000) % 50 == 0
    chosen = choose_frames(positive, 100, seed=0)
    assert len(set(chosen)) == 100 and positive[chosen].sum() == 20
    assert np.array_equal(choose_frames(positive, 1000, seed=0), np.arange(1000))


def test_sampling_keeps_a_rare_object_that_appears_with_a_common_one():
    shown = np.stack([np.arange(1000) % 2 == 0, np.arange(1000) % 100 == 0])
    chosen = choose_frames(shown, 100, seed=0)
    assert len(set(chosen)) == 100 and shown[:, chosen].sum(axis=1).tolist() == [55, 10]
    assert np.array_equal(choose_frames(shown, 1000, seed=0), np.arange(1000))
