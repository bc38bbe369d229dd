"""A shape as a PyTorch module, with a differentiable estimate of the MACs that it executes."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lanner_model.train.falcon.conv.shapes import Conv, Shape


class Block(nn.Module):
    """One `Conv`. Normalisation has no learned gain, so it commutes with the max pooling."""

    def __init__(self, inputs: int, conv: Conv) -> None:
        super().__init__()
        self.spec = conv
        self.conv = nn.Conv2d(
            inputs, conv.channels, conv.kernel, conv.stride, conv.padding[0], bias=False
        )
        self.norm = nn.BatchNorm2d(conv.channels)
        self.norm.weight.requires_grad_(False)
        self.macs = 0

    def forward(self, x: Tensor, residual: Tensor | None) -> Tensor:
        height, width = (side // self.spec.stride for side in x.shape[2:])
        x = self.conv(x)
        # Strides round down, as pooling does, so that a residual always has the right shape.
        if x.shape[2:] != (height, width):
            x = x[:, :, :height, :width]
        self.macs = x.shape[2] * x.shape[3] * self.conv.weight.numel()
        if self.spec.pool:
            x = functional.max_pool2d(x, 2)
        x = self.norm(x)
        return torch.relu_(x if residual is None else x + residual)

    def density(self) -> Tensor:
        """The share of non-zero outputs, if the normalised sums are Gaussian."""
        return torch.special.ndtr(self.norm.bias).mean()


class Network(nn.Module):
    """Maps pixels / 256 to each tower's logits."""

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__()
        self.shape = shape
        self.towers, self.heads = nn.ModuleList(), nn.ModuleList()
        for tower in shape:
            channels = 3 if tower.source is None else shape[0].convs[tower.source].channels
            blocks = nn.ModuleList()
            for conv in tower.convs:
                blocks.append(Block(channels, conv))
                channels = conv.channels
            self.towers.append(blocks)
            self.heads.append(nn.Linear(channels * tower.grid**2, classes))

    def forward(self, image: Tensor) -> list[Tensor]:
        maps: list[Tensor] = []
        logits = []
        for tower, blocks, head in zip(self.shape, self.towers, self.heads, strict=True):
            x = image if tower.source is None else maps[tower.source]
            for conv, block in zip(tower.convs, blocks, strict=True):
                # The root is small: it does better when it need not serve the fallback too.
                x = block(x, None if conv.residual is None else maps[conv.residual].detach())
                maps.append(x)
            x = x.float().permute(0, 2, 3, 1)
            with torch.autocast("cpu", enabled=False):
                logits.append(head(x.mean((1, 2)) if tower.grid == 1 else x.flatten(1)))
        return logits

    def penalty(self) -> Tensor:
        """The towers' prices for their executed MACs, at the size of the last batch."""
        total = torch.zeros(())
        for tower, blocks in zip(self.shape, self.towers, strict=True):
            macs, density = torch.zeros(()), torch.ones(())
            for block in blocks:
                macs = macs + block.macs * density
                density = block.density()
            total = total + tower.sparsity * macs.log()
        return total

    @torch.no_grad()
    def folded(self) -> dict[str, np.ndarray]:
        """Every layer's weights and bias, with the normalisation folded in."""
        arrays = {}
        for number, (blocks, head) in enumerate(zip(self.towers, self.heads, strict=True)):
            for place, block in enumerate(blocks):
                norm = block.norm
                gain = (norm.running_var + norm.eps).rsqrt()
                arrays[f"{number}.{place}.weights"] = block.conv.weight.permute(2, 3, 1, 0) * gain
                arrays[f"{number}.{place}.bias"] = norm.bias - norm.running_mean * gain
            arrays[f"{number}.weights"], arrays[f"{number}.bias"] = head.weight.T, head.bias
        return {name: array.detach().contiguous().numpy() for name, array in arrays.items()}
