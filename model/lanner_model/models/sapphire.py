"""A SAPPHIRE detector: everything that decides whether a frame shows one of its objects."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from lanner_model.models.checks import check_class_name, check_integer
from lanner_model.models.embedding import Embedding
from lanner_model.models.mixture import Mixture
from lanner_model.models.seen import Seen
from lanner_model.models.shrink import Shrink
from lanner_model.models.svm import Svm
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.layout import POSITION_VALUES

NEGATIVE = "other"
_ABSENT_IN_FORMAT_1 = {"length_scale": 0, "cutoff": f.CUTOFFS[-1]}


@dataclass(frozen=True)
class Normalisation:
    """The N-block's settings."""

    unit: int
    """A descriptor's length before it is clipped at 255."""
    passes: int = 1
    position: bool = False
    """Whether x and y follow each descriptor."""
    root: bool = False
    """Whether each pooled value is first replaced by its square root."""

    def __post_init__(self) -> None:
        check_integer("unit", self.unit, f.CLIP_LEVEL, f.UNIT.max)
        check_integer("passes", self.passes, 1, f.MAX_PASSES)
        if not isinstance(self.position, bool) or not isinstance(self.root, bool):
            raise ValueError("position and root must be true or false")

    @classmethod
    def design(
        cls,
        dimensions: int,
        *,
        clip: float = 1.6,
        passes: int = 1,
        position: bool = False,
        root: bool = False,
    ) -> Self:
        """Clip the elements of a unit descriptor at `clip`/√`dimensions`."""
        unit = round(f.CLIP_LEVEL * dimensions**0.5 / clip)
        return cls(min(max(unit, f.CLIP_LEVEL), f.UNIT.max), passes, position, root)

    @property
    def clip(self) -> float:
        """The clip level, for a descriptor of length 1."""
        return f.CLIP_LEVEL / self.unit

    def values(self, front: FrontConfig) -> int:
        """The values in a descriptor: the pooled ones, any colours, and perhaps the position."""
        return front.dimensions + front.colours + POSITION_VALUES * self.position

    def length(self, front: FrontConfig) -> int:
        """Those values and the zeros that fill them up to a multiple of `DIMENSION_STEP`."""
        return -(-self.values(front) // f.DIMENSION_STEP) * f.DIMENSION_STEP


@dataclass(frozen=True, eq=False)
class SapphireModel:
    """A frame is positive when its score is at least `threshold`.

    The score is the linear machine's, unless that lies nearer to the threshold than `band` and
    there is a `polynomial` machine (or an RBF one in its place), whose score then replaces it.

    A detector with no such machine may have `others`: further objects, each with a linear machine
    on the same Fisher vector. An object's own threshold is part of its machine's bias, so scores
    compare, and `threshold` moves them all. The best score is the frame's.
    """

    kind: ClassVar[str] = "sapphire"

    size: tuple[int, int]
    positive: str
    front: FrontConfig
    normalisation: Normalisation
    mixture: Mixture
    linear: Svm
    polynomial: Svm | None = None
    threshold: int = 0
    band: int = f.BAND_EVERYWHERE
    notes: Mapping[str, Any] = field(default_factory=dict)
    """What training wants remembered, as JSON values. It changes no result."""
    seen: Seen = field(default_factory=Seen)
    shrink: Shrink = Shrink.BOXES
    embedding: Embedding | None = None
    others: Mapping[str, Svm] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.size) != 2 or any(type(side) is not int for side in self.size):
            raise ValueError("size must be a width and a height")
        self.front.scaled_size(self.size)
        self._check_objects()
        self._check_lengths()
        check_integer("threshold", self.threshold, -f.SCORE.max, f.SCORE.max)
        check_integer("band", self.band, 0, f.BAND_EVERYWHERE)
        if not isinstance(self.notes, Mapping):
            raise ValueError("notes must be a table")

    def _check_objects(self) -> None:
        for name in self.positives:
            if not isinstance(name, str) or name in ("", NEGATIVE):
                raise ValueError(f"the positive label must be a name other than {NEGATIVE!r}")
            check_class_name(name)
        if self.positive in self.others:
            raise ValueError(f"the object {self.positive!r} is named twice")
        check_integer("the count of objects", len(self.positives), 1, f.MAX_OBJECTS)
        if self.others and self.polynomial:
            raise ValueError("a detector of several objects has only linear machines")
        if (weights := len(self.positives) * self.mixture.length) > f.MAX_LINEAR_WEIGHTS:
            raise ValueError(
                f"the objects' linear machines have {weights} weights, over {f.MAX_LINEAR_WEIGHTS}"
            )
        for svm in self.objects.values():
            if (svm.count, svm.degree, svm.beta, svm.bits) != (1, 1, 0, f.LINEAR.bits):
                raise ValueError("a linear machine must be one 8-bit vector of degree 1 and beta 0")

    def _check_lengths(self) -> None:
        dimensions = self.normalisation.length(self.front)
        if self.embedding:
            if self.embedding.inputs != dimensions:
                raise ValueError(
                    f"the embedding takes {self.embedding.inputs} dimensions, and a descriptor "
                    f"has {dimensions}"
                )
            dimensions = self.embedding.outputs
        if self.mixture.dimensions != dimensions:
            raise ValueError(
                f"the mixture has {self.mixture.dimensions} dimensions, and a descriptor "
                f"{dimensions}"
            )
        for name, svm in self._machines().items():
            if svm.length != self.mixture.length:
                raise ValueError(
                    f"the {name} machine takes {svm.length} elements, and the Fisher vector has "
                    f"{self.mixture.length}"
                )

    @property
    def positives(self) -> tuple[str, ...]:
        return self.positive, *self.others

    @property
    def objects(self) -> dict[str, Svm]:
        """Each object's linear machine, in the order of the scores."""
        return {self.positive: self.linear, **self.others}

    @property
    def classes(self) -> tuple[str, ...]:
        return NEGATIVE, *self.positives

    @property
    def kernel(self) -> f.KernelChoice:
        if self.polynomial is None or self.band == 0:
            return "linear"
        if self.band != f.BAND_EVERYWHERE:
            return "band"
        return "rbf" if self.polynomial.is_radial else "polynomial"

    @property
    def needs_colour(self) -> bool:
        """Whether the patches' opponent colours, which follow their luma, count in a score."""
        front = self.front
        if front.colour == "grey" or not front.patch_colour:
            return False
        opponents = slice(front.dimensions + 1, front.dimensions + front.colours)
        return self.embedding is None or bool(self.embedding.weights[:, opponents].any())

    def only(self, name: str) -> Self:
        """The detector of one of the objects, which gives that object the same scores."""
        return replace(self, positive=name, linear=self.objects[name], others={})

    def describe(self) -> dict[str, Any]:
        one = f.SCORE.one
        svm: dict[str, Any] = {"kernel": self.kernel, "threshold": self.threshold / one}
        if self.kernel == "band":
            svm["band"] = self.band / one
        if poly := self.polynomial:
            svm |= {"function": "rbf"} if poly.is_radial else {"degree": poly.degree}
            svm |= {"support_vectors": poly.count, "vector_bits": poly.bits}
        embedding = self.embedding and {
            "inputs": self.embedding.inputs,
            "outputs": self.embedding.outputs,
            "products": self.embedding.products,
        }
        return {
            "kind": self.kind,
            "size": list(self.size),
            "aspects": self.seen.aspects and [round(each, 3) for each in self.seen.aspects],
            "shrink": self.shrink.value,
            "classes": list(self.classes),
            "front": self.front.describe() | {"most_points": self.front.most_points(self.size)},
            "normalisation": {
                "clip": round(self.normalisation.clip, 4),
                "passes": self.normalisation.passes,
                "root": self.normalisation.root,
                "position": self.normalisation.position,
            },
            "embedding": embedding,
            "fisher": {
                "components": self.mixture.components,
                "dimensions": self.mixture.dimensions,
                "length": self.mixture.length,
                "least_posterior": 0.5**self.mixture.cutoff,
            },
            "svm": svm,
            "notes": dict(self.notes),
        }

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta: dict[str, Any] = {
            "size": list(self.size),
            "positive": self.positive,
            "others": list(self.others),
            "front": self.front.model_dump(mode="json"),
            "threshold": self.threshold,
            "band": self.band,
            "shrink": self.shrink.value,
            "notes": dict(self.notes),
        }
        arrays = self.seen.pack()
        parts = {"normalisation": self.normalisation, "mixture": self.mixture, **self._machines()}
        if self.embedding:
            parts["embedding"] = self.embedding
        for name, part in parts.items():
            meta[name] = {}
            for member in fields(part):  # type: ignore[arg-type]
                if isinstance(value := getattr(part, member.name), np.ndarray):
                    arrays[f"{name}.{member.name}"] = value
                else:
                    meta[name][member.name] = value
        return meta, arrays

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        def part(name: str, kind: Any) -> Any:
            own = {key.removeprefix(f"{name}."): array for key, array in arrays.items()}
            values = {**_ABSENT_IN_FORMAT_1, **own, **meta[name]}
            return kind(**{member.name: values[member.name] for member in fields(kind)})

        others = meta.get("others", [])
        if not isinstance(others, list) or len(set(others)) != len(others):
            raise ValueError("others must be a list of different names")
        return cls(
            size=tuple(meta["size"]),
            positive=meta["positive"],
            front=FrontConfig.model_validate(meta["front"]),
            normalisation=part("normalisation", Normalisation),
            mixture=part("mixture", Mixture),
            linear=part("linear", Svm),
            polynomial=part("polynomial", Svm) if "polynomial" in meta else None,
            threshold=meta["threshold"],
            band=meta["band"],
            notes=meta["notes"],
            seen=Seen.unpack(arrays),
            shrink=Shrink(meta.get("shrink", Shrink.BILINEAR)),
            embedding=part("embedding", Embedding) if "embedding" in meta else None,
            others={name: part(f"linear{n}", Svm) for n, name in enumerate(others, 1)},
        )

    def _machines(self) -> dict[str, Svm]:
        machines = {"linear": self.linear, "polynomial": self.polynomial}
        machines |= {f"linear{n}": svm for n, svm in enumerate(self.others.values(), 1)}
        return {name: svm for name, svm in machines.items() if svm}
