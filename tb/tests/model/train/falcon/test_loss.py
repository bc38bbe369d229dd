import numpy as np
import pytest
from scipy.special import softmax

from lanner_model.train.falcon.loss import Loss

LABELS = np.arange(3).repeat([300, 30, 6])
ROWS = np.arange(len(LABELS))


@pytest.mark.parametrize(("sigmoid", "undecided"), [(False, 0), (True, np.log(1 / 2))])
def test_with_nothing_to_go_by_every_class_is_as_likely(sigmoid, undecided):
    loss = Loss.balanced(sigmoid, LABELS, LABELS, 3, ROWS)
    gradient = loss.gradient(np.full((len(ROWS), 3), undecided, np.float32), ROWS)
    np.testing.assert_allclose(gradient.sum(axis=0), 0, atol=1e-5)


def test_classes_that_share_an_output_weigh_the_same():
    loss = Loss.balanced(False, LABELS, np.array([0, 1, 0])[LABELS], 2, ROWS)
    common, alone, rare = np.bincount(LABELS, loss.weights)
    assert common == pytest.approx(rare) and alone == pytest.approx(30)
    assert softmax(loss.offsets) == pytest.approx(np.array([153, 30]) / 183)
