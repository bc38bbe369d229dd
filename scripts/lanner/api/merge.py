"""Join trained models, with no retraining."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model, save_model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_model.train.falcon.merge import merge as merge_trees
from lanner_spec.errors import InputError


def merge(models: Sequence[StrPath], output: StrPath) -> Any:
    """Write and return one model made of several.

    FALCON trees become one tree with several roots. With a SAPPHIRE model among them, the result is
    a system model, whose tree labels the frames that the filter keeps.
    """
    if len(models) < 2:
        raise InputError("merging needs two models or more")
    check_writable(output, models)
    loaded = [load_model(source, ("falcon", "sapphire")) for source in models]
    trees = [model for model in loaded if isinstance(model, FalconModel)]
    filters = [model for model in loaded if isinstance(model, SapphireModel)]
    if len(filters) > 1:
        named = [str(s) for s, model in zip(models, loaded, strict=True) if model.kind != "falcon"]
        raise InputError(f"{' and '.join(named)}: are SAPPHIRE models; a system takes one")
    merged: Any = merge_trees(trees) if len(trees) > 1 else trees[0]
    merged = replace(merged, seen=reduce(or_, (tree.seen for tree in trees)))
    if filters:
        try:
            merged = SystemModel(filters[0], merged)
        except ValueError as error:
            raise InputError(f"these models make no system: {error}") from None
    save_model(merged, output)
    return merged
