"""A wrong import is refused, with its likely cause, and nothing is written."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lanner.api import import_network as api
from lanner.api.import_network import import_network
from lanner_model.importer.evidence import Answers, near_chance
from lanner_model.importer.onnx_file import read_onnx
from lanner_spec.errors import InputError
from tests.model.importer.networks import REDDER, chain, tints

IMAGES, _ = tints(1, 200)
SHAPE = 3, 8, 8
#: Dark, middling or bright in red.
LEVELS = np.digitize(IMAGES[..., 0].mean(axis=(1, 2)), [95, 160])


def by_level(path, white):
    """A network that gives `LEVELS`, for pixels from 0 to `white`."""
    weights = np.array([[-1, 0, 1], [0, 0, 0], [0, 0, 0]]) * 255 / white / 10
    return chain(path, SHAPE, [*REDDER[:2], ("Gemm", [weights, [9.5, 0, -16]], {})])


def labelled(folder, labels=LEVELS):
    np.savez(folder / "data.npz", images=IMAGES, labels=np.array(["a", "b", "c"])[labels])
    return folder / "data.npz"


@pytest.fixture(scope="module", params=[".", "misc"])
def unlabelled(request, tmp_path_factory):
    """A flat folder, or one with a single class folder that names no class."""
    root = tmp_path_factory.mktemp("pictures")
    (root / request.param).mkdir(exist_ok=True)
    for number, image in enumerate(IMAGES[:40]):
        Image.fromarray(image).save(root / request.param / f"{number}.png")
    return root


def assert_refused(network, data, cause, **options):
    output = network.with_name("m.lanner")
    with pytest.raises(InputError, match=cause) as refusal:
        import_network(network, data, output, **options)
    assert "\n" not in str(refusal.value)
    assert not output.exists()


@pytest.mark.parametrize("white", [1, 255])
def test_labels_settle_the_scaling(tmp_path, white):
    result = import_network(by_level(tmp_path / "n", white), labelled(tmp_path), tmp_path / "m")
    assert result.scaling == f"--white {white} --mean 0 --std 1"
    assert result.accuracy > 0.97


def test_without_labels_it_asks_for_the_scaling_and_then_calibrates(tmp_path, unlabelled):
    network = by_level(tmp_path / "n", 255)
    assert_refused(network, unlabelled, "state how its input is scaled, with --white")
    result = import_network(network, unlabelled, tmp_path / "m", white=255)
    assert (result.classes, result.accuracy, result.clear_agreement) == (("0", "1", "2"), None, 1)


def test_it_asks_when_two_scalings_fit_the_labels_and_answer_differently(tmp_path):
    """The outputs part at a red of 0.4 if inputs start at 0, and at 0.7 if they start at -1."""
    reds = np.repeat([0, 140, 141, 255], [12, 3, 2, 12]).astype(np.uint8)
    images = np.zeros((len(reds), 8, 8, 3), np.uint8)
    images[..., 0] = reds[:, None, None]
    np.savez(tmp_path / "data.npz", images=images, labels=(reds > 140).astype(int))
    last = ("Gemm", [[[0.0, 9], [0, 0], [0, 0]], [3.6, 0]], {})
    network = chain(tmp_path / "n", SHAPE, [*REDDER[:2], last])
    assert_refused(network, tmp_path / "data.npz", "the labels fit both")


@pytest.mark.parametrize(("right", "wrong"), [(1, 255), (255, 1)])
def test_a_wrong_scaling_is_refused_and_the_right_one_named(tmp_path, unlabelled, right, wrong):
    network = by_level(tmp_path / "n", right)
    for data in labelled(tmp_path), unlabelled:
        assert_refused(network, data, f"try --white {right} ", white=wrong)


def test_a_wrong_order_of_colours_is_named(tmp_path):
    network = by_level(tmp_path / "n", 1)
    assert_refused(network, labelled(tmp_path), "try --white 1 --mean 0 --std 1,", bgr=True)


@pytest.mark.parametrize("white", [None, 1, 255])
@pytest.mark.parametrize("order", [(1, 2, 0), (0, 2, 1)])
def test_a_wrong_order_of_classes_is_named_and_the_advice_works(tmp_path, order, white):
    network, data = by_level(tmp_path / "n", 255), labelled(tmp_path, np.array(order)[LEVELS])
    names = ["abc"[number] for number in order]
    assert_refused(network, data, f"--classes {','.join(names)}, which scores", white=white)
    assert import_network(network, data, tmp_path / "m", classes=names).accuracy > 0.97


@pytest.mark.parametrize("white", [None, 1])
def test_accuracy_near_chance_is_refused(tmp_path, white):
    data = labelled(tmp_path, np.random.default_rng(0).permutation(LEVELS))
    assert_refused(by_level(tmp_path / "n", 1), data, "chance.*check the labels", white=white)


def test_the_commonest_answer_alone_is_chance():
    labels = (np.arange(200) < 20).astype(int)
    assert near_chance(np.zeros(200, int), labels, 2)
    assert not near_chance((np.arange(200) < 50).astype(int), labels, 2)


def test_a_misspelt_class_does_not_turn_the_check_off(tmp_path):
    network = by_level(tmp_path / "n", 1)
    assert_refused(network, labelled(tmp_path), "has 'c', which", classes=["a", "b", "d"], white=1)


def test_too_few_images_are_refused(tmp_path):
    np.savez(tmp_path / "few.npz", images=IMAGES[:3])
    assert_refused(by_level(tmp_path / "n", 1), tmp_path / "few.npz", "at least 10", white=1)


def test_what_eight_bits_cannot_hold_is_refused(tmp_path, redder):
    """The answer is the small difference of two large sums."""
    mix = np.array([[1.0, 0, 999], [0, 1, 999]]).reshape(2, 3, 1, 1)
    steps = [
        ("Conv", [mix], {}),
        ("Relu", [], {}),
        *REDDER[:2],
        ("MatMul", [[[0.0, 9], [9, 0]]], {}),
    ]
    cause = "disagrees with ONNX Runtime on .* 8 bits are too few"
    assert_refused(chain(tmp_path / "n", SHAPE, steps), redder, cause, white=1)


def test_a_wrong_translation_cannot_pass(tmp_path, redder, monkeypatch):
    def mistranslated(path):
        network = read_onnx(path)
        return replace(network, trace=lambda image: network.trace(image).affine(-1.0, 0.0))

    monkeypatch.setattr(api, "read_onnx", mistranslated)
    assert_refused(chain(tmp_path / "n", SHAPE, REDDER), redder, "so does its float form", white=1)


def test_near_ties_are_not_clear_cases_but_small_logits_are():
    leads = np.array([0.0, 0.1, 0.6, 3, 3, 3, -3])[:, None]
    for outputs in leads, 1 / (1 + np.exp(-leads)):
        assert Answers.of(outputs).clear.tolist() == [False, False, *[True] * 5]
    assert Answers.of(leads / 1000).clear.sum() == 4
