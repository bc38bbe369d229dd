"""Small PyTorch networks with the blocks of well-known mobile ones."""

import torch
from torch import nn
from torch.nn import functional as F


def unit(inputs, outputs, kernel=1, stride=1, groups=1, activation=nn.ReLU):
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


def network(*blocks, width, classes=4):
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes))


class Function(nn.Module):
    """`function(x, *modules)`."""

    def __init__(self, function, *modules):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(modules)

    def forward(self, x):
        return self.function(x, *self.parts)


def branches(*modules):
    return Function(lambda x, *parts: torch.cat([part(x) for part in parts], 1), *modules)


def inverted(inputs, outputs, kernel, stride, activation):
    wide = 3 * inputs
    body = nn.Sequential(
        unit(inputs, wide, activation=activation),
        unit(wide, wide, kernel, stride, wide, activation),
        unit(wide, outputs, activation=nn.Identity),
    )
    return Function(lambda x, body: x + body(x), body) if (stride, inputs) == (1, outputs) else body


def mobilenet(activation=nn.ReLU6):
    return network(
        unit(3, 8, 3, 2, activation=activation),
        inverted(8, 8, 3, 1, activation),
        inverted(8, 12, 5, 2, activation),
        unit(12, 24, 7, groups=12, activation=activation),
        width=24,
    )


def keras_hard_swish():
    return Function(lambda x: x * (F.relu6(x + 3) / 6))


def squeezenet():
    def fire(inputs):
        return nn.Sequential(unit(inputs, 6), branches(unit(6, 8), unit(6, 8, 3)))

    pool = nn.MaxPool2d(3, 2, ceil_mode=True)
    blocks = unit(3, 8, 7), pool, fire(8), pool, fire(16), unit(16, 4)
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def inception():
    """Its last tensors are joined, pooled and flattened."""
    mean = nn.Sequential(nn.AvgPool2d(3, 1, 1, count_include_pad=False), unit(8, 4))
    block = branches(unit(8, 4), unit(8, 6, 5), mean, nn.MaxPool2d(3, 1, 1))
    blocks = unit(3, 8, 3, 2), block, nn.MaxPool2d(4)
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(22 * 4, 4))


def densenet():
    def grow(inputs):
        return branches(
            nn.Identity(), nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(), unit(inputs, 4, 3))
        )

    joined_residual = Function(lambda x, body: x + body(x), unit(11, 11, activation=nn.PReLU))
    return network(grow(3), grow(7), nn.AvgPool2d(2), joined_residual, width=11)


def shufflenet():
    def shuffle(x, body):
        kept, changed = x.split(4, 1)
        both = torch.cat([kept, body(changed)], 1)
        return both.view(-1, 2, 4, 8, 8).transpose(1, 2).reshape(-1, 8, 8, 8)

    blocks = [Function(shuffle, nn.Sequential(unit(4, 4, 3, groups=4), unit(4, 4))) for _ in "ab"]
    return network(unit(3, 8, 3, 2), *blocks, width=8)


def squeeze_excite():
    gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
    return network(unit(3, 8, 3), Function(lambda x, gate: x * gate(x), gate), width=8)
