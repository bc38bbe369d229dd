"""The values to try for each parameter, and the builds that they make for a model."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, cast, get_args

import pydantic
from pydantic import Field

from lanner_model import kinds
from lanner_model.compiler.sapphire import needs
from lanner_model.cost.neue import smallest_build
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.train.sapphire.settings import Kernel, Pattern, Transform
from lanner_spec.build import Build, Setting
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import MAX_MARGIN, SCORE_ONE
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_formats import TRANSFORM_UNIT

MAX_COMBINATIONS = 5000
CLOCK = "clock_mhz"
_BUILDS: dict[str, dict[str, Sequence[Setting]]] = {
    "neue": {
        "lanes": (4, 8, 16, 32),
        "weight_fifo_depth": (128, 640),
        "t_buffer_depth": (4, 32),
        "bank_kib": (8, 16, 32, 64),
    },
    "sapphire": {
        "g_rows": (1, 3),
        "s_lanes": (1, 2, 4, 8),
        "fisher_lanes": (1, 2, 4, 8),
        "svm_lanes": (1, 2, 4, 8),
    },
}
_ALGORITHMS: dict[str, dict[str, object]] = {
    "neue": {"delta": Annotated[float, Field(ge=0, le=MAX_MARGIN // SCORE_ONE)]},
    "sapphire": {"transform": Transform, "pattern": Pattern, "kernel": Kernel}
    | dict.fromkeys(("scale", "grid", "patch", "tile", "components", "embedding"), int)
    | dict.fromkeys(("patch_colour", "position"), bool),
}
_RULES = SapphireBuild.model_json_schema()["properties"]

Sweep = Mapping[str, Sequence[Setting]]


class Space:
    """`sweep` replaces or adds to the usual values. The names in `held` keep `start`'s."""

    def __init__(self, start: Build, held: Iterable[str], sweep: Sweep) -> None:
        self.start, core = start, start.core
        top = start.clock_mhz
        types = _ALGORITHMS[core] | {CLOCK: Annotated[float, Field(ge=1, le=top)]}
        known = start.parameters
        self.algorithm: dict[str, list[Setting]] = {}
        """Only what the user asked for."""
        self._exact = {
            name: [known[name]]
            for name in (plain_name(key).removeprefix(f"{core}.") for key in held)
            if name in known
        }
        for key, values in sweep.items():
            name = plain_name(key).removeprefix(f"{core}.")
            check_list(key, values)
            if name in self._exact or name in self.algorithm:
                raise InputError(f"--sweep {key}: is given twice, here or with --set")
            if name in types:
                self.algorithm[name] = list(dict.fromkeys(_as(types[name], key, v) for v in values))
            elif name in known:
                self._exact[name] = list(values)
            else:
                raise InputError(f"--sweep {key}: choose among {', '.join(types | known)}")
        self.clocks = [float(mhz) for mhz in self.algorithm.pop(CLOCK, [top, top / 2, top / 4])]
        self._values = _BUILDS[core] | self._exact
        for table in (self._values, self.algorithm):
            check_count(math.prod(map(len, table.values())))
        self._check_values()

    def builds(self, model: Model) -> Iterator[Build]:
        """Those that `model` fits. Unless held or swept, memories and units follow its needs."""
        return (tried for tried in self._tried(model) if isinstance(tried, Build))

    def check_fit(self, model: Model) -> None:
        """Refuse, with the first reason, a space that has no build for `model`."""
        if next(self.builds(model), None) is None:
            raise InputError(f"no build in the sweep will do: {next(self._tried(model))}")

    def _tried(self, model: Model) -> Iterator[Build | InputError]:
        seen = set()
        starts = all(getattr(self.start, name) in values for name, values in self._exact.items())
        for changes in [*combinations(self._values), *[None] * starts]:
            try:
                build = self.start
                if changes is not None:
                    exact = {name: changes[name] for name in self._exact}
                    build = _shrunk(model, build, changes).changed(exact)
                if build not in seen:
                    seen.add(build)
                    kinds.kind_of(model).compile(model, build)
                    yield build
            except InputError as error:
                yield error

    def _check_values(self) -> None:
        """Refuse a value that no build takes, and give each of the others its proper type."""
        for name, values in self._exact.items():
            values[:] = dict.fromkeys(getattr(self.start.changed({name: v}), name) for v in values)


def check_list(key: str, values: Sequence[Setting]) -> None:
    if isinstance(values, str) or not len(values):
        raise InputError(f"--sweep {key}: expected a list of values")


def check_count(count: int) -> None:
    if count > MAX_COMBINATIONS:
        raise InputError(f"--sweep makes {count:,} combinations; the limit is {MAX_COMBINATIONS:,}")


def combinations(values: Sweep) -> Iterator[dict[str, Setting]]:
    return (dict(zip(values, each, strict=True)) for each in itertools.product(*values.values()))


def plain_name(key: str) -> str:
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def _as(kind: object, key: str, value: Setting) -> Setting:
    words = {word.lower(): word for word in get_args(kind) if isinstance(word, str)}
    checker: pydantic.TypeAdapter[Setting] = pydantic.TypeAdapter(cast(type, kind))
    try:
        return checker.validate_python(words.get(str(value).lower(), value))
    except pydantic.ValidationError as error:
        raise InputError(f"--sweep {key}={value}: {error.errors()[0]['msg']}") from None


def _shrunk(model: Model, start: Build, changes: dict[str, Setting]) -> Build:
    if isinstance(model, FalconModel):
        least = dict.fromkeys(("weight_kib", "activation_kib", "table_kib"), 1)
        return smallest_build(model, NeueBuild.checked(start).changed({**changes, **least}))
    assert isinstance(model, SapphireModel)
    sizes = {name: max(need, _RULES[name].get("minimum", 0)) for name, need in needs(model).items()}
    transforms = dict.fromkeys(TRANSFORM_UNIT.values(), False)
    return start.changed({**transforms, **sizes, **changes})
