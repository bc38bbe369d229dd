"""Any graph of branches that part and meet again computes what ONNX Runtime does."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from lanner_model.importer.convert import quantise
from lanner_model.importer.equalise import equalise
from lanner_model.importer.layers import float_logits
from tests.model.importer.networks import layers_of, planar, run_onnx
from tests.support.patterns import stripes

IMAGES, _ = stripes(0, 6, (6, 6))
SAME = {"auto_pad": "SAME_UPPER"}


class RandomGraph:
    """Every tensor keeps the image's size, so that any two can meet."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.constants, self.channels = [], [], {"image": 3}

    def add(self, operator, *operands, channels=None, **attributes):
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"c{len(self.constants)}")
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(np.float32(operand), names[-1]))
        made = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [made], **attributes))
        self.channels[made] = channels or self.channels[names[0]]
        return made

    def sparse(self, *shape):
        """Zeros leave channels dead or constant."""
        return self.rng.normal(size=shape) * (self.rng.random(shape[0]) < 0.8).reshape(
            -1, *[1] * (len(shape) - 1)
        )

    def grow(self, x):
        rng, add, count = self.rng, self.add, self.channels[x]
        other = str(rng.choice(list(self.channels)))
        peers = [name for name, each in self.channels.items() if each == count]
        wide = count * int(rng.integers(1, 3))
        steps = [
            lambda: add(
                "Conv", x, self.sparse(3, count, 2, 2) / 2, self.sparse(3), channels=3, **SAME
            ),
            lambda: add("Conv", x, self.sparse(wide, 1, 3, 1), channels=wide, group=count, **SAME),
            lambda: add("Concat", x, other, channels=count + self.channels[other], axis=1),
            lambda: add("Concat", other, x, channels=count + self.channels[other], axis=1),
            lambda: add("Add", x, str(rng.choice(peers))),
            lambda: add("Add", add("Mul", x, self.sparse(count, 1, 1)), self.sparse(count, 1, 1)),
            lambda: add("Mul", x, add("Sigmoid", x)),
            lambda: add("Clip", x, 0.0, 0.7),
            lambda: add(str(rng.choice(["Relu", "HardSwish", "LeakyRelu"])), x),
            lambda: add(
                str(rng.choice(["MaxPool", "AveragePool"])), x, kernel_shape=[2, 3], **SAME
            ),
        ]
        return steps[rng.integers(len(steps))]()

    def save(self, path, depth):
        x = "image"
        for _ in range(depth):
            x = self.grow(x)
        halved = self.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
        weights = self.rng.normal(size=(9 * self.channels[x], 3)) / 9
        last = self.add("MatMul", self.add("Flatten", halved), weights)
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 6, 6])
        scores = helper.make_tensor_value_info(last, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "random", [image], [scores], self.constants)
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
        return path


@pytest.mark.parametrize("seed", range(30))
def test_a_graph(tmp_path, seed):
    path = RandomGraph(seed).save(tmp_path / "n.onnx", depth=6)
    layers, wanted = layers_of(path), run_onnx(path, planar(IMAGES))
    for form in (layers, equalise(layers, IMAGES)):
        np.testing.assert_allclose(float_logits(form, IMAGES), wanted, atol=1e-4, rtol=1e-4)
    assert len(quantise(layers, (6, 6), "abc", IMAGES).layers) == len(layers)
