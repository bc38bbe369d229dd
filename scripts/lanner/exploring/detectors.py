"""A SAPPHIRE detector, trained again with other features and kernels."""

import itertools
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from lanner.exploring.family import Family, Variant
from lanner.exploring.resume import cache_path
from lanner.exploring.space import combinations
from lanner_model.cost.runs import DetectorRun
from lanner_model.data import Dataset, seen_in
from lanner_model.evaluate.detection import choose_frames, field_shares
from lanner_model.evaluate.truth import shows_any
from lanner_model.golden.sapphire import back_end
from lanner_model.golden.sapphire.front import front_end
from lanner_model.io.files import write_file
from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import SapphireModel
from lanner_model.train.sapphire.design import LEAST_EMBEDDING, design, most_components
from lanner_model.train.sapphire.encode import encode
from lanner_model.train.sapphire.fit import fit, shown_in
from lanner_model.train.sapphire.machines import MAX_PENALTY
from lanner_model.train.sapphire.settings import FeatureSettings, Kernel, SvmSettings, Transform
from lanner_spec.build import Setting
from lanner_spec.errors import InputError
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.patterns import PATTERNS, gaussian_kernel, pooling_table

GRID: dict[str, Sequence[Setting]] = {
    "scale": (1, 2, 4),
    "transform": get_args(Transform),
    "pattern": ("Rect", "1r8s", "2r8s"),
}
"""The axes of the paper's Fig. 11, but for the kernel."""
CHANGES = GRID | {"embedding": (0, FeatureSettings.embedding)}
"""What is tried, one change at a time, unless the user names features."""
KERNELS: tuple[Kernel, ...] = get_args(Kernel)
_COST_FRAMES = 16
_SIGMAS = np.arange(1, 200) / 20
_MAX_GRID = 8

Rows = NDArray[np.intp]
DetectorFamily = Family[SapphireModel, DetectorRun]


def settings_of(model: SapphireModel) -> tuple[FeatureSettings, SvmSettings]:
    """Settings that give the model's tables. The file holds the tables, and not their names."""
    front, scaling = model.front, model.normalisation
    shapes = (
        (pattern, grid)
        for pattern, grid in itertools.product(PATTERNS, (2, 1, *range(3, _MAX_GRID + 1)))
        if np.array_equal(pooling_table(pattern, front.patch_cells, grid=grid), front.weights)
    )
    if (shape := next(shapes, None)) is None:
        raise InputError("the model's pooling is none of the named patterns; use --keep-model")
    taps = np.array(front.kernel)
    sigma = min(_SIGMAS, key=lambda sigma: np.abs(gaussian_kernel(sigma, len(taps)) - taps).sum())
    features = FeatureSettings(
        size=model.size,
        colour=front.colour,
        scale=front.scale,
        corner_threshold=front.threshold,
        tile=front.tile,
        max_points=front.max_points,
        smoothing=float(sigma),
        smoothing_size=len(taps),
        transform=front.transform,
        pattern=shape[0],
        patch=front.patch,
        cell=front.cell,
        grid=shape[1],
        root=scaling.root,
        clip=scaling.clip * front.dimensions**0.5,
        passes=scaling.passes,
        position=scaling.position,
        components=model.mixture.components,
        patch_colour=front.patch_colour,
        # Very short descriptors give fewer outputs than can be asked for.
        embedding=max(model.embedding.outputs, LEAST_EMBEDDING) if model.embedding else 0,
    )
    svm = SvmSettings(kernel=model.kernel)
    svm = replace(
        svm,
        coverage=_noted(model.notes, "coverage") or svm.coverage,
        penalty=_noted(model.notes, "penalty", MAX_PENALTY) or svm.penalty,
        gamma=_noted(model.notes, "gamma", f.MAX_GAMMA) or svm.gamma,
        max_vectors=int(
            _noted(model.notes, "max_vectors", f.MAX_SUPPORT_VECTORS) or svm.max_vectors
        ),
    )
    if poly := model.polynomial:
        most = max(poly.count, svm.max_vectors)
        degree = svm.degree if poly.is_radial else max(poly.degree, 2)
        svm = replace(svm, degree=degree, vector_bits=poly.bits, max_vectors=most)
    return features, svm


