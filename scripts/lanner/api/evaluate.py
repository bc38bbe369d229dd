"""Measure a model of any kind on test data."""

import importlib
import inspect
from typing import Any

from lanner_model.files import StrPath
from lanner_model.models.file import load_model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet


def evaluate(
    model: StrPath | Any,
    data: StrPath,
    *,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
    **options: Any,
) -> Any:
    """Call `evaluate_falcon`, `evaluate_sapphire` or `evaluate_system`, by the model's kind."""
    model = model if hasattr(model, "kind") else load_model(model)
    name = f"evaluate_{model.kind}"
    function = getattr(importlib.import_module(f"lanner.api.{name}"), name)
    for option in options.keys() - inspect.signature(function).parameters.keys():
        raise InputError(f"the {option} option does not apply to a {model.kind} model")
    return function(model, data, build=build, progress=progress, **options)
