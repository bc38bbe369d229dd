"""Lay a detector out in SAPPHIRE's memories, and its support vectors in memory outside."""

import math

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.bits import power_of_two
from lanner_spec.errors import Misfit
from lanner_spec.image import MemoryImage
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire import front_load, layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region


def compile_model(model: SapphireModel, build: SapphireBuild) -> MemoryImage:
    """The memory image. Raises Misfit, naming the parameters to change, for a misfit."""
    _check_fit(model, build)
    mixture = model.mixture
    gaussians = np.stack([mixture.means, mixture.precisions], axis=-1)
    values = settings(model, build)
    tables = {
        Region.SETTINGS: np.array([values[name] for name in layout.SETTINGS]),
        Region.GAUSSIANS: _words(gaussians, build.fisher_lanes * layout.GAUSSIAN_BITS),
        Region.OFFSETS: mixture.offsets,
        Region.WEIGHTS: mixture.weights.ravel(),
        Region.LINEAR: _words(model.linear.vectors, build.svm_lanes * f.LINEAR.bits),
    }
    return MemoryImage(
        build=build,
        segments=front_load.front_segments(model.front, model.size, build)
        | {region.base: words.astype(np.uint32) for region, words in tables.items()},
        registers={
            "common.width": model.size[0],
            "common.height": model.size[1],
            "sapphire.threshold": model.threshold,
            "sapphire.band": model.band,
        },
        external=support_vectors(model.polynomial) if model.polynomial else b"",
    )


def enlarge(model: SapphireModel, build: SapphireBuild) -> SapphireBuild:
    """`build`, raised no further than `model` needs."""
    lanes = math.gcd(build.fisher_lanes, model.mixture.dimensions)
    return build.changed(build.lacks(needs(model)) | {"fisher_lanes": lanes})


def needs(model: SapphireModel) -> dict[str, int]:
    """The least value of each build parameter that sizes a memory or an array."""
    mixture = model.mixture
    return front_load.needs(model.front, model.size) | {
        "max_dimensions": mixture.dimensions,
        "max_components": mixture.components,
        "max_terms": power_of_two(mixture.means.size),
    }


def settings(model: SapphireModel, build: SapphireBuild) -> dict[str, int]:
    """The value of each of `layout.SETTINGS`."""
    mixture, linear, poly = model.mixture, model.linear, model.polynomial
    values = dict.fromkeys(layout.SETTINGS, 0) | {
        "last_element": model.front.dimensions - 1,
        "unit": model.normalisation.unit,
        "last_pass": model.normalisation.passes - 1,
        "root": int(model.normalisation.root),
        "position": int(model.normalisation.position),
        "last_component": mixture.components - 1,
        "last_word": mixture.dimensions // build.fisher_lanes - 1,
        "fisher_fraction": f.fisher_fraction(mixture.length),
        "last_step": mixture.length // build.svm_lanes - 1,
        "linear_scale": int(linear.scales[0]),
        "linear_alpha": int(linear.alphas[0]),
        "linear_bias": linear.bias,
    }
    if poly is None:
        return values
    return values | {
        "vectors": poly.count,
        "vector_format": f.VECTOR_BITS.index(poly.bits),
        "degree": poly.degree,
        "beta": poly.beta,
        "bias": poly.bias,
        "beats": poly.count * layout.vector_beats(poly.length, poly.bits),
    }


def support_vectors(svm: Svm) -> bytes:
    """Each vector's elements from the lowest bit up, padded to a beat; then its scale and alpha."""
    codes = svm.vectors.view(np.uint8) & (1 << svm.bits) - 1
    shifts = np.arange(0, 8, svm.bits, dtype=np.uint8)
    packed = np.bitwise_or.reduce(codes.reshape(svm.count, -1, len(shifts)) << shifts, axis=2)
    padded = np.pad(packed, ((0, 0), (0, -packed.shape[1] % layout.BEAT_BYTES)))
    coefficients = np.stack([svm.scales, svm.alphas], axis=1).astype("<i4").view(np.uint8)
    return np.hstack([padded, coefficients]).tobytes()


def _words(values: NDArray[np.integer], ram_bits: int) -> NDArray[np.integer]:
    return np.frombuffer(values.tobytes(), f"<u{layout.load_bits(ram_bits) // 8}")


def _check_fit(model: SapphireModel, build: SapphireBuild) -> None:
    build.require(needs(model))
    if model.embedding or model.others or (model.polynomial and model.polynomial.is_radial):
        raise Misfit("no build runs an embedding, several objects or the RBF kernel")
    if (dimensions := model.mixture.dimensions) % build.fisher_lanes:
        raise Misfit(
            "the model does not fit this build: "
            f"set fisher_lanes to a divisor of the {dimensions} dimensions"
        )
