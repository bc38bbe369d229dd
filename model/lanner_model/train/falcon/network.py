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
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from lanner_model.train.falcon.loss import Floats, Loss
from lanner_model.train.falcon.split import SMALL

Dense = tuple[Floats, Floats]
"""A layer's weights and bias."""
Draw = Callable[[np.ndarray], tuple[np.ndarray, Floats | None]]
"""Given image numbers: a random view of each as one row of inputs, and any frozen logits."""

_PEAK_RATE = 4e-3
_WARM_UP = 0.05
"""The share of the steps over which the learning rate rises. It then falls to zero."""
_WHITENING_SAMPLES = 3000
_MAX_WEIGHT = 3.0
"""Logits per unit of an input: about what the largest integer weight and multiplier give."""
_DROPOUT_FROM_WIDTH, _UNITS_PER_DROPOUT, _MAX_DROPOUT = 48, 800, 0.25


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    decay: float
    whitened: int
    """How many of the inputs' strongest principal directions are evened out."""

    @staticmethod
    def for_images(count: int) -> "Schedule":
        """Small data sets get more epochs and more weight decay. The images seen are capped."""
        if count < SMALL:
            return Schedule(epochs=min(120, 150_000 // count), batch=128, decay=0.3, whitened=24)
        epochs = min(30, max(900_000 // count, 4))
        return Schedule(epochs=epochs, batch=256, decay=0.05, whitened=48)


def dropout_for(width: int) -> float:
    """The share of hidden units to drop. A small layer has none to spare; a wide one overfits."""
    return min(max(width - _DROPOUT_FROM_WIDTH, 0) / _UNITS_PER_DROPOUT, _MAX_DROPOUT)


def fit(
    draw: Draw,
    rows: NDArray[np.intp],
    loss: Loss,
    widths: tuple[int, ...],
    sigmoid: bool,
    schedule: Schedule,
    rng: np.random.Generator,
) -> list[Dense]:
    """Layers of ReLU or `sigmoid` units, for inputs as `draw` gives them.

    Frozen logits go to the loss ahead of the network's own.
    """
    whitening = _Whitening(draw(rng.choice(rows, _WHITENING_SAMPLES))[0], schedule.whitened, rng)
    layers = [
        (rng.standard_normal((a, b), np.float32) * (0.5 / math.sqrt(a)), np.zeros(b, np.float32))
        for a, b in pairwise((len(whitening.mean), *widths))
    ]
    dropout, decay = (0.0, 0.0) if sigmoid else (dropout_for(widths[0]), schedule.decay)
    optimiser = _AdamW([array for layer in layers for array in layer], decay)
    order = np.concatenate([rng.permutation(rows) for _ in range(schedule.epochs)])
    batches = np.array_split(order, max(len(order) // schedule.batch, schedule.epochs))
    for step, batch in enumerate(batches, 1):
        inputs, frozen = draw(batch)
        run = forward(layers, whitening(inputs), sigmoid, dropout, rng)
        logits = run.logits if frozen is None else np.hstack([frozen, run.logits])
        error = loss.gradient(logits, batch)[:, -widths[-1] :]
        done = step / (len(batches) + 1)
        rate = _PEAK_RATE * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        optimiser.step(backward(layers, run, error), rate)
    layers[0] = whitening.fold(*layers[0])
    return layers


@dataclass(frozen=True)
class ForwardPass:
    inputs: list[Floats]
    """Of each layer."""
    derivatives: list[Floats]
    """Of each hidden layer's activation."""
    logits: Floats


def forward(
    layers: list[Dense], batch: Floats, sigmoid: bool, dropout: float, rng: np.random.Generator
) -> ForwardPass:
    inputs, derivatives = [batch], []
    for weights, bias in layers[:-1]:
        total = inputs[-1] @ weights + bias
        if sigmoid:
            inputs.append(expit(total))
            derivatives.append(inputs[-1] * (1 - inputs[-1]))
            continue
        live = total > 0
        if dropout:  # Random bytes are far quicker to draw than random floats.
            live &= rng.integers(256, size=total.shape, dtype=np.uint8) >= round(256 * dropout)
        derivatives.append(live * np.float32(1 / (1 - dropout)))
        inputs.append(total * derivatives[-1])
    weights, bias = layers[-1]
    return ForwardPass(inputs, derivatives, inputs[-1] @ weights + bias)


def backward(layers: list[Dense], run: ForwardPass, error: Floats) -> list[Floats]:
    """The gradients of each layer's weights, then its bias, given those of the logits."""
    gradients: list[Floats] = []
    for number in reversed(range(len(layers))):
        gradients[:0] = run.inputs[number].T @ error, error.sum(axis=0)
        if number:
            error = (error @ layers[number][0].T) * run.derivatives[number - 1]
    return gradients


class _AdamW:
    """Updates its parameters in place. Only the matrices among them decay."""

    BETA_1, BETA_2, EPSILON = 0.9, 0.99, 1e-7
    FLUSH_STEPS = 128

    def __init__(self, parameters: list[Floats], decay: float) -> None:
        self.parameters, self.decay, self.steps = parameters, decay, 0
        self.moments = [(np.zeros_like(array), np.zeros_like(array)) for array in parameters]

    def step(self, gradients: list[Floats], rate: float) -> None:
        """`gradients` are overwritten: for wide layers, a copy costs as much as the products do."""
        self.steps += 1
        unbiased_rate = rate * (1 - self.BETA_1) / (1 - self.BETA_1**self.steps)
        unbiased_rate *= math.sqrt((1 - self.BETA_2**self.steps) / (1 - self.BETA_2))
        for parameter, gradient, (mean, square) in zip(
            self.parameters, gradients, self.moments, strict=True
        ):
            mean *= self.BETA_1
            mean += gradient
            square *= self.BETA_2
            square += np.square(gradient, out=gradient)
            update = np.sqrt(square, out=gradient)
            update += self.EPSILON
            np.divide(mean, update, out=update)
            update *= unbiased_rate
            if parameter.ndim == 2:
                parameter *= 1 - rate * self.decay
            parameter -= update
        if self.steps % self.FLUSH_STEPS == 0:
            self._flush_moments()

    def _flush_moments(self) -> None:
        """A dead unit's moments would decay into subnormal numbers, which are slow."""
        for mean, square in self.moments:
            mean[np.abs(mean) < 1e-20] = 0
            square[square < 1e-30] = 0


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

    def fold(self, weights: Floats, bias: Floats) -> Dense:
        weights = (weights - self.excess @ (self.axes @ weights)) * self.gain[:, None]
        weights = weights.clip(-_MAX_WEIGHT, _MAX_WEIGHT)
        return weights, bias - self.mean @ weights