def feature_choices(
    own: FeatureSettings, asked: Mapping[str, Sequence[Setting]]
) -> list[dict[str, Setting]]:
    """The model's own, then every combination of `asked`, or else each of `CHANGES`."""
    first = {name: getattr(own, name) for name in (*CHANGES, *asked)}
    single = ({name: value} for name, values in CHANGES.items() for value in values)
    others = [first | changes for changes in (combinations(asked) if asked else single)]
    return [first, *(choice for choice in others if choice != first)]


def changed(own: FeatureSettings, changes: Mapping[str, Any]) -> FeatureSettings:
    """At another scale, the lengths that are not named are the defaults for that scale."""
    lengths: dict[str, Any] = {}
    if changes.get("scale", own.scale) != own.scale:
        lengths = {"tile": 0, "patch": 0, "cell": 0}
    elif changes.get("patch", own.patch) != own.patch:
        lengths = {"cell": 0}
    return replace(own, **(lengths | dict(changes)))


def with_room(features: FeatureSettings) -> FeatureSettings:
    """With fewer components, if the descriptors are too long for so many."""
    most = most_components(features, *design(replace(features, components=1)))
    return replace(features, components=min(features.components, most))


def detector_families(
    data: Dataset,
    rows: Rows,
    pixels: str,
    objects: Sequence[str],
    features: FeatureSettings,
    changes: dict[str, Setting],
    machines: Sequence[SvmSettings],
    seed: int,
) -> list[DetectorFamily] | str:
    """A variant for each of `machines`, judged by cross-validation; or why there can be none.

    The kernels of a family need the same hardware.
    The encoded frames are cached under their digest `pixels`, and serve every label and kernel.
    """
    features, frames = changed(features, changes), data.subset(rows)
    try:
        if "components" not in changes:
            features = with_room(features)
        if not (path := cache_path("encoded", (pixels, features, seed))).exists():
            write_file(path, pickle.dumps(encode(frames, features, seed=seed)))
    except InputError as error:
        return str(error)
    encoded, seen = pickle.loads(path.read_bytes()), seen_in(frames, detector=True)
    families: dict[Kernel, list[Variant[SapphireModel]]] = {}
    for svm in machines:
        detector = fit(encoded, shown_in(frames, objects), svm)
        found, model = detector.validation, replace(detector.noted(svm, seed), seen=seen)
        dropped, algorithm = 1 - found.frames_transmitted_at_90, changes | {"kernel": svm.kernel}
        hardware = "polynomial" if svm.kernel == "band" else svm.kernel
        variant = Variant(algorithm, model, dropped, found.polynomial_share)
        families.setdefault(hardware, []).append(variant)
    return [Family(each, *_runs(each[0].model, data, rows)) for each in families.values()]


def kept_family(model: SapphireModel, data: Dataset, rows: Rows) -> DetectorFamily:
    """The model as it is. Its notes judge it, since the frames may be those it was trained on."""
    cheap, dear = _runs(model, data, rows)
    share, sent = (validated(model, k) for k in ("polynomial_share", "frames_transmitted_at_90"))
    if share is None:
        share = float(
            cheap.shares @ [back_end(model, s.front).polynomial_ran for s in cheap.frames]
        )
    return Family([Variant({}, model, None if sent is None else 1 - sent, share)], cheap, dear)


def validated(model: SapphireModel | FalconModel, key: str) -> float | None:
    """A share that training measured by cross-validation, if the model notes it."""
    return _noted(model.notes.get("validation"), key)


def _runs(model: SapphireModel, data: Dataset, rows: Rows) -> tuple[DetectorRun, DetectorRun]:
    """With the polynomial for no frame, and for every frame."""
    shown = shows_any(data, model.positives)
    sample = rows[choose_frames(shown[rows], _COST_FRAMES, seed=0)]
    fronts = list(data.map(lambda image: front_end(model.front, image), model.size, sample))

    def run(band: int) -> DetectorRun:
        end = replace(model, band=band)
        return DetectorRun(
            end, [back_end(end, each) for each in fronts], field_shares(shown[sample])
        )

    cheap = run(0)
    return cheap, run(f.BAND_EVERYWHERE) if model.polynomial else cheap


def _noted(notes: object, key: str, most: float = 1) -> float | None:
    """A number from 0 to `most` out of a model's notes, which may hold anything."""
    value = notes.get(key) if isinstance(notes, Mapping) else None
    return float(value) if isinstance(value, int | float) and 0 <= value <= most else None
