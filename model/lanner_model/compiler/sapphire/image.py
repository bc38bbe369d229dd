"""Lay a detector out in SAPPHIRE's memories, and its support vectors in memory outside."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.embedding import Embedding
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.bits import pack_fields, power_of_two
from lanner_spec.errors import Misfit
from lanner_spec.image import MemoryImage
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire import front_load, layout
from lanner_spec.sapphire.build import LEAST_TABLE, SapphireBuild
from lanner_spec.sapphire.layout import Region


def compile_model(model: SapphireModel, build: SapphireBuild) -> MemoryImage:
    """The memory image. Raises Misfit, naming the parameters to change, for a misfit."""
    _check_fit(model, build)
    mixture, values = model.mixture, settings(model, build)
    tables = {
        Region.SETTINGS: np.array([values[name] for name in layout.SETTINGS]),
        Region.GAUSSIANS: _words(np.stack([mixture.means, mixture.precisions], axis=-1)),
        Region.OFFSETS: mixture.offsets,
        Region.WEIGHTS: mixture.weights.ravel(),
        Region.LINEAR: _words(np.stack([each.vectors for each in model.objects.values()])),
        Region.COEFFICIENTS: coefficients(model.objects.values(), model.polynomial),
    }
    if model.embedding:
        tables[Region.EMBEDDING] = embedding_table(model.embedding)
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
    """The least value of each build parameter that sizes a memory, and the units that are used."""
    mixture, embedding, poly = model.mixture, model.embedding, model.polynomial
    return front_load.needs(model.front, model.size) | {
        "max_dimensions": max(model.normalisation.length(model.front), mixture.dimensions),
        "max_components": mixture.components,
        "max_terms": power_of_two(mixture.means.size),
        "embedding_bytes": _table_size(embedding_table(embedding).nbytes) if embedding else 0,
        "linear_bytes": _table_size(len(model.objects) * mixture.length),
        "polynomial": poly is not None,
        "rbf": poly is not None and poly.is_radial,
    }


def settings(model: SapphireModel, build: SapphireBuild) -> dict[str, int]:
    """The value of each of `layout.SETTINGS`."""
    mixture, normalisation = model.mixture, model.normalisation
    return kernel_settings(model.polynomial) | {
        "last_element": model.front.dimensions - 1,
        "last_value": normalisation.values(model.front) - 1,
        "unit": normalisation.unit,
        "last_pass": normalisation.passes - 1,
        "root": int(normalisation.root),
        "embedded": int(model.embedding is not None),
        "last_component": mixture.components - 1,
        "last_word": mixture.dimensions // build.fisher_lanes - 1,
        "cutoff": f.CUTOFFS.index(mixture.cutoff),
        "fisher_fraction": f.fisher_fraction(mixture.length),
        "last_step": mixture.length // build.svm_lanes - 1,
        "last_object": len(model.others),
    }


def kernel_settings(svm: Svm | None) -> dict[str, int]:
    """The settings of the machine that has support vectors. Without one they are zeros."""
    if svm is None:
        return dict.fromkeys(layout.SETTINGS, 0)
    return {
        "polynomial": 1,
        "radial": int(svm.is_radial),
        "last_vector": svm.count - 1,
        "vector_format": f.VECTOR_BITS.index(svm.bits),
        "raisings": svm.raisings,
        "last_beat": svm.count * layout.vector_beats(svm.length, svm.bits) - 1,
    }


def coefficients(linear: Iterable[Svm], other: Svm | None) -> NDArray[np.int64]:
    """The words of each linear machine, and then of the one that has support vectors."""
    rows = [(svm.bias, svm.scales[0], svm.alphas[0]) for svm in linear]
    if other:
        rows.append((other.bias, other.length_scale, other.beta))
    return np.array(rows, np.int64).ravel()


def embedding_table(embedding: Embedding) -> NDArray[np.uint32]:
    """Each row's two words of fields, and the whole words of weights that its span touches."""
    words: list[int] = []
    for row, span in enumerate(embedding.spans):
        shift = f.EMBEDDING_SHIFTS.index(embedding.shifts[row])
        scale = {"bias": int(embedding.biases[row]), "shift": shift}
        reach = {"first": span[0], "last": span[-1], "last_row": row == embedding.outputs - 1}
        words += [pack_fields(layout.ROW_SCALE, scale), pack_fields(layout.ROW_SPAN, reach)]
        words += _words(embedding.weights[row])[layout.weight_words(span)].tolist()
    return np.array(words, np.uint32)


def support_vectors(svm: Svm) -> bytes:
    """Each vector's elements from the lowest bit up, padded to a beat; then its scale and alpha."""
    codes = svm.vectors.view(np.uint8) & (1 << svm.bits) - 1
    shifts = np.arange(0, 8, svm.bits, dtype=np.uint8)
    packed = np.bitwise_or.reduce(codes.reshape(svm.count, -1, len(shifts)) << shifts, axis=2)
    padded = np.pad(packed, ((0, 0), (0, -packed.shape[1] % layout.BEAT_BYTES)))
    coefficients = np.stack([svm.scales, svm.alphas], axis=1).astype("<i4").view(np.uint8)
    return np.hstack([padded, coefficients]).tobytes()


def _words(values: NDArray[np.integer]) -> NDArray[np.uint32]:
    return np.frombuffer(values.tobytes(), "<u4")


def _table_size(size: int) -> int:
    return power_of_two(max(size, LEAST_TABLE))


def _check_fit(model: SapphireModel, build: SapphireBuild) -> None:
    build.require(needs(model))
    if (dimensions := model.mixture.dimensions) % build.fisher_lanes:
        raise Misfit(
            "the model does not fit this build: "
            f"set fisher_lanes to a divisor of the {dimensions} dimensions"
        )
