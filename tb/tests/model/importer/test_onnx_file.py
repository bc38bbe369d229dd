"""The forms in which ONNX files come."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch

from lanner.api.import_network import import_network
from lanner_model.importer.layers import float_logits
from lanner_model.importer.pixels import SIGNED_BYTES, Scaling
from lanner_spec.errors import InputError
from tests.model.importer import mobile
from tests.model.importer.networks import (
    REDDER,
    chain,
    export,
    layers_of,
    planar,
    run_onnx,
    shake_norms,
    tints,
)

SHAPE = 3, 8, 8
IMAGES, _ = tints(1, 20)


def accuracy(path, data, **options):
    return import_network(path, data, path.with_name("m"), **options).accuracy


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize("operator", ["Gather", "Slice"])
def test_one_column_of_a_softmax_is_two_classes(tmp_path, redder, operator, column):
    picks = {
        "Gather": ("Gather", [column], {"axis": 1}),
        "Slice": ("Slice", [[column], [column + 1], [1]], {}),
    }
    path = chain(tmp_path / "n", SHAPE, [*REDDER, ("Softmax", [], {}), picks[operator]])
    classes = ["green", "red"] if column else ["red", "green"]
    assert accuracy(path, redder, white=1, classes=classes) >= 0.99


@pytest.mark.parametrize("squash", [("Sigmoid", [], {}), ("Clip", [0.0, 1.0], {})])
def test_one_output_that_is_an_averaged_share_parts_at_a_half(tmp_path, redder, squash):
    vote = ("Conv", [np.array([2.0, -2, 0]).reshape(1, 3, 1, 1), [0.5 * (squash[0] == "Clip")]], {})
    assert (
        accuracy(chain(tmp_path / "n", SHAPE, [vote, squash, *REDDER[:2]]), redder, white=1) > 0.97
    )


@pytest.mark.parametrize("side", [-1, "side", None])
def test_open_sides_take_the_datas_size(tmp_path, redder, side):
    path = chain(tmp_path / "n", (3, side, side), REDDER, batch=side)
    result = import_network(path, redder, tmp_path / "m", white=1)
    assert (result.size, result.clear_agreement) == ((8, 8), 1)


@pytest.mark.parametrize("form", [{"dtype": np.float16}, {"dtype": np.float64}, {"batch": 7}])
def test_other_precisions_and_a_fixed_batch(tmp_path, redder, form):
    steps = [("ReduceMean", [], {"axes": [2, 3]}), *REDDER[1:], ("Softmax", [], {})]
    assert accuracy(chain(tmp_path / "n", SHAPE, steps, **form), redder, white=1) >= 0.99


@pytest.mark.parametrize("opset", [1, 4, 6, 7, 8, onnx.defs.onnx_opset_version()])
def test_old_and_new_opsets(tmp_path, redder, opset):
    convolution = ("Conv", [np.eye(3).reshape(3, 3, 1, 1)], {"kernel_shape": [1, 1]})
    steps = [convolution, ("Relu", [], {}), *REDDER, ("Softmax", [], {})]
    assert accuracy(chain(tmp_path / "n", SHAPE, steps, opset, 1), redder, white=1) >= 0.99


def test_nodes_out_of_order(tmp_path, redder):
    model = onnx.load(chain(tmp_path / "n", SHAPE, REDDER))
    model.graph.node.reverse()
    model.ir_version = onnx.IR_VERSION
    onnx.save(model, tmp_path / "n")
    assert accuracy(tmp_path / "n", redder, white=1) >= 0.99


def qdq(scale, zero_point):
    return [(f"{way}Linear", [scale, zero_point], {}) for way in ("Quantize", "Dequantize")]


@pytest.mark.parametrize("zero_point", [np.int8(-128), np.uint8(0)])
def test_a_quantised_range_does_the_work_of_a_relu6(tmp_path, zero_point):
    weights = np.random.default_rng(0).normal(size=(3, 3, 3, 3)) / 100
    steps = [*qdq(1.0, zero_point), ("Conv", [weights], {}), *qdq(6 / 255, zero_point), *REDDER]
    path = chain(tmp_path / "n", SHAPE, steps)
    layers = layers_of(path, Scaling(white=255))
    assert [layer.ceiling for layer in layers] == [pytest.approx(6), None]
    wanted = run_onnx(path, planar(IMAGES) * 255)
    np.testing.assert_allclose(float_logits(layers, IMAGES), wanted, atol=0.1)


def test_weights_quantised_per_channel(tmp_path, redder):
    model = onnx.load(chain(tmp_path / "n", SHAPE, REDDER))
    stored = {"whole": np.int8([[0, 90], [30, 0], [0, 0]]), "scale": np.float32([0.3, 0.1])}
    del model.graph.initializer[:]
    model.graph.initializer.extend(onnx.numpy_helper.from_array(a, n) for n, a in stored.items())
    model.graph.node.insert(0, onnx.helper.make_node("DequantizeLinear", stored, ["c2.0"], axis=1))
    onnx.save(model, tmp_path / "n")
    assert accuracy(tmp_path / "n", redder, white=1) >= 0.99


def test_a_quantised_input_states_the_scaling(tmp_path):
    np.savez(data := tmp_path / "unlabelled.npz", images=IMAGES)
    path = chain(tmp_path / "n", SHAPE, [*qdq(1 / 128, np.int8(0)), *REDDER])
    with pytest.raises(InputError, match=r"holds -1 to 0\.992, not 0 to 1; try .* --mean 0\.5"):
        import_network(path, data, tmp_path / "m", white=1)
    assert import_network(path, data, tmp_path / "m").scaling == "--white 1 --mean 0.5 --std 0.5"


def test_an_input_of_bytes(tmp_path, redder):
    steps = [("DequantizeLinear", [1 / 255, np.uint8(7)], {}), *REDDER]
    model = onnx.load(chain(tmp_path / "n", SHAPE, steps))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, tmp_path / "n")
    assert accuracy(tmp_path / "n", redder) >= 0.99


def quantised(source, form, activation_type="QInt8", **options):
    """By ONNX Runtime's own quantiser, on inputs from 0 to 1."""
    run_onnx(source, planar(IMAGES))  # This loads ONNX Runtime with its telemetry off.
    from onnxruntime import quantization

    name = onnx.load(source).graph.input[0].name
    batches = iter([{name: planar(tints(0, 200)[0])}])
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    options["activation_type"] = quantization.QuantType[activation_type]
    path = source.with_name("quantised")
    quantization.quantize_static(source, path, reader, quantization.QuantFormat[form], **options)
    return path


