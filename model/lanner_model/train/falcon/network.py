"""Backpropagation for dense networks, from 8-bit inputs that stay 8-bit until a batch needs them.

scikit-learn's MLPClassifier has no dropout, no rate schedule and no way to train beside frozen
outputs, and it wants every augmented view in memory as floats.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.utils.extmath import randomized_svd

Floats = NDArray[np.float32]
Draw = Callable[[np.ndarray], tuple[np.ndarray, Floats | None]]
"""Given image numbers: a random view of each as one row of inputs, and any frozen logits."""

_RATE = 4e-3
_WARM_UP = 0.05
_SMOOTHING = 0.05
_MOMENTUM, _VARIANCE = 0.9, 0.99
_WHITENING_SAMPLES = 3000
_STEEPEST = 3.0
"""Logits per unit of an input: about what the largest weight and multiplier give."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    decay: float
    whitened: int
    """How many of the inputs' strongest principal directions are evened out."""

    @staticmethod
    def for_images(count: int) -> "Schedule":
        if count < 5000:
            return Schedule(min(120, 150_000 // count), 128, 0.3, 24)
        return Schedule(min(30, max(900_000 // count, 4)), 256, 0.05, 48)


def fit(
    draw: Draw,
    rows: np.ndarray,
    targets: np.ndarray,
    widths: tuple[int, ...],
    sigmoid: bool,
    schedule: Schedule,
    rng: np.random.Generator,
) -> list[tuple[Floats, Floats]]:
    """Each layer's weights and bias, for inputs as `draw` gives them. AdamW with a linear decay.

    A ReLU network learns a softmax, and a sigmoid network one sigmoid per output. Frozen logits
    join a softmax ahead of the network's own, and `targets` counts them.
    """
    whitening = _Whitening(draw(rng.choice(rows, _WHITENING_SAMPLES))[0], schedule.whitened, rng)
    layers = [
        (rng.standard_normal((a, b), np.float32) * (0.5 / math.sqrt(a)), np.zeros(b, np.float32))
        for a, b in pairwise((len(whitening.mean), *widths))
    ]
    values = [array for layer in layers for array in layer]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in values]
    dropout = 0.0 if sigmoid else min(max(widths[0] - 48, 0) / 800, 0.25)
    order = np.concatenate([rng.permutation(rows) for _ in range(schedule.epochs)])
    batches = np.array_split(order, max(len(order) // schedule.batch, schedule.epochs))
    for step, batch in enumerate(batches, 1):
        inputs, frozen = draw(batch)
        slopes = gradients(layers, whitening(inputs), targets[batch], sigmoid, frozen, dropout, rng)
        done = step / (len(batches) + 1)
        rate = _RATE * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        unbiased = rate * (1 - _MOMENTUM) / (1 - _MOMENTUM**step)
        unbiased *= math.sqrt((1 - _VARIANCE**step) / (1 - _VARIANCE))
        for value, slope, (mean, square) in zip(values, slopes, moments, strict=True):
            # In place throughout: for wide layers this costs as much as the products do.
            mean *= _MOMENTUM
            mean += slope
            square *= _VARIANCE
            square += np.square(slope, out=slope)
            np.sqrt(square, out=slope)
            slope += 1e-7
            np.divide(mean, slope, out=slope)
            slope *= unbiased
            if value.ndim == 2 and not sigmoid:
                value *= 1 - rate * schedule.decay
            value -= slope
            if step % 128 == 0:  # A dead unit's moments would decay into slow subnormals.
                mean[np.abs(mean) < 1e-20] = 0
                square[square < 1e-30] = 0
    layers[0] = whitening.fold(*layers[0])
    return layers


def gradients(
    layers: list[tuple[Floats, Floats]],
    inputs: Floats,
    targets: np.ndarray,
    sigmoid: bool,
    frozen: Floats | None,
    dropout: float,
    rng: np.random.Generator,
) -> list[Floats]:
    """The mean cross-entropy's slope for each layer's weights, then its bias."""
    seen, slopes = [inputs], []
    for weights, bias in layers[:-1]:
        total = seen[-1] @ weights + bias
        if sigmoid:
            seen.append(expit(total))
            slopes.append(seen[-1] * (1 - seen[-1]))
            continue
        live = total > 0
        if dropout:
            live &= rng.integers(256, size=total.shape, dtype=np.uint8) >= round(256 * dropout)
        slopes.append(live * np.float32(1 / (1 - dropout)))
        seen.append(total * slopes[-1])
    logits = seen[-1] @ layers[-1][0] + layers[-1][1]
    if sigmoid and frozen is None:
        error = expit(logits)
        error[np.arange(len(error)), targets] -= 1
    else:
        error = softmax(logits if frozen is None else np.hstack([frozen, logits]), axis=1)
        error -= _SMOOTHING / error.shape[1]
        error[np.arange(len(error)), targets] -= 1 - _SMOOTHING
    error = error[:, -logits.shape[1] :] / len(error)
    found: list[Floats] = []
    for number in reversed(range(len(layers))):
        found[:0] = seen[number].T @ error, error.sum(axis=0)
        if number:
            error = (error @ layers[number][0].T) * slopes[number - 1]
    return found


class _Whitening:
    """Standardises the inputs and shrinks their strongest directions. It folds into a layer."""

    def __init__(self, samples: np.ndarray, directions: int, rng: np.random.Generator) -> None:
        samples = samples.astype(np.float32)
        self.mean, spread = samples.mean(axis=0), samples.std(axis=0)
        # The floor keeps a nearly constant input from taking all of an int8 weight's range.
        self.gain = 1 / (spread + 0.25 * spread.mean() + np.float32(0.5))
        scaled = (samples - self.mean) * self.gain
        directions = max(1, min(directions, len(self.mean) // 4))
        seed = int(rng.integers(1 << 31))
        _, sizes, self.axes = randomized_svd(scaled, directions, n_iter=2, random_state=seed)
        sizes = np.maximum(sizes, 0.02 * sizes[0] + np.float32(1e-6))
        self.excess = self.axes.T * (1 - sizes[-1] / sizes)
        self.gain /= max(float(self(samples).std()), 0.1)

    def __call__(self, inputs: np.ndarray) -> Floats:
        scaled = inputs.astype(np.float32)
        scaled -= self.mean
        scaled *= self.gain
        scaled -= scaled @ self.excess @ self.axes
        return scaled

    def fold(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        weights = (weights - self.excess @ (self.axes @ weights)) * self.gain[:, None]
        weights = weights.clip(-_STEEPEST, _STEEPEST)
        return weights, bias - self.mean @ weights
