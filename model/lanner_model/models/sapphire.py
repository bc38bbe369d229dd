"""A SAPPHIRE detector: everything that decides whether a frame shows one object."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np

from lanner_model.models.checks import check_class_name, check_integer
from lanner_model.models.mixture import Mixture
from lanner_model.models.seen import Seen
from lanner_model.models.shrink import Shrink
from lanner_model.models.svm import Svm
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.layout import POSITION_ELEMENTS

NEGATIVE = "other"


@dataclass(frozen=True)
class Normalisation:
    """The N-block's settings."""

    unit: int
    """A descriptor's length before it is clipped at 255."""
    passes: int = 1
    position: bool = False
    """Whether x, y and two zeros follow each descriptor."""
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


@dataclass(frozen=True, eq=False)
class SapphireModel:
    """A frame is positive when its score is at least `threshold`.

    The score is the linear machine's, unless that lies nearer to the threshold than `band` and
    there is a polynomial machine, whose score then replaces it.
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

    def __post_init__(self) -> None:
        if len(self.size) != 2 or any(type(side) is not int for side in self.size):
            raise ValueError("size must be a width and a height")
        self.front.scaled_size(self.size)
        if not isinstance(self.positive, str) or self.positive in ("", NEGATIVE):
            raise ValueError(f"the positive label must be a name other than {NEGATIVE!r}")
        check_class_name(self.positive)
        dimensions = self.front.dimensions + POSITION_ELEMENTS * self.normalisation.position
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
        linear = self.linear
        if (linear.count, linear.degree, linear.beta, linear.bits) != (1, 1, 0, f.LINEAR.bits):
            raise ValueError("the linear machine must be one 8-bit vector, of degree 1 and beta 0")
        check_integer("threshold", self.threshold, -f.SCORE.max, f.SCORE.max)
        check_integer("band", self.band, 0, f.BAND_EVERYWHERE)
        if not isinstance(self.notes, Mapping):
            raise ValueError("notes must be a table")

    @property
    def classes(self) -> tuple[str, str]:
        return NEGATIVE, self.positive

    @property
    def kernel(self) -> str:
        """`linear`, `polynomial`, or `band`: linear first, the polynomial near the threshold."""
        if self.polynomial is None or self.band == 0:
            return "linear"
        return "polynomial" if self.band == f.BAND_EVERYWHERE else "band"

    def describe(self) -> dict[str, Any]:
        one = f.SCORE.one
        svm: dict[str, Any] = {"kernel": self.kernel, "threshold": self.threshold / one}
        if self.kernel == "band":
            svm["band"] = self.band / one
        if poly := self.polynomial:
            svm |= {"degree": poly.degree, "support_vectors": poly.count, "vector_bits": poly.bits}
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
            "fisher": {
                "components": self.mixture.components,
                "dimensions": self.mixture.dimensions,
                "length": self.mixture.length,
            },
            "svm": svm,
            "notes": dict(self.notes),
        }

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta: dict[str, Any] = {
            "size": list(self.size),
            "positive": self.positive,
            "front": self.front.model_dump(mode="json"),
            "threshold": self.threshold,
            "band": self.band,
            "shrink": self.shrink.value,
            "notes": dict(self.notes),
        }
        arrays = self.seen.pack()
        parts = {"normalisation": self.normalisation, "mixture": self.mixture, **self._machines()}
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
            values = {**own, **meta[name]}
            return kind(**{member.name: values[member.name] for member in fields(kind)})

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
        )

    def _machines(self) -> dict[str, Svm]:
        machines = {"linear": self.linear, "polynomial": self.polynomial}
        return {name: svm for name, svm in machines.items() if svm}
