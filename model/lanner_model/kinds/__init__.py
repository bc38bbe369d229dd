"""Finds the code for a model of any kind, importing only what that kind needs."""

import importlib
from types import ModuleType
from typing import Any

from lanner_spec.build import Build
from lanner_spec.config import BuildChoice
from lanner_spec.cores import build_class
from lanner_spec.errors import InputError
from lanner_spec.image import MemoryImage

CORE_OF = {"falcon": "neue", "sapphire": "sapphire", "system": "system"}
"""The core that runs each kind of model."""


def golden(model: Any) -> ModuleType:
    """The module with the kind's `predict`, `expected` and `stage_names`."""
    return importlib.import_module(f"lanner_model.golden.{model.kind}")


def reference(model: Any) -> ModuleType:
    """The module with the kind's `stage_errors`."""
    return importlib.import_module(f"lanner_model.reference.{model.kind}")


def compile_model(model: Any, build: Build) -> MemoryImage:
    """The memory image of `model`. If it does not fit, the error names the parameter to raise."""
    if build.core != CORE_OF[model.kind]:
        raise InputError(f"a {model.kind} model runs on {CORE_OF[model.kind]}, not on {build.core}")
    return importlib.import_module(f"lanner_model.compiler.{build.core}").compile_model(
        model, build
    )


def fit_build(model: Any, choice: BuildChoice) -> tuple[str, MemoryImage]:
    """The name of the chosen build, and the model compiled for it.

    With no build or parameter given, that is the first of `default` and `paper` that fits.
    """
    core = CORE_OF[model.kind]
    try:
        return choice.name or "default", compile_model(model, choice.resolve(core))
    except InputError as misfit:
        if choice != BuildChoice():
            raise
        try:
            return "paper", compile_model(model, build_class(core).preset("paper"))
        except InputError:
            raise misfit from None
