"""PyTorch networks to export, and graphs in the form that Keras's exporter writes."""

import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn
from torch.nn import functional as F

from lanner_model.importer.convert import translate
from lanner_model.importer.layers import float_logits
from lanner_model.importer.onnx_file import read_onnx
from lanner_model.importer.pixels import Scaling, find_layout


class Block(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.main = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, 1, 1),
            nn.BatchNorm2d(outputs),
        )
        self.short = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return F.relu(self.main(x) + self.short(x))


def resnet8(classes=10):
    """MLPerf Tiny's image classifier: 12.5 M MACs on 32x32 images."""
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 3, 1, 1), nn.BatchNorm2d(16), nn.ReLU()),
        *(Block(16, 16, 1), Block(16, 32, 2), Block(32, 64, 2)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes)),
    )


class Awkward(nn.Module):
    """Everything that cannot simply join the layer before it."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 6, 3, padding=1), nn.Conv2d(6, 6, 3, 1, 2, 2, 3)
        self.third = nn.Conv2d(6, 8, (1, 3), (1, 2))
        self.norms = nn.ModuleList(nn.BatchNorm2d(n) for n in (6, 6, 8))
        self.hidden, self.last = nn.Linear(8, 8), nn.Linear(8, 4)

    def forward(self, x):
        x = self.first((x - 0.4) / 0.3)
        x = x + self.second(F.relu(self.norms[0](x)))
        x = F.max_pool2d(self.norms[1](torch.tanh(x)), 2)
        x = F.relu(F.avg_pool2d(self.norms[2](self.third(F.pad(x, (2, 0, 0, 0)))), 2))
        x = x.mean((2, 3))
        return F.log_softmax(self.last(x - torch.sigmoid(self.hidden(x))), 1)


class Shortcuts(nn.Module):
    """Residuals that skip rows and columns, as in CIFAR's first ResNets and Keras's exports."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 4, 3, 1, 1), nn.Conv2d(4, 6, 3, 2, 1)
        self.third, self.short = nn.Conv2d(6, 8, 3, 2, 1), nn.Linear(6, 8)
        self.last = nn.Linear(8, 4)

    def forward(self, x):
        x = F.relu6(self.first(x) * 20)
        x = F.relu(self.second(x) + F.pad(F.max_pool2d(x, 1, 2), (0, 0, 0, 0, 1, 1)))
        short = self.short(x.permute(0, 2, 3, 1)[:, ::2, ::2]).permute(0, 3, 1, 2)
        return self.last(F.relu(self.third(x) + short).mean((2, 3)))


class LeNet(nn.Module):
    def __init__(self, channels=3):
        super().__init__()
        self.first, self.second = nn.Conv2d(channels, 6, 5), nn.Conv2d(6, 8, 3)
        self.hidden, self.norm, self.last = nn.Linear(32, 12), nn.BatchNorm1d(12), nn.Linear(12, 4)

    def forward(self, x):
        x = F.relu(F.max_pool2d(self.first(x), 2))
        x = F.max_pool2d(F.relu(self.second(x)), 2)
        x = F.dropout(x.view(x.size(0), -1), 0.2, self.training)
        return self.last(self.norm(F.relu(self.hidden(x)))).softmax(-1)


