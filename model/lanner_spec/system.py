"""The system, SAPPHIRE in front of NeuE: its build parameters, limits and layouts."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field

from lanner_spec.build import ALWAYS_ON, SHELL_PARAMETERS, Build, PowerOfTwo, Setting, flatten
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import FAULT_BIT, LABEL_BITS, TRACE_STAGE_BITS

SIDE_BITS = 8
"""Of the thumbnail's width and height."""

DROPPED = "dropped"
"""The label of a frame that SAPPHIRE did not pass."""
KEPT_BIT = FAULT_BIT + 1
"""In the first word of a result packet."""
OWN_PACKET_WORDS = 2
"""Beside its cores' packets: that first word, and the thumbnail's checksum."""

# Load addresses: SAPPHIRE's are its own, NeuE's have one bit set, and another marks the setup word.
NEUE_BIT = 23
SETUP_BIT = 22
SETUP_FIELDS = {"width": SIDE_BITS, "height": SIDE_BITS, "dropped": LABEL_BITS}

# Trace stages: NeuE's keep their numbers, and SAPPHIRE's move to the top.
THUMBNAIL_STAGE = (1 << TRACE_STAGE_BITS) - 1
SAPPHIRE_STAGES = THUMBNAIL_STAGE - 255

_SHARED = {f"{core}.{name}": name for core in ("neue", "sapphire") for name in SHELL_PARAMETERS}
"""The inner cores have no shells of their own, so these follow the system's."""


class SystemBuild(Build):
    """Both cores' parameters, and those of what joins them."""

    core: ClassVar[str] = "system"
    clock_mhz: ClassVar[float] = SapphireBuild.clock_mhz
    frames_at_once: ClassVar[int] = SapphireBuild.frames_at_once + 1
    named: ClassVar[dict[str, dict[str, Any]]] = {
        name: {
            "neue": NeueBuild.named[name],
            "sapphire": SapphireBuild.named[name],
            "gate_clock": name != "ecp5",
        }
        for name in ("default", "paper", "ecp5")
    } | {"always_on": ALWAYS_ON}

    neue: NeueBuild = Field(default_factory=NeueBuild.preset)
    sapphire: SapphireBuild = Field(default_factory=SapphireBuild.preset)
    thumbnail_pixels: PowerOfTwo = Field(
        4096, ge=512, le=1 << 2 * SIDE_BITS, description="the thumbnail queue"
    )

    @property
    def parameters(self) -> dict[str, Setting]:
        return {name: value for name, value in super().parameters.items() if name not in _SHARED}

    @property
    def inner_domain(self) -> NeueBuild:
        return self.neue

    def changed(self, changes: Mapping[str, object]) -> Self:
        build = super().changed(changes)
        values = flatten(build.model_dump())
        for name in _SHARED.keys() & flatten(changes).keys():
            if values[name] != values[own := _SHARED[name]]:
                raise InputError(f"build parameter {name}: set {own}, for the whole system")
        return Build.changed(build, {name: values[own] for name, own in _SHARED.items()})
