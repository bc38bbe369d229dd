"""Build parameters: all that the Verilog of a core depends on."""

import difflib
import json
import zlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import pydantic

from lanner_spec.errors import InputError


def _check_power_of_two(value: int) -> int:
    if value & (value - 1):
        raise ValueError("must be a power of two")
    return value


PowerOfTwo = Annotated[int, pydantic.AfterValidator(_check_power_of_two)]


class Build(pydantic.BaseModel):
    """The checked parameters of one core. Each core adds its own fields."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")

    core: ClassVar[str]
    named: ClassVar[dict[str, dict[str, Any]]]

    trace: bool = pydantic.Field(False, description="Add the trace port, for verification")
    gate_clock: bool = pydantic.Field(True, description="Stop the clocks of idle blocks")

    @classmethod
    def preset(cls, name: str = "default", /, **changes: Any) -> Self:
        """The build called `name`, with some parameters changed.

        A parameter of a core inside another is named with a dot, as in `neue.lanes`.
        """
        if name not in cls.named:
            raise InputError(f"{cls.core} has no build {name!r}; choose {', '.join(cls.named)}")
        return cls(**cls.named[name]).changed(changes)

    def changed(self, changes: Mapping[str, Any]) -> Self:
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

    def short_of(self, needs: Mapping[str, int]) -> list[str]:
        """The changes that would give each parameter in `needs` at least its value there."""
        have = dict(self)
        return [f"{key} from {have[key]} to {n}" for key, n in needs.items() if have[key] < n]

    def require(self, needs: Mapping[str, int]) -> None:
        """Raise InputError, naming each parameter that is less than a model `needs`."""
        if short := self.short_of(needs):
            raise InputError(f"the model does not fit this build: raise {' and '.join(short)}")

    @property
    def build_id(self) -> int:
        """A 32-bit name for the parameters, which ties a memory image to its build.

        The trace port and the clock gates are left out, since they change no memory's layout.
        """
        values = flatten(self.model_dump(mode="json"))
        left_out = ("trace", "gate_clock")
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
