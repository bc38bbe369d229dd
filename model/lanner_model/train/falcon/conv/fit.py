"""The training loop: Muon on the convolutions, small crops first, and a price on non-zeros."""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lanner_model.train.falcon.conv.jitter import jittered
from lanner_model.train.falcon.conv.lesson import Lesson
from lanner_model.train.falcon.conv.network import Network
from lanner_model.train.falcon.conv.shapes import Schedule, Tower, least_side
from lanner_model.train.falcon.conv.start import start_from
from lanner_model.train.falcon.loss import Floats, Loss, smoothing

_MOMENTUM = 0.85
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
"""Muon's coefficients of x, x³ and x⁵."""
_NEWTON_SCHULZ_STEPS = 4
_FIRST_RATE_SHARE, _WARM_UP, _COOL_DOWN = 0.1, 0.02, 0.8
_TEACHER_SHARE, _TEMPERATURE = 0.5, 1.5


def _orthogonal(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1 with Muon's Newton-Schulz iteration."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x.T if tall else x


@torch.no_grad()
def _muon_step(weight: Tensor, momentum: Tensor, rate: float) -> None:
    gradient = weight.grad.permute(0, 2, 3, 1).flatten(1)
    momentum.mul_(_MOMENTUM).add_(gradient)
    rows = weight.permute(0, 2, 3, 1).view(momentum.shape)
    # Normalisation follows, so only the direction matters: hold the length and the rate is exact.
    rows.mul_(math.sqrt(len(rows)) / rows.norm())
    rows.sub_(_orthogonal(gradient.add(momentum, alpha=_MOMENTUM)), alpha=rate)


def _augment(
    images: NDArray[np.uint8], crop: bool, mirrored: NDArray[np.bool_], rng: np.random.Generator
) -> Tensor:
    """Cut a window from each image after padding by reflection. Then mirror some."""
    count, height, width, _ = images.shape
    pad = 0 if crop else max(min(height, width) // 16, 1)
    window = (height - height // 4, width - width // 4) if crop else (height, width)
    padded = np.pad(images, ((0, 0), (pad, pad), (pad, pad), (0, 0)), mode="reflect")
    views = np.lib.stride_tricks.sliding_window_view(padded, (*window, 3), axis=(1, 2, 3))
    rows, columns = (rng.integers(views.shape[axis], size=count) for axis in (1, 2))
    cut = torch.from_numpy(views[np.arange(count), rows, columns, 0])
    cut[mirrored] = cut[mirrored].flip(2)
    return _as_input(cut)


def _as_input(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2).float().div_(256)


def _targets(lesson: Lesson, offsets: Floats) -> Tensor:
    """Each image's smoothed label, or with a teacher the mean of its label and the teacher's view.

    `offsets` make the classes weigh equally, as in the dense recipes' loss.
    """
    truth = functional.one_hot(torch.from_numpy(lesson.labels), lesson.classes)
    if lesson.teacher is not None:
        taught = torch.from_numpy(lesson.teacher / _TEMPERATURE + offsets).softmax(1)
        return torch.lerp(truth.float(), taught, _TEACHER_SHARE)
    moved = torch.from_numpy(smoothing(offsets))
    return truth * (1 - moved.sum()) + moved


def _fast_arithmetic() -> torch.autocast:
    """Without hardware support bfloat16 is emulated, and far slower than float32."""
    supported = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast("cpu", torch.bfloat16, enabled=supported)


def _rate_share(done: float) -> float:
    """The share of the peak learning rate, when the share `done` of the steps has been taken."""
    return min(1.0, _FIRST_RATE_SHARE + done / _WARM_UP, (1 - done) / _COOL_DOWN)


def fit(
    tower: Tower, lesson: Lesson, schedule: Schedule, seed: int, on_epoch: Callable[[int], None]
) -> Network:
    """The same arguments give the same weights on one machine."""
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = Network(tower, lesson.classes).to(memory_format=torch.channels_last)
    if schedule.start:
        start_from(network, schedule.start)
    if lesson.resumed:
        network.resume(lesson.resumed)
    kernels = [p for p in network.parameters() if p.ndim == 4]
    momenta = [torch.zeros(len(p), p[0].numel()) for p in kernels]
    others = [p for p in network.parameters() if p.ndim < 4 and p.requires_grad]
    adam = torch.optim.Adam(others, fused=True)
    images, labels, every = lesson.images, lesson.labels, np.arange(len(lesson.labels))
    offsets = Loss.balanced(False, labels, labels, lesson.classes, every).offsets
    targets = _targets(lesson, offsets)
    rows = every if lesson.rows is None else lesson.rows
    batches = math.ceil(len(rows) / schedule.batch)
    size = images.shape[2], images.shape[1]
    roomy = min(size) >= 2 * least_side(size)
    for epoch in range(schedule.epochs):
        rough = epoch < int(schedule.rough * schedule.epochs)
        for step, chosen in enumerate(np.array_split(rng.permutation(rows), batches)):
            share = _rate_share((epoch + step / batches) / schedule.epochs)
            mirrored = schedule.flips & ((chosen + epoch) % 2 == 1)
            if schedule.jitter:
                batch = jittered(images[chosen], mirrored, rng)
            else:
                batch = _augment(images[chosen], roomy and rough, mirrored, rng)
            with _fast_arithmetic():
                logits = network(batch, rounded=not rough)
            loss = functional.cross_entropy(logits + torch.from_numpy(offsets), targets[chosen])
            network.zero_grad()
            (loss + network.penalty()).backward()
            adam.param_groups[0]["lr"] = schedule.adam_rate * share
            adam.step()
            for weight, momentum in zip(kernels, momenta, strict=True):
                _muon_step(weight, momentum, schedule.rate * share)
        on_epoch(epoch + 1)
    return network.eval()


@torch.no_grad()
def logits_of(network: Network, images: NDArray[np.uint8], batch: int) -> Floats:
    """What a trained network says of each image, as it is."""
    parts = (torch.tensor(images[first : first + batch]) for first in range(0, len(images), batch))
    with _fast_arithmetic():
        return torch.cat([network(_as_input(part), rounded=True) for part in parts]).numpy()
