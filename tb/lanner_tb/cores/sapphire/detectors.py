"""Seeded SAPPHIRE models and frames that reach every branch without any training."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire import fisher, svm
from lanner_model.golden.sapphire.embed import embed
from lanner_model.golden.sapphire.front import front_end
from lanner_model.golden.sapphire.normalise import descriptors
from lanner_model.models.embedding import CENTRE, Embedding
from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import Normalisation, SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.sapphire.formats import RBF_DEGREE
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_formats import MIN_SCALED_SIDE

SMALLEST = (MIN_SCALED_SIDE, MIN_SCALED_SIDE)


def random_frames(seed: int, count: int, size: tuple[int, int] = (96, 96)) -> NDArray[np.uint8]:
    """[count, H, W, 3] frames of overlapping rectangles under a little noise."""
    rng = np.random.default_rng(seed)
    width, height = size
    frames = np.empty((count, height, width, 3), np.int16)
    for frame in frames:
        frame[:] = rng.integers(0, 256, 3)
        for _ in range(6 + width * height // 1000):
            x, y, w, h = rng.integers([0, 0, 5, 5], [width - 4, height - 4, 48, 48])
            frame[y : y + h, x : x + w] = rng.integers(0, 256, 3)
        frame += rng.integers(-3, 4, frame.shape, dtype=np.int16)
    return frames.clip(0, 255).astype(np.uint8)


def random_embedding(
    rng: np.random.Generator, samples: NDArray[np.uint8], outputs: int
) -> Embedding:
    """A projection that spreads `samples` over the range. Half of its rows read only a span."""
    inputs = samples.shape[1]
    matrix = rng.normal(0, 1, (outputs, inputs))
    for row in matrix[1::2]:
        first = rng.integers(inputs)
        row[:first] = row[first + rng.geometric(4 / (inputs + 4)) :] = 0
    spread = rng.uniform(10, 80, outputs) / ((samples @ matrix.T).std(axis=0) + 1)
    matrix *= np.minimum(spread, 7 / np.abs(matrix).max(axis=1))[:, None]
    return Embedding.quantise(matrix, CENTRE - matrix @ samples.mean(axis=0))


def random_mixture(
    rng: np.random.Generator, samples: NDArray[np.uint8], components: int
) -> Mixture:
    """Unequal Gaussians among `samples`, close enough that some posteriors are shared."""
    centre = samples.mean(axis=0)
    picked = samples[rng.integers(len(samples), size=components)]
    means = centre + (picked - centre) * 0.3
    sigmas = (samples.std(axis=0) + 8) * rng.uniform(0.85, 1.2, means.shape)
    return Mixture.quantise(rng.dirichlet(np.full(components, 4)), means, sigmas**2)


def random_machine(
    rng: np.random.Generator, near: NDArray[np.floating], *, vectors: int, degree: int, bits: int
) -> Svm:
    """A polynomial or RBF machine whose support vectors lie around the unit vectors `near`."""
    rows = near[rng.integers(len(near), size=vectors)]
    rows = rows + rng.normal(0, near.shape[1] ** -0.5, rows.shape)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    alphas = rng.normal(0, 2, vectors)
    if degree == RBF_DEGREE:
        return Svm.radial(rows, alphas, gamma=rng.uniform(0.3, 3), bias=0.0, bits=bits)
    return Svm.quantise(rows, alphas, degree=degree, beta=rng.uniform(0, 1), bias=0.0, bits=bits)


def random_model(
    seed: int = 0,
    size: tuple[int, int] = (96, 96),
    *,
    front: FrontConfig | None = None,
    components: int = 3,
    passes: int = 1,
    position: bool = False,
    root: bool = False,
    embedded: int = 0,
    objects: int = 1,
    kernel: str = "band",
    degree: int = 3,
    vectors: int = 5,
    bits: int = 4,
) -> SapphireModel:
    """A detector for which `random_frames(seed, 8, size)` gives both labels.

    `kernel` is "linear", "polynomial", "rbf" or "band"; about half of the frames fall in the band.
    `embedded` is the length of the E-block's output, if there is to be one.
    """
    rng = np.random.default_rng(seed)
    front = front or FrontConfig.design(patch=16, grid=2)
    settings = Normalisation.design(front.dimensions, passes=passes, position=position, root=root)
    found = [descriptors(settings, front_end(front, one)) for one in random_frames(seed, 8, size)]
    if not any(map(len, found)):
        raise ValueError("the frames have no interest point")
    embedding = random_embedding(rng, np.concatenate(found), embedded) if embedded else None
    found = [embed(embedding, one) for one in found]
    mixture = random_mixture(rng, np.concatenate(found), components)
    encoded = np.stack([fisher.encode(mixture, one) for one in found])

    def centred(machine: Svm) -> Svm:
        return replace(machine, bias=-int(np.median(svm.score(machine, encoded))))

    linear, *others = (
        centred(Svm.linear(rng.normal(0, 1, mixture.length), 0.0)) for _ in range(objects)
    )
    model = SapphireModel(size, "object", front, settings, mixture, linear, embedding=embedding)
    if kernel == "linear":
        return replace(model, others={f"object {n}": each for n, each in enumerate(others, 2)})
    degree = RBF_DEGREE if kernel == "rbf" else degree
    near = encoded / mixture.fisher_unit
    polynomial = centred(random_machine(rng, near, vectors=vectors, degree=degree, bits=bits))
    if kernel != "band":
        return replace(model, polynomial=polynomial)
    band = int(np.median(np.abs(svm.score(linear, encoded))))
    return replace(model, polynomial=polynomial, band=band)


def small_model(seed: int) -> SapphireModel:
    """A detector for frames of the `SMALLEST` size, which take a few thousand cycles each."""
    front = FrontConfig.design(scale=1, kernel_size=3, patch=8, grid=2, tile=8, transform="T1a")
    return random_model(seed, SMALLEST, front=front, components=2, vectors=2)


def frames_on_both_sides(model: SapphireModel, seed: int = 0) -> NDArray[np.uint8]:
    """Two of the model's own frames: one inside its band and one outside, if it has a band."""
    frames = random_frames(seed, 8, model.size)
    ran = np.array([frame.polynomial_ran for frame in golden.run(model, frames)])
    return frames[[ran.argmax(), len(ran) - 1 - ran[::-1].argmin()]]
