"""Choosing δ for a tree with a fallback."""

from dataclasses import replace

from lanner_model.evaluate.recall import balanced_accuracy
from lanner_model.golden import falcon as golden
from lanner_model.models.file import load_model
from lanner_model.train.falcon.delta import choose_delta
from tests.support.patterns import stripes


def test_delta_is_the_least_that_reaches_the_accuracy():
    model = load_model("cifar10-accurate")
    images, _ = stripes(0, 60, (32, 32), noise=20)
    labels, _ = golden.predict(replace(model, delta=65535), images)

    def accuracy(delta):
        return balanced_accuracy(golden.predict(replace(model, delta=delta), images)[0], labels)

    wanted = (accuracy(0) + 1) / 2
    choice = choose_delta(model, images, labels, wanted)
    assert accuracy(choice.delta) == choice.accuracy >= wanted > accuracy(choice.delta - 1)
