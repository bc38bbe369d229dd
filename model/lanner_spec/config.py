"""Build parameters as users give them: a name, a TOML file, and single settings."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lanner_spec.build import Build, flatten
from lanner_spec.cores import build_class
from lanner_spec.errors import InputError

RECORD_NAME = "build.json"
"""The file in which a generated folder states its core and parameters."""


@dataclass(frozen=True)
class BuildChoice:
    """A named build, changed by the TOML file `config` and then by `settings`."""

    name: str | None = None
    config: Path | str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)

    def resolve(self, core: str) -> Build:
        """The chosen build of `core`; `default` unless one is named."""
        build = build_class(core).preset(self._name)
        in_file = {} if self.config is None else _read_config(Path(self.config), core)
        settings = _plain_keys(self.settings)
        try:
            return build.changed(in_file | settings)
        except InputError as error:
            if not in_file:
                raise
            raise InputError(f"{self.config}: {error}") from None

    def describe(self, build: Build) -> str:
        """`build` as the chosen name, and the options that give whatever differs from it."""
        options = build.options_from(build.preset(self._name))
        return f"{self._name} with {options}" if options else self._name

    @property
    def _name(self) -> str:
        return (self.name or "default").lower()


def _plain_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """Keys in lower case with underscores, however they were typed."""
    plain: dict[str, Any] = {}
    for key, value in flatten(values).items():
        name = key.strip().lower().replace("-", "_").replace(" ", "_")
        if name in plain:
            raise InputError(f"build parameter {name} is given twice")
        plain[name] = value
    return plain


def _read_config(path: Path, core: str) -> dict[str, Any]:
    """The file's parameters, which may stand in a table named after the core."""
    try:
        values = _plain_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        return _plain_keys({key.removeprefix(f"{core}."): value for key, value in values.items()})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, InputError) as error:
        raise InputError(f"{path}: not valid UTF-8 TOML: {error}") from None


def record(build: Build, top: str) -> str:
    """The text of `RECORD_NAME` for a build whose top module is `top`."""
    values = {"core": build.core, "top": top, "parameters": build.model_dump(mode="json")}
    return json.dumps(values, indent=2) + "\n"


def read_record(folder: Path) -> tuple[Build, str]:
    """The build and the top module of a generated folder."""
    path = folder / RECORD_NAME
    try:
        values = json.loads(path.read_text(encoding="utf-8"))
        return build_class(values["core"]).preset(**values["parameters"]), str(values["top"])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `lanner generate` writes it") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged ({error})") from None
