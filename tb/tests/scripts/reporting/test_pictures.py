"""Which images a report shows, and how many."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from lanner.reporting.pictures import MOST_MISTAKES, filter_outcomes, worst_mistakes
from lanner_model.data import Images

SIZE = 4, 4


def images(count):
    return Images(Path("set.npz"), np.zeros((count, *SIZE, 3), np.uint8))


def test_each_class_shows_its_surest_wrong_answers_and_the_worst_class_leads():
    truth = np.array([0, 0, 0, 0, 1, 1, 1, 2, -1])
    labels = np.array([0, 0, 1, 2, -1, 0, 2, 2, 0])
    scores = np.array([9.0, 9, 1, 2, 8, 3, 4, 9, 9])
    model = SimpleNamespace(classes="abc", size=SIZE)
    found = worst_mistakes(model, images(9), truth, labels, scores)
    assert [(each.title, each.count, each.among) for each in found] == [("b", 3, 3), ("a", 2, 4)]
    assert [(p.name, p.label, p.score) for p in found[0].pictures[:2]] == [
        ("set.npz[6]", "c", 4),
        ("set.npz[5]", "a", 3),
    ]
    assert [each.rows.tolist() for each in found] == [[6, 5, 4], [3, 2]]


def test_a_thousand_wrong_classes_give_no_more_pictures():
    truth = np.arange(5000) % 1000
    model = SimpleNamespace(classes=[str(n) for n in range(1000)], size=SIZE)
    found = worst_mistakes(model, images(5000), truth, (truth + 1) % 1000, np.zeros(5000))
    assert sum(len(each.pictures) for each in found) == MOST_MISTAKES


def test_a_filters_mistakes_name_their_object_and_lie_furthest_from_the_threshold():
    shown = np.array([[1, 1, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0]], bool)
    margins = np.array([[-1.0, 0, -9, 2, 1, -4], [-9, -3, 5, -1, 6, -2]])
    found = filter_outcomes(SIZE, images(6), ["car", "dog"], shown, margins)
    assert [[(p.name[-2], p.label, p.score) for p in each.pictures] for each in found] == [
        [("1", "dog", -3), ("0", "car", -1)],
        [("4", "dog", 6), ("3", "car", 2)],
        [("2", "dog", 5), ("1", "car", 0)],
        [("5", "dog", -2)],
    ]
