"""The float layers that the importer makes compute what ONNX Runtime does."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from torch import nn

from lanner_model.importer.layers import float_logits
from lanner_model.importer.pixels import Scaling
from lanner_model.importer.values import Unsupported
from tests.model.importer import networks
from tests.model.importer.networks import (
    assert_same,
    chain,
    export,
    layers_of,
    planar,
    run_onnx,
    shake_norms,
    tints,
)
from tests.support.patterns import stripes


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("dynamo", [False, pytest.param(True, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    ("make", "side", "probabilities"),
    [
        (networks.resnet8, 32, False),
        (networks.Awkward, 16, False),
        (networks.Shortcuts, 16, False),
        (networks.LeNet, 16, True),
    ],
)
def test_pytorch_exports(tmp_path, make, side, probabilities, dynamo):
    images, _ = stripes(0, 8, (side, side))
    path = export(shake_norms(make()), (3, side, side), tmp_path / "n.onnx", dynamo)
    wanted = run_onnx(path, planar(images))
    assert_same(layers_of(path), images, np.log(wanted) if probabilities else wanted)


@pytest.mark.parametrize("opset", [7, 10, 13, 20])
def test_unfolded_normalisation_a_fixed_batch_and_other_opsets(tmp_path, opset):
    images, _ = stripes(0, 2)
    options = {"free_batch": False, "do_constant_folding": False, "opset_version": opset}
    path = export(shake_norms(networks.LeNet()), (3, 16, 16), tmp_path / "n.onnx", **options)
    assert_same(layers_of(path), images, np.log(run_onnx(path, planar(images))))


def test_resnet8_needs_no_copying_layer(tmp_path):
    path = export(networks.resnet8(), (3, 32, 32), tmp_path / "n.onnx", do_constant_folding=False)
    layers = layers_of(path)
    assert len(layers) == 10
    assert sum(layer.residual is not None for layer in layers) == 3


def test_channels_last(tmp_path):
    images, _ = stripes(0, 8, (14, 18))
    path = networks.keras_like(tmp_path / "n.onnx")
    assert_same(layers_of(path), images, np.log(run_onnx(path, images / 255)))


def test_scaling_is_exact_under_padding(tmp_path):
    images, _ = stripes(0, 8, (14, 18))
    path = networks.keras_like(tmp_path / "n.onnx")
    scaling = Scaling(255, (100, 120, 140), (200, 250, 300), bgr=True)
    wanted = run_onnx(path, (images[..., ::-1] - np.array(scaling.mean)) / scaling.std)
    assert_same(layers_of(path, scaling), images, np.log(wanted))


def test_a_grey_network_reads_luma(tmp_path):
    images, _ = stripes(0, 8)
    path = export(networks.LeNet(channels=1), (1, 16, 16), tmp_path / "n.onnx")
    wanted = run_onnx(path, planar(images @ [[0.299], [0.587], [0.114]]))
    assert_same(layers_of(path), images, np.log(wanted))


def test_a_network_that_ends_in_a_convolution(tmp_path):
    images, _ = stripes(0, 8)
    network = nn.Sequential(
        *(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1))
    )
    path = export(network, (3, 16, 16), tmp_path / "n.onnx")
    assert_same(layers_of(path), images, run_onnx(path, planar(images)))


def test_one_sigmoid_output_is_two_classes(tmp_path):
    images, _ = stripes(0, 8)
    network = nn.Sequential(nn.Flatten(), nn.Linear(768, 1), nn.Sigmoid())
    path = export(network, (3, 16, 16), tmp_path / "n.onnx")
    got = softmax(float_logits(layers_of(path), images), axis=1)[:, 1:]
    np.testing.assert_allclose(got, run_onnx(path, planar(images)), atol=1e-5)


def conv(kernel=3, **attributes):
    return "Conv", [np.ones((3, 3, kernel, kernel))], attributes


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([("Elu", [], {}), ("Erf", [], {})], "Elu in layer 'n0', Erf in layer 'n1'"),
        ([("Relu", [], {"domain": "mine"})], "unsupported operator: mine.Relu in layer 'n0'"),
        ([conv(9)], "Conv in layer 'n0': its kernel spans 9x9"),
        ([conv(strides=[5, 5]), ("Flatten", [], {})], "strides from 1 to 4"),
        (
            [("MaxPool", [], {"kernel_shape": [9, 9], "strides": [2, 2]})],
            "MaxPool in layer 'n0': its window is 9x9",
        ),
        ([("MaxPool", [], {"kernel_shape": [3, 3], "dilations": [2, 2]})], "dilation"),
        ([("Sub", [0.5], {}), ("Min", [6.0], {})], "Min in layer 'n1': it has no lower limit"),
        ([("Softmax", [], {"axis": 1}), ("Flatten", [], {})], "spans 3 of 768 scores"),
        ([("Flatten", [], {}), ("Softmax", [], {}), ("Gather", [1], {"axis": 1})], "one column"),
        (
            [("Pad", [[0, 0, 1, 1] * 2], {"mode": "reflect"})],
            "Pad in layer 'n0': only padding with zeros",
        ),
        ([("Pad", [[0, 0, 1, 1] * 2, 1.0], {})], "Pad in layer 'n0': only padding with zeros"),
        (
            [("Transpose", [], {"perm": [0, 1, 3, 2]}), conv()],
            "Conv in layer 'n1': its input is an image",
        ),
        ([("Flatten", [], {}), ("Softmax", [], {}), ("Relu", [], {})], "follows a softmax"),
        (
            [("Flatten", [], {}), ("MatMul", [np.ones((5, 2))], {})],
            "MatMul in layer 'n1': it is malformed",
        ),
        ([("Div", [0.0], {}), ("Flatten", [], {})], "not all finite"),
        ([conv()], "not one score per class"),
    ],
)
def test_what_cannot_run_is_named(tmp_path, steps, cause):
    with pytest.raises(Unsupported, match=cause):
        layers_of(chain(tmp_path / "n.onnx", (3, 16, 16), steps))


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((3, 225, 225), "sides to 224"), ((4, 8, 8), "not an RGB"), ((3, "h", "w"), "--size")],
)
def test_inputs_that_cannot_be_taken(tmp_path, shape, cause):
    with pytest.raises(Unsupported, match=cause):
        layers_of(chain(tmp_path / "n.onnx", shape, [conv()]))


@pytest.mark.parametrize(("kernel", "groups"), [((10, 4), 1), ((9, 13), 1), ((3, 8), 4)])
def test_a_long_kernel_is_split(tmp_path, kernel, groups):
    """The first is that of the DS-CNN keyword spotter."""
    normal, same = np.random.default_rng(0).normal, {"auto_pad": "SAME_UPPER", "strides": [2, 1]}
    long = [normal(size=(4, 4 // groups, *kernel)), normal(size=4)]
    steps = [("Conv", [normal(size=(4, 3, 1, 1))], {}), ("Conv", long, same | {"group": groups})]
    last = [("Flatten", [], {}), ("MatMul", [normal(size=(4 * 4 * 8, 3))], {})]
    path = chain(tmp_path / "n", (3, 8, 8), [*steps, ("Relu", [], {}), *last])
    images, _ = tints(0, 20)
    assert_same(layers_of(path), images, run_onnx(path, planar(images)))
