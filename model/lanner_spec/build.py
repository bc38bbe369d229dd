"""Build parameters: all that the Verilog of a core depends on."""

import difflib
import json
import zlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import pydantic

from lanner_spec.errors import InputError, Misfit
from lanner_spec.store import Store
from lanner_spec.streams import WORD_BITS

Setting = bool | int | float | str
"""The value of one parameter."""


def _check_power_of_two(value: int) -> int:
    if value & (value - 1):
        raise ValueError("must be a power of two")
    return value


PowerOfTwo = Annotated[int, pydantic.AfterValidator(_check_power_of_two)]


ALWAYS_ON: dict[str, Setting] = dict.fromkeys(
    ("camera", "dvp", "change_gate", "power_domains"), True
)
"""The parts that a core needs to watch a camera on a battery."""
SHELL_PARAMETERS = ("gate_clock", *ALWAYS_ON, "scaled_side", "buffer_side")
"""Those of what surrounds an engine. A memory image does not depend on them."""
_PART_NEEDS = {"dvp": "camera", "change_gate": "camera", "power_domains": "gate_clock"}
LEAST_BUFFER_SIDE = 32  # A smaller buffer would be under 1 KiB, and so no SRAM.
_BUFFER_BANK_KIB = 16  # A larger bank is too slow for NeuE's clock.


class Build(pydantic.BaseModel):
    """The checked parameters of one core. Each core adds its own fields."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")

    core: ClassVar[str]
    named: ClassVar[dict[str, dict[str, Any]]]
    clock_mhz: ClassVar[float]
    """The clock at which the core is timed and priced, at 45 nm."""
    frames_at_once: ClassVar[int] = 2
    """So many unanswered frames are enough to keep all of the core busy."""

    trace: bool = pydantic.Field(False, description="Add the trace port, for verification")
    gate_clock: bool = pydantic.Field(True, description="Stop the clocks of idle blocks")
    camera: bool = pydantic.Field(False, description="Convert, crop and scale a camera's frames")
    dvp: bool = pydantic.Field(False, description="Add a DVP port to the camera input")
    change_gate: bool = pydantic.Field(False, description="Skip a camera's unchanged frames")
    power_domains: bool = pydantic.Field(False, description="Switch idle logic off")
    scaled_side: PowerOfTwo = pydantic.Field(
        1024, ge=256, le=2048, description="The scaler makes sides shorter than this"
    )
    buffer_side: PowerOfTwo = pydantic.Field(
        0, ge=0, le=256, description="Frames with no longer side wait whole for the engine"
    )

    @pydantic.model_validator(mode="after")
    def _check_shell(self) -> Self:
        for part, needs in _PART_NEEDS.items():
            if getattr(self, part) and not getattr(self, needs):
                raise ValueError(f"{part} needs {needs}=true")
        if 0 < self.buffer_side < LEAST_BUFFER_SIDE:
            raise ValueError(f"buffer_side is 0, or {LEAST_BUFFER_SIDE} or more")
        return self

    @classmethod
    def preset(cls, name: str = "default", /, **changes: object) -> Self:
        """The build called `name`, with some parameters changed.

        A parameter of a core inside another is named with a dot, as in `neue.lanes`.
        """
        if name not in cls.named:
            raise InputError(f"{cls.core} has no build {name!r}; choose {', '.join(cls.named)}")
        return cls(**cls.named[name]).changed(changes)

    @classmethod
    def checked(cls, build: "Build") -> Self:
        """`build`, which must be this core's."""
        if not isinstance(build, cls):
            raise TypeError(f"expected a build of {cls.core}, not of {build.core}")
        return build

    @property
    def parameters(self) -> dict[str, Setting]:
        """As `--set` names them, without the trace ports."""
        values = flatten(self.model_dump())
        return {name: value for name, value in values.items() if name.split(".")[-1] != "trace"}

    @property
    def engine_parameters(self) -> dict[str, Setting]:
        """Those that a core keeps when it is put inside another."""
        return {key: value for key, value in self.parameters.items() if key not in SHELL_PARAMETERS}

    @property
    def inner_domain(self) -> "Build | None":
        """The build of an engine inside this one's that can be switched off on its own."""
        return None

    @property
    def frame_buffer(self) -> Store:
        """The camera's, with a word for each pixel."""
        return Store(self.buffer_side**2, WORD_BITS, _BUFFER_BANK_KIB)

    def buffers(self, size: tuple[int, int]) -> bool:
        """Whether a frame of a model of `size` waits whole for the engine."""
        return max(size) <= self.buffer_side

    def options_from(self, start: "Build") -> str:
        """The command-line options that make this build of `start`."""
        before = start.parameters
        changes = (
            (name, value) for name, value in self.parameters.items() if value != before[name]
        )
        return " ".join(f"--set {name}={json.dumps(value)}" for name, value in changes)

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with some parameters changed, and checked again."""
        values = self.model_dump()
        known = flatten(values)
        for key, value in flatten(changes).items():
            if key not in known:
                (nearest,) = difflib.get_close_matches(key, known, n=1, cutoff=0)
                raise InputError(
                    f"{self.core} has no build parameter {key!r}; the nearest is {nearest!r}"
                )
            if isinstance(value, bool) and not isinstance(known[key], bool):
                raise InputError(f"build parameter {key}: {value} is not a number")
            if isinstance(value, str) and value.strip().isdecimal():
                value = int(value)  # pydantic would not match text against a choice of numbers
            *path, leaf = key.split(".")
            table = values
            for part in path:
                table = table[part]
            table[leaf] = value
        try:
            return type(self)(**values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            what = f"build parameter {where} = {first['input']!r}" if where else "build parameters"
            raise InputError(f"{what}: {first['msg'].removeprefix('Value error, ')}") from None

    def require(self, needs: Mapping[str, int]) -> None:
        """Raise Misfit, naming each parameter that is less than a model `needs`.

        A unit that the model uses is a need of True.
        """
        have, short = dict(self), self.lacks(needs)
        sizes = [f"{key} from {have[key]} to {n}" for key, n in short.items() if n is not True]
        units = [f"{key}=true" for key, need in short.items() if need is True]
        changes = {"raise": sizes, "set": units}
        if steps := [f"{verb} {' and '.join(each)}" for verb, each in changes.items() if each]:
            raise Misfit(f"the model does not fit this build: {', and '.join(steps)}")

    def lacks(self, needs: Mapping[str, int]) -> dict[str, int]:
        """Those of `needs` that are more than this build has."""
        have = dict(self)
        return {key: need for key, need in needs.items() if have[key] < need}

    @property
    def build_id(self) -> int:
        """A 32-bit name for the parameters, which ties a memory image to its build.

        The trace port and the shell are left out, since they change no memory's layout.
        """
        values = flatten(self.model_dump(mode="json"))
        left_out = ("trace", *SHELL_PARAMETERS)
        kept = {key: value for key, value in values.items() if key.split(".")[-1] not in left_out}
        return zlib.crc32(json.dumps([self.core, kept], sort_keys=True).encode())


def flatten(values: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables as one table with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[key] = value
    return flat
