"""A shape as a PyTorch module, with 4-bit rounding and an estimate of the MACs that it executes."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lanner_model.train.falcon.conv.shapes import CEILING, Conv, Shape
from lanner_spec.neue.formats import Precision

_LARGEST_WEIGHT = Precision.INT4.weight_limits[1]
_WEIGHT_RANGE = 2.5
"""An output's largest 4-bit weight, as a multiple of the RMS of its weights."""
_ACTIVATION_STEP = CEILING / Precision.INT4.values(signed=False).max


class Block(nn.Module):
    """One `Conv`. Normalisation has no learned gain, so it commutes with the max pooling.

    Gradients pass straight through the rounding.
    """

    def __init__(self, inputs: int, conv: Conv, narrow_weights: bool, narrow_outputs: bool) -> None:
        super().__init__()
        self.spec, self.narrow_weights, self.narrow_outputs = conv, narrow_weights, narrow_outputs
        self.conv = nn.Conv2d(
            inputs, conv.channels, conv.kernel, conv.stride, conv.padding[0], bias=False
        )
        self.norm = nn.BatchNorm2d(conv.channels)
        self.norm.weight.requires_grad_(False)
        self.macs = 0

    def forward(self, x: Tensor, rounded: bool) -> Tensor:
        height, width = (side // self.spec.stride for side in x.shape[2:])
        x = functional.conv2d(x, self.weights(rounded), None, self.conv.stride, self.conv.padding)
        # Strides round down, as pooling does.
        if x.shape[2:] != (height, width):
            x = x[:, :, :height, :width]
        self.macs = height * width * self.conv.weight.numel()
        if self.spec.pool:
            x = functional.max_pool2d(x, 2)
        x = self.norm(x)
        if not self.narrow_outputs:
            return torch.relu_(x)
        x = functional.hardtanh(x, 0, CEILING)
        if rounded:
            x.detach().mul_(1 / _ACTIVATION_STEP).round_().mul_(_ACTIVATION_STEP)
        return x

    def weight_step(self) -> Tensor:
        """The spacing of each output's 4-bit weights."""
        rms = self.conv.weight.detach().square().mean((1, 2, 3)).sqrt()
        return rms * (_WEIGHT_RANGE / _LARGEST_WEIGHT)

    def weights(self, rounded: bool) -> Tensor:
        exact = self.conv.weight
        if not (rounded and self.narrow_weights):
            return exact
        step = self.weight_step().view(-1, 1, 1, 1)
        whole = (exact.detach() / step).round_().clamp_(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        return exact + (whole * step - exact.detach())

    def density(self) -> Tensor:
        """The share of non-zero outputs, if the normalised sums are Gaussian."""
        least = _ACTIVATION_STEP / 2 if self.narrow_outputs else 0
        return torch.special.ndtr(self.norm.bias - least).mean()


class Answers(NamedTuple):
    """A tower's logits, for the images of a batch that reached it."""

    rows: Tensor
    logits: Tensor


class Network(nn.Module):
    """Maps pixels / 256 to each tower's logits."""

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__()
        self.shape = shape
        self.towers, self.heads = nn.ModuleList(), nn.ModuleList()
        for tower in shape:
            channels = 3 if tower.source is None else shape[0].convs[tower.source].channels
            blocks = nn.ModuleList()
            for place, conv in enumerate(tower.convs):
                blocks.append(Block(channels, conv, *tower.narrow(place)))
                channels = conv.channels
            self.towers.append(blocks)
            self.heads.append(nn.Linear(channels * tower.grid**2, classes))

    def forward(self, image: Tensor, rounded: bool, selective: bool) -> list[Answers]:
        """With `selective`, a tower gets only its share: those that the last one doubted most."""
        maps: list[Tensor] = []
        answers: list[Answers] = []
        rows = torch.arange(len(image))
        for tower, blocks, head in zip(self.shape, self.towers, self.heads, strict=True):
            x = image if tower.source is None else maps[tower.source]
            if selective and answers:
                rows = _most_doubtful(answers[-1], round(tower.share * len(image)))
                x = x.permute(0, 2, 3, 1).index_select(0, rows).permute(0, 3, 1, 2)
            for block in blocks:
                x = block(x, rounded)
                maps.append(x)
            x = x.float().permute(0, 2, 3, 1)
            with torch.autocast("cpu", enabled=False):
                logits = head(x.mean((1, 2)) if tower.grid == 1 else x.flatten(1))
            answers.append(Answers(rows, logits))
        return answers

    def penalty(self) -> Tensor:
        """The towers' prices for their executed MACs, at the size of the last batch."""
        total = torch.zeros(())
        for tower, blocks in zip(self.shape, self.towers, strict=True):
            macs = torch.zeros(())
            density = 1 if tower.source is None else self.towers[0][tower.source].density()
            for block in blocks:
                macs = macs + block.macs * density
                density = block.density()
            total = total + tower.sparsity * macs.log()
        return total

    @torch.no_grad()
    def folded(self) -> dict[str, np.ndarray]:
        """Every layer's weights, their step and its bias, with the normalisation folded in."""
        arrays = {}
        for number, (blocks, head) in enumerate(zip(self.towers, self.heads, strict=True)):
            for place, block in enumerate(blocks):
                norm, name = block.norm, f"{number}.{place}"
                gain = (norm.running_var + norm.eps).rsqrt()
                arrays[f"{name}.weights"] = block.weights(rounded=True).permute(2, 3, 1, 0) * gain
                arrays[f"{name}.step"] = block.weight_step() * gain
                arrays[f"{name}.bias"] = norm.bias - norm.running_mean * gain
            arrays[f"{number}.weights"], arrays[f"{number}.bias"] = head.weight.T, head.bias
        return {name: array.detach().contiguous().numpy() for name, array in arrays.items()}


def _most_doubtful(answers: Answers, count: int) -> Tensor:
    """The rows whose best logit leads by least. Labels play no part, as they play none in use."""
    best = answers.logits.detach().topk(2).values
    return answers.rows[(best[:, 0] - best[:, 1]).argsort(stable=True)[:count]]
