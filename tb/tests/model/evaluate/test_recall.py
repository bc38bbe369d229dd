import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from lanner_model.evaluate.recall import balanced_accuracy, recalls


def test_balanced_accuracy_is_scikit_learns():
    truth = np.arange(3).repeat([90, 7, 3])
    answers = np.where(np.random.default_rng(0).random(100) < 0.6, truth, 0)
    assert balanced_accuracy(answers, truth) == pytest.approx(
        balanced_accuracy_score(truth, answers)
    )
    assert balanced_accuracy(truth, truth) == 1


def test_a_class_with_no_images_has_no_recall():
    assert recalls(np.array([0, -1, 2]), np.array([0, 0, 2]), 4) == [0.5, None, 1, None]
