"""TFLite files become what LiteRT computes."""

import numpy as np
import pytest

from lanner.api.import_network import import_network
from lanner_model.data import open_data
from lanner_model.golden import falcon as golden
from lanner_model.importer.layers import float_logits
from lanner_model.importer.pixels import Scaling
from lanner_model.importer.tflite_file import read_tflite
from lanner_model.models.file import load_model
from lanner_model.reference import falcon as reference
from lanner_spec.errors import InputError
from tests.model.importer.lite import Lite, mobilenet
from tests.model.importer.networks import assert_same, layers_of, tints

IMAGES = np.pad(tints(1, 100)[0], ((0, 0), (0, 0), (0, 1), (0, 0)), mode="edge")
CENTRED = Scaling(mean=(0.5,), std=(0.5,))


@pytest.fixture
def unlabelled(tmp_path):
    np.savez(tmp_path / "data.npz", images=IMAGES)
    return tmp_path / "data.npz"


def test_a_float_mobilenet(tmp_path):
    net = mobilenet(np.float32)
    net.add("SOFTMAX", [], "Softmax", beta=0.5)
    path = net.save(tmp_path / "n")
    wanted = np.log(read_tflite(path).run(IMAGES / 127.5 - 1))
    assert_same(layers_of(path, CENTRED, read_tflite), IMAGES, wanted)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_a_quantised_mobilenet_needs_no_option(tmp_path, unlabelled, dtype, capfd):
    path = mobilenet(dtype).save(tmp_path / "n")
    result = import_network(path, unlabelled, tmp_path / "m")
    assert (result.scaling, result.runtime) == (str(CENTRED), "LiteRT")
    assert capfd.readouterr() == ("", "")
    wanted, model = read_tflite(path).run(IMAGES / 127.5 - 1), load_model(tmp_path / "m")
    assert len(set(wanted.argmax(axis=1))) > 1
    for level in golden, reference:
        assert np.abs(level.predict(model, IMAGES)[1] - wanted.max(axis=1)).mean() < 0.1


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_joins_curves_and_padded_pooling(tmp_path, dtype):
    normal, once = np.random.default_rng(0).normal, {"strideH": 1, "strideW": 1}
    window, limits = {"filterHeight": 3, "filterWidth": 3, "strideH": 2, "strideW": 2}, (-2, 6)
    net = Lite((8, 9, 3), (-1, 1), dtype)
    first = net.weights(normal(size=(2, 3, 3, 3)) / 3, np.ones(2))
    totals = net.add("CONV_2D", first, "Conv2D", (-6, 6), **once)
    net.add("HARD_SWISH", limits=limits)
    means = net.add("AVERAGE_POOL_2D", [], "Pool2D", limits, **window)
    net.add("LEAKY_RELU", [], "LeakyRelu", limits, first=totals, alpha=0.3)
    net.add("MAX_POOL_2D", [], "Pool2D", limits, **window)
    net.add("CONCATENATION", [means], "Concatenation", limits, axis=-1)
    last = net.weights(normal(size=(3, 4 * 5 * 4)) / 20, np.zeros(3))
    net.add("FULLY_CONNECTED", last, "FullyConnected", (-4, 4))
    path = net.save(tmp_path / "n")
    got = float_logits(layers_of(path, CENTRED, read_tflite), IMAGES)
    wanted = read_tflite(path).run(IMAGES / 127.5 - 1)
    np.testing.assert_allclose(got, wanted, atol=0.05 if dtype is np.int8 else 1e-4)


def test_half_precision_weights_padding_and_a_flattening_that_works_out_its_batch(tmp_path):
    net = Lite((8, 9, 3))

    def whole(*numbers):
        return net.constant(np.int32(numbers))

    net.add("SUB", [net.constant(np.float32([0.2, 0.4, 0.6]))], "Sub")
    net.add("TANH")
    padded = net.add("PAD", [whole([0, 0], [1, 0], [0, 2], [0, 0])])
    net.add("SHAPE", [], "Shape", dtype=np.int32, outType=2)
    ends = [whole(0), whole(1), whole(1)]
    net.add("STRIDED_SLICE", ends, "StridedSlice", dtype=np.int32, shrinkAxisMask=1)
    rest = net.constant(np.array(-1, np.int32))
    shape = net.add("PACK", [rest], "Pack", dtype=np.int32, valuesCount=2)
    flat = net.add("RESHAPE", [shape], first=padded)
    half = net.constant(np.float16(np.random.default_rng(0).normal(size=(3, 9 * 11 * 3))))
    net.add(
        "FULLY_CONNECTED", [net.add("DEQUANTIZE", first=half), -1], "FullyConnected", first=flat
    )
    path = net.save(tmp_path / "n")
    got = float_logits(layers_of(path, read=read_tflite), IMAGES)
    np.testing.assert_allclose(got, read_tflite(path).run(IMAGES / 255), atol=1e-3)


def test_an_unknown_operator_is_named_with_its_layer(tmp_path, unlabelled):
    net = Lite((8, 9, 3))
    net.add("SIN")
    net.add("SQUARE")
    with pytest.raises(InputError, match="operator: SIN in layer 't1', SQUARE in layer 't2'"):
        import_network(net.save(tmp_path / "n"), unlabelled, tmp_path / "m")


@pytest.mark.parametrize("kept", [0.01, 0.3, 0.6, 0.95])
def test_a_file_that_is_cut_short(tmp_path, unlabelled, kept):
    path = mobilenet(np.int8).save(tmp_path / "n")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="is not a complete TFLite file"):
        import_network(path, unlabelled, tmp_path / "m")


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "white", "loss"), [("resnet8_int8", 255, 0.01), ("vww_int8", 1, 0.02)]
)
def test_public_models_keep_their_accuracy(shared, cifar10, tmp_path, name, white, loss):
    path = shared / f"models/{name}.tflite"
    data = cifar10 if name.startswith("resnet") else shared / "data/people"
    model = load_model(import_network(path, data, tmp_path / "m").model)
    test = open_data(data, "test")
    images = test.load(model.size)
    wanted = (read_tflite(path).run(images / 255 * white).argmax(axis=1) == test.labels).mean()
    assert (golden.predict(model, images)[0] == test.labels).mean() >= wanted - loss


@pytest.mark.parametrize("operator", ["SPLIT", "SPLIT_V"])
def test_splits_slices_and_sums(tmp_path, operator):
    normal, net = np.random.default_rng(0).normal, Lite((8, 9, 3))

    def whole(numbers):
        return net.constant(np.array(numbers, np.int32))

    image = net.add(
        "PADV2", [whole([[0, 0], [1, 1], [0, 1], [0, 0]]), net.constant(np.float32([0]))]
    )
    weights = net.weights(normal(size=(6, 3, 3, 3)), normal(size=6))
    both = net.add("CONV_2D", weights, "Conv2D", first=image, padding=1, strideH=1, strideW=1)
    if operator == "SPLIT":
        first = net.add(operator, [both], "Split", first=whole(3), numSplits=2)
    else:
        first = net.add(operator, [whole([3, 3]), whole(-1)], "SplitV", numSplits=2)
    second = net.add("RELU", first=net.add_output())
    net.add("CONCATENATION", [net.add("NEG", first=first)], "Concatenation", first=second, axis=3)
    net.add("SLICE", [whole([0, 0, 0, 1]), whole([1, -1, -1, 4])], "Slice")
    net.add("SUM", [whole([1, 2])], "Reducer")
    path = net.save(tmp_path / "n")
    assert_same(layers_of(path, read=read_tflite), IMAGES, read_tflite(path).run(IMAGES / 255))
