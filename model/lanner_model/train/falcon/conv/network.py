"""A tower as a PyTorch module, with 4-bit rounding and an estimate of the MACs that it executes."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lanner_model.train.falcon.conv.shapes import CEILING, Conv, Tower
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


class Network(nn.Module):
    """Maps pixels / 256 to logits."""

    def __init__(self, tower: Tower, classes: int) -> None:
        super().__init__()
        self.tower, self.blocks, channels = tower, nn.ModuleList(), 3
        for place, conv in enumerate(tower.convs):
            self.blocks.append(Block(channels, conv, *tower.narrow(place)))
            channels = conv.channels
        self.head = nn.Linear(channels, classes)

    def forward(self, x: Tensor, rounded: bool) -> Tensor:
        for block in self.blocks:
            x = block(x, rounded)
        x = x.float().permute(0, 2, 3, 1)
        with torch.autocast("cpu", enabled=False):
            return self.head(x.mean((1, 2)))

    def penalty(self) -> Tensor:
        """The price of the executed MACs, at the size of the last batch."""
        macs, density = torch.zeros(()), torch.ones(())
        for block in self.blocks:
            macs = macs + block.macs * density
            density = block.density()
        return self.tower.sparsity * macs.log()

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        """Its state, and each layer's weights, step and bias with the normalisation folded in."""
        arrays = dict(self.state_dict())
        for place, block in enumerate(self.blocks):
            gain = (block.norm.running_var + block.norm.eps).rsqrt()
            arrays[f"{place}.weights"] = block.weights(rounded=True).permute(2, 3, 1, 0) * gain
            arrays[f"{place}.step"] = block.weight_step() * gain
            arrays[f"{place}.bias"] = block.norm.bias - block.norm.running_mean * gain
        return {name: array.detach().contiguous().numpy() for name, array in arrays.items()}

    def resume(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take up the state in another network's `arrays`."""
        self.load_state_dict({name: torch.tensor(arrays[name]) for name in self.state_dict()})
