"""A model file that any release saved opens whole, and answers as it did then.

`released/<version>/` holds small synthetic models that that release saved, their images and their
answers. Those files never change: a release that changes the format adds a folder.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from lanner_model import kinds
from lanner_model.models.file import VERSION, load_model, save_model
from lanner_spec.config import BuildChoice

FILES = sorted(Path(__file__).with_name("released").glob("*/*.lanner"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}-{p.stem}")


def header(path):
    return json.loads(zipfile.Path(path, "model.json").read_bytes())


def leaves(value, *place):
    """Every number and text in a JSON value, with its place."""
    if not isinstance(value, dict | list):
        return {(*place, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, inner in items for leaf in leaves(inner, *place, key)}


def test_every_kind_is_frozen_in_the_current_format():
    frozen = {header(path)["kind"] for path in FILES if header(path)["version"] == VERSION}
    assert frozen == {kind.model_class.kind for kind in kinds.KINDS}


@each_file
def test_it_answers_as_it_did(path):
    model = load_model(path)
    images = np.load(path.with_name("images.npz"))["{}x{}".format(*model.size)]
    labels, scores = kinds.kind_of(model).predict(model, images)
    assert json.loads(path.with_name("expected.json").read_bytes())[path.stem] == {
        "kind": model.kind,
        "size": list(model.size),
        "classes": list(model.classes),
        "labels": labels.tolist(),
        "scores": scores.tolist(),
    }


@each_file
def test_no_field_or_array_is_lost(path, tmp_path):
    save_model(load_model(path), again := tmp_path / "again.lanner")
    assert leaves(header(path)["model"]) <= leaves(header(again)["model"])
    with np.load(path) as old, np.load(again) as new:
        for name in set(old) - {"model.json"}:
            np.testing.assert_array_equal(new[name], old[name], strict=True)


@each_file
def test_it_compiles_for_the_default_build(path):
    assert kinds.fit_build(load_model(path), BuildChoice())[0] == "default"
