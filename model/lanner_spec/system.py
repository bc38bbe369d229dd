"""The system, SAPPHIRE in front of NeuE: its build parameters, limits and layouts."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field

from lanner_spec.build import Build, PowerOfTwo, Setting, flatten
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import CHANNEL_BITS, FAULT_BIT, LABEL_BITS, TRACE_STAGE_BITS

SIDE_BITS = 8
MAX_SIDE = (1 << SIDE_BITS) - 1
"""Of the thumbnail."""
SHRINK_BITS = 7
"""A frame's sides are less than 2**SHRINK_BITS times the thumbnail's."""
BOX_SUM_BITS = CHANNEL_BITS + 2 * SHRINK_BITS

DROPPED = "dropped"
"""The label of a frame that SAPPHIRE did not pass."""
KEPT_BIT = FAULT_BIT + 1
"""In the first word of a result packet."""

# Load addresses: SAPPHIRE's are its own, NeuE's have one bit set, and another marks the setup word.
NEUE_BIT = 23
SETUP_BIT = 22
SETUP_FIELDS = {"width": SIDE_BITS, "height": SIDE_BITS, "dropped": LABEL_BITS}

# Trace stages: NeuE's keep their numbers, and SAPPHIRE's move to the top.
THUMBNAIL_STAGE = (1 << TRACE_STAGE_BITS) - 1
SAPPHIRE_STAGES = THUMBNAIL_STAGE - 255

_SHARED = {"neue.gate_clock", "sapphire.gate_clock"}


class SystemBuild(Build):
    """Both cores' parameters, and those of what joins them."""

    core: ClassVar[str] = "system"
    clock_mhz: ClassVar[float] = SapphireBuild.clock_mhz
    named: ClassVar[dict[str, dict[str, Any]]] = {
        name: {
            "neue": NeueBuild.named[name],
            "sapphire": SapphireBuild.named[name],
            "gate_clock": name != "ecp5",
        }
        for name in ("default", "paper", "ecp5")
    }

    neue: NeueBuild = Field(default_factory=NeueBuild.preset)
    sapphire: SapphireBuild = Field(default_factory=SapphireBuild.preset)
    thumbnail_pixels: PowerOfTwo = Field(
        4096, ge=512, le=1 << 2 * SIDE_BITS, description="the thumbnail queue"
    )

    @property
    def parameters(self) -> dict[str, Setting]:
        return {name: value for name, value in super().parameters.items() if name not in _SHARED}

    def changed(self, changes: Mapping[str, object]) -> Self:
        """The inner cores gate their clocks if the system does."""
        build = super().changed(changes)
        for name in _SHARED & flatten(changes).keys():
            if flatten(build.model_dump())[name] != build.gate_clock:
                raise InputError(f"build parameter {name}: set gate_clock, for the whole system")
        return Build.changed(build, dict.fromkeys(_SHARED, build.gate_clock))