@pytest.mark.parametrize("per_channel", [False, True])
def test_integer_operators(tmp_path, per_channel):
    torch.manual_seed(0)
    leaky = mobile.unit(8, 4, activation=torch.nn.LeakyReLU)
    joined = mobile.branches(mobile.unit(8, 4, 3), leaky)
    blocks = mobile.unit(3, 8, 3), mobile.inverted(8, 8, 3, 1, torch.nn.ReLU6), joined
    network = mobile.network(*blocks, torch.nn.AvgPool2d(2), width=8).append(torch.nn.Softmax(1))
    source = export(shake_norms(network), SHAPE, tmp_path / "n")
    path = quantised(source, "QOperator", per_channel=per_channel, activation_type="QUInt8")
    operators = {node.op_type for node in onnx.load(path).graph.node}
    assert {"QLinearConv", "QLinearAdd", "QLinearConcat", "QGemm"} <= operators
    got, wanted = (float_logits(layers_of(each), IMAGES) for each in (path, source))
    np.testing.assert_allclose(got, wanted, atol=wanted.std(axis=0).max() / 2)


def test_a_symmetric_quantiser_does_not_pass_for_centred_inputs(tmp_path, redder):
    """Red is compared with green, as seen through a ReLU that a wrong mean would shut."""
    first = ("Conv", [np.eye(3).reshape(3, 3, 1, 1)], {})
    source = chain(tmp_path / "n", SHAPE, [first, ("Relu", [], {}), *REDDER])
    path = quantised(source, "QDQ", extra_options={"ActivationSymmetric": True})
    assert import_network(path, redder, tmp_path / "m").scaling == str(Scaling())
    np.savez(unlabelled := tmp_path / "unlabelled.npz", images=IMAGES)
    assert import_network(path, unlabelled, tmp_path / "m", white=1).clear_agreement == 1
    with pytest.raises(InputError, match="state how its input is scaled"):
        import_network(path, unlabelled, tmp_path / "m")


def test_an_input_of_signed_bytes_is_the_pixels_less_128(tmp_path):
    steps = [("DequantizeLinear", [1 / 255, np.int8(-128)], {}), *REDDER]
    model = onnx.load(chain(tmp_path / "n", SHAPE, steps))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.INT8
    onnx.save(model, tmp_path / "n")
    np.savez(data := tmp_path / "unlabelled.npz", images=IMAGES)
    assert import_network(tmp_path / "n", data, tmp_path / "m").scaling == str(SIGNED_BYTES)
