"""A SAPPHIRE detector, trained again with other features and kernels."""

import itertools
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from lanner.exploring.family import Family, Variant
from lanner.exploring.resume import cache_path
from lanner.exploring.space import combinations
from lanner_model.cost.runs import DetectorRun
from lanner_model.data import Dataset, seen_in
from lanner_model.evaluate.detection import choose_frames, field_shares
from lanner_model.golden.sapphire import back_end
from lanner_model.golden.sapphire.front import front_end
from lanner_model.io.files import write_file
from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import SapphireModel
from lanner_model.train.sapphire import fit
from lanner_model.train.sapphire.encode import design, encode
from lanner_model.train.sapphire.settings import FeatureSettings, Kernel, SvmSettings
from lanner_spec.build import Setting
from lanner_spec.errors import InputError
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.layout import POSITION_ELEMENTS
from lanner_spec.sapphire.patterns import PATTERNS, gaussian_kernel, pooling_table

GRID: dict[str, Sequence[Setting]] = {
    "scale": (1, 2, 4),
    "transform": ("T1a", "T1b", "T2a", "T2b"),
    "pattern": ("Rect", "1r8s", "2r8s"),
}
"""The axes of the paper's Fig. 11, but for the kernel."""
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
    )
    svm = SvmSettings(kernel=model.kernel)  # type: ignore[arg-type]
    svm = replace(
        svm,
        coverage=_noted(model.notes, "coverage") or svm.coverage,
        penalty=_noted(model.notes, "penalty", fit.MAX_PENALTY) or svm.penalty,
        max_vectors=int(
            _noted(model.notes, "max_vectors", f.MAX_SUPPORT_VECTORS) or svm.max_vectors
        ),
    )
    if poly := model.polynomial:
        most = max(poly.count, svm.max_vectors)
        svm = replace(svm, degree=max(poly.degree, 2), vector_bits=poly.bits, max_vectors=most)
    return features, svm


def feature_choices(
    own: FeatureSettings, asked: Mapping[str, Sequence[Setting]]
) -> list[dict[str, Setting]]:
    """The model's own, then every combination of `asked`, or else each single change of `GRID`."""
    first = {name: getattr(own, name) for name in (*GRID, *asked)}
    single = ({name: value} for name, values in GRID.items() for value in values)
    others = [first | changes for changes in (combinations(asked) if asked else single)]
    return [first, *(choice for choice in others if choice != first)]


def changed(own: FeatureSettings, changes: Mapping[str, Any]) -> FeatureSettings:
    """A larger scaled frame gets larger tiles if it must, or its last corners would be dropped."""
    features = replace(own, **changes)
    if "tile" in changes or features.scale >= own.scale:
        return features
    return replace(features, tile=max(own.tile, replace(features, tile=0).tile))


def with_room(features: FeatureSettings) -> FeatureSettings:
    """With fewer components, if the descriptors are too long for so many."""
    front, _ = design(replace(features, components=1))
    most = f.MAX_TERMS // (front.dimensions + POSITION_ELEMENTS * features.position)
    return replace(features, components=min(features.components, most))


def detector_family(
    data: Dataset,
    rows: Rows,
    pixels: str,
    label: str,
    features: FeatureSettings,
    changes: dict[str, Setting],
    machines: Sequence[SvmSettings],
    seed: int,
) -> DetectorFamily | str:
    """A variant for each of `machines`, judged by cross-validation; or why there can be none.

    The encoded frames are cached under their digest `pixels`, and serve every label and kernel.
    """
    features, shown = changed(features, changes), data.positives(label)[rows]
    try:
        if "components" not in changes:
            features = with_room(features)
        if not (path := cache_path("encoded", (pixels, features, seed))).exists():
            write_file(path, pickle.dumps(encode(data, features, indices=rows, seed=seed)))
    except InputError as error:
        return str(error)
    encoded, variants = pickle.loads(path.read_bytes()), []
    seen = seen_in(data.subset(rows), detector=True)
    for svm in machines:
        detector = fit.fit(encoded, shown, label, svm)
        found = detector.validation
        notes = {"seed": seed, **svm.notes, "validation": asdict(found)}
        model = replace(detector.model, notes=notes, seen=seen)
        dropped = 1 - found.frames_transmitted_at_90
        algorithm = changes | {"kernel": svm.kernel}
        variants.append(Variant(algorithm, model, dropped, found.polynomial_share))
    richest = max(variants, key=lambda variant: variant.model.polynomial is not None)
    return Family(variants, *_runs(richest.model, data, rows))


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
    shown = data.positives(model.positive)
    sample = rows[choose_frames(shown[rows], _COST_FRAMES, seed=0)]
    fronts = list(data.map(lambda image: front_end(model.front, image), model.size, sample))
    cheap, dear = (
        DetectorRun(end, [back_end(end, front) for front in fronts], field_shares(shown[sample]))
        for end in (replace(model, band=0), replace(model, band=f.BAND_EVERYWHERE))
    )
    return cheap, dear


def _noted(notes: object, key: str, most: float = 1) -> float | None:
    """A number from 0 to `most` out of a model's notes, which may hold anything."""
    value = notes.get(key) if isinstance(notes, Mapping) else None
    return float(value) if isinstance(value, int | float) and 0 <= value <= most else None
