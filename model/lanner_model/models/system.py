"""A SAPPHIRE detector and a FALCON tree, which names the frames that the detector passes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.seen import Seen
from lanner_model.models.shrink import Shrink
from lanner_spec.camera import SHRINK_BITS
from lanner_spec.system import DROPPED


@dataclass(frozen=True, eq=False)
class SystemModel:
    """Both parts stay as they were trained. The tree's size is the thumbnail's."""

    kind: ClassVar[str] = "system"

    sapphire: SapphireModel
    falcon: FalconModel

    def __post_init__(self) -> None:
        sides = zip(self.size, self.falcon.size, strict=True)
        if not all(small <= large < small << SHRINK_BITS for large, small in sides):
            frame, thumbnail = ("{}x{}".format(*size) for size in (self.size, self.falcon.size))
            raise ValueError(
                f"the downscaler shrinks each side by a factor from 1 to under {1 << SHRINK_BITS}, "
                f"so it cannot make the tree's {thumbnail} from the detector's {frame}"
            )
        if DROPPED in self.falcon.classes:
            raise ValueError(f"the class {DROPPED!r} is the system's own; rename the tree's")

    @property
    def size(self) -> tuple[int, int]:
        return self.sapphire.size

    @property
    def shrink(self) -> Shrink:
        """Of the frame. The thumbnail is always the hardware's."""
        return self.sapphire.shrink

    @property
    def classes(self) -> tuple[str, ...]:
        """The tree's classes, then the label of a frame that the detector did not pass."""
        return *self.falcon.classes, DROPPED

    @property
    def seen(self) -> Seen:
        return Seen(
            (self.sapphire.seen | self.falcon.seen).fingerprints, self.sapphire.seen.aspects
        )

    @property
    def dropped(self) -> int:
        return len(self.falcon.classes)

    def describe(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "size": list(self.size),
            "classes": list(self.classes),
            "sapphire": self.sapphire.describe(),
            "falcon": self.falcon.describe(),
        }

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta: dict[str, Any] = {}
        arrays: dict[str, np.ndarray] = {}
        for part in (self.sapphire, self.falcon):
            meta[part.kind], own = part.pack()
            arrays |= {f"{part.kind}.{name}": array for name, array in own.items()}
        return meta, arrays

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        def part(kind: str) -> tuple[Mapping[str, Any], dict[str, np.ndarray]]:
            names = (name for name in arrays if name.startswith(f"{kind}."))
            return meta[kind], {name.removeprefix(f"{kind}."): arrays[name] for name in names}

        return cls(SapphireModel.unpack(*part("sapphire")), FalconModel.unpack(*part("falcon")))
