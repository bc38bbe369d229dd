"""PyTorch networks to export, and graphs in the form that Keras's exporter writes."""

import warnings

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn import functional as F

from lanner_model.importer.convert import Foreign
from lanner_model.importer.graph import Graph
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
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return session.run(None, {session.get_inputs()[0].name: inputs.astype(np.float32)})[0]


def layers_of(path, scaling=None):
    """The float layers that the importer makes of an ONNX file."""
    graph = Graph(path)
    return Foreign(graph, find_layout(graph.input_shape, None)).layers(scaling or Scaling())


def chain(path, shape, steps):
    """Write a graph of (operator, constant inputs, attributes), each reading the one before."""
    nodes, constants = [], []
    for number, (operator, arrays, attributes) in enumerate(steps):
        names = [f"c{number}.{place}" for place in range(len(arrays))]
        for name, array in zip(names, map(np.asarray, arrays), strict=True):
            single = array.astype(np.float32) if array.dtype.kind == "f" else array
            constants.append(numpy_helper.from_array(single, name))
        inputs, outputs = [f"t{number}", *names], [f"t{number + 1}"]
        nodes.append(helper.make_node(operator, inputs, outputs, f"n{number}", **attributes))
    image = helper.make_tensor_value_info("t0", TensorProto.FLOAT, ["batch", *shape])
    scores = helper.make_tensor_value_info(f"t{len(steps)}", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "chain", [image], [scores], constants)
    opset = [helper.make_opsetid("", 15)]
    onnx.save(helper.make_model(graph, opset_imports=opset, ir_version=8), path)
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