def shake_norms(network):
    """Give every batch normalisation statistics that matter, and gains of both signs."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            for tensor in (module.weight, module.bias, module.running_mean):
                nn.init.normal_(tensor, 0.2, 0.7)
            nn.init.uniform_(module.running_var, 0.5, 2)
    return network


def planar(images):
    return images.transpose(0, 3, 1, 2).astype(np.float32) / 255


def fit(network, inputs, labels, epochs, batch=32):
    optimiser = torch.optim.Adam(network.parameters())
    steps = epochs * -(-len(inputs) // batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    inputs, labels = torch.from_numpy(inputs), torch.from_numpy(labels)
    for _ in range(epochs):
        for rows in torch.randperm(len(inputs)).split(batch):
            optimiser.zero_grad()
            F.cross_entropy(network(inputs[rows]), labels[rows]).backward()
            optimiser.step()
            schedule.step()
    return network


def export(network, shape, path, dynamo=False, free_batch=True, **options):
    if free_batch and dynamo:
        options["dynamic_shapes"] = ({0: "batch"},)
    elif free_batch:
        options["dynamic_axes"] = {"image": {0: "batch"}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = (torch.zeros(2, *shape),)
        torch.onnx.export(
            network.eval(), example, path, input_names=["image"], dynamo=dynamo, **options
        )
    return path


def run_onnx(path, inputs):
    """[images, outputs], from ONNX Runtime."""
    return read_onnx(path).run(inputs)


def layers_of(path, scaling=None, read=read_onnx):
    """The float layers that the importer makes of a file."""
    network = read(path)
    return translate(network, find_layout(network.input_shape, None), scaling or Scaling(), "n")


def assert_same(layers, images, wanted):
    """Logits may differ by a constant per image, as they do after a log-softmax."""
    got = float_logits(layers, images)
    got, wanted = (x - x.mean(axis=1, keepdims=True) for x in (got, wanted))
    assert wanted.std(axis=0).min() > 1e-4, "the network ignores the image"
    np.testing.assert_allclose(got, wanted, atol=wanted.std(axis=0).mean() / 100)


def tints(seed, count):
    """8x8 images of one noisy colour each, and whether red outweighs green in them."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 200, (count, 1, 1, 3)) + rng.integers(0, 56, (count, 8, 8, 3))
    red, green, _ = images.mean(axis=(1, 2)).T
    return images.astype(np.uint8), (red > green).astype(int)


#: Steps for `chain` that give `tints` their labels.
REDDER = [
    ("GlobalAveragePool", [], {}),
    ("Flatten", [], {}),
    ("MatMul", [[[0.0, 9], [9, 0], [0, 0]]], {}),
]


def chain(path, shape, steps, opset=15, batch="batch", dtype=np.float32):
    """Write a graph of (operator, constant inputs, attributes), each reading the one before."""
    nodes, constants = [], []
    for number, (operator, arrays, attributes) in enumerate(steps):
        names = [f"c{number}.{place}" for place in range(len(arrays))]
        for name, array in zip(names, map(np.asarray, arrays), strict=True):
            single = array.astype(dtype) if array.dtype.kind == "f" else array
            constants.append(numpy_helper.from_array(single, name))
        inputs, outputs = [f"t{number}", *names], [f"t{number + 1}"]
        nodes.append(helper.make_node(operator, inputs, outputs, f"n{number}", **attributes))
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    image = helper.make_tensor_value_info("t0", kind, [batch, *shape])
    scores = helper.make_tensor_value_info(f"t{len(steps)}", kind, None)
    graph = helper.make_graph(nodes, "chain", [image], [scores], constants)
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def keras_like(path):
    """Channels last, with transposes around the convolutions, on 14x18 images."""
    normal = np.random.default_rng(0).normal
    first, last = (
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
        ("Transpose", [], {"perm": [0, 2, 3, 1]}),
    )
    steps = [
        ("Mul", [2.0], {}),
        ("Add", [-1.0], {}),
        ("Pad", [[0, 1, 1, 0, 0, 1, 1, 0]], {}),
        first,
        ("Conv", [normal(size=(5, 3, 3, 3))], {"strides": [2, 2], "pads": [0, 0, 1, 1]}),
        last,
        ("Add", [normal(size=5)], {}),
        ("Relu", [], {}),
        ("Mul", [normal(size=5)], {}),
        ("Add", [normal(size=5)], {}),
        first,
        ("MaxPool", [], {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("Conv", [normal(size=(6, 5, 2, 2)), normal(size=6)], {"auto_pad": "SAME_UPPER"}),
        ("Relu", [], {}),
        last,
        ("Reshape", [[-1, 120]], {}),
        ("MatMul", [normal(size=(120, 4)) / 50], {}),
        ("Add", [normal(size=4)], {}),
        ("Softmax", [], {}),
    ]
    return chain(path, (18, 14, 3), steps)
