"""A model file that any release saved opens whole, and answers as it did then.

`released/<version>/` holds small synthetic models that that release saved, and images of their
sizes with the answers in `expected.json`. From 0.2.0 on, `predictions.json` has the answers for
pictures that must first be cropped and shrunk. Those files never change: a release that changes
the format adds a folder.
"""

import dataclasses
import json
import zipfile
from collections import defaultdict
from enum import Enum
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np
import pydantic
import pytest

import lanner
from lanner_model import kinds
from lanner_model.models.falcon import NONE_OF_THESE, FalconModel
from lanner_model.models.file import VERSION, load_model, save_model
from lanner_model.models.layer import Layer
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.config import BuildChoice
from lanner_spec.neue.features import KINDS, Feature
from lanner_spec.neue.geometry import GEOMETRIES
from lanner_spec.sapphire.formats import VECTOR_BITS, KernelChoice

FILES = sorted(Path(__file__).with_name("released").glob("*/*.lanner"))
_ADDED_UNITS = {"objects": " with --set t3=true", "rbf": " with --set t4=true --set rbf=true"}


def each_of(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


def header(path):
    return json.loads(zipfile.Path(path, "model.json").read_bytes())


def recorded(path, file):
    return json.loads(path.with_name(file).read_bytes())[path.stem]


def leaves(value, *place):
    """Every number and text in a JSON value, with its place."""
    if not isinstance(value, dict | list):
        return {(*place, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, inner in items for leaf in leaves(inner, *place, key)}


def field_names(record_class):
    if issubclass(record_class, pydantic.BaseModel):
        return list(record_class.model_fields)
    return [field.name for field in dataclasses.fields(record_class)]


def records_in(value):
    """A model, and all the layers, machines and other records that it is made of."""
    if isinstance(value, pydantic.BaseModel) or dataclasses.is_dataclass(value):
        yield value
        value = [getattr(value, name) for name in field_names(type(value))]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, tuple | list):
        for inner in value:
            yield from records_in(inner)


def choices(annotation):
    """Every value of a type that has only a few."""
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return set(annotation)
    return {False, True} if annotation is bool else set()


@pytest.fixture(scope="module")
def frozen():
    """The records in the files of the current format, by class."""
    found = defaultdict(list)
    for path in FILES:
        if header(path)["version"] == VERSION:
            for record in records_in(load_model(path)):
                found[type(record)].append(record)
    return dict(found)


def test_every_kind_is_frozen_in_the_current_format(frozen):
    assert {kind.model_class for kind in kinds.KINDS} <= frozen.keys()
    assert {layer.geometry for layer in frozen[Layer]} == set(GEOMETRIES)
    assert any(len(layer.inputs) > 1 and not layer.dense for layer in frozen[Layer])
    features = {name for tree in frozen[FalconModel] for name in tree.features}
    assert {Feature.parse(name).kind for name in features} == set(KINDS)
    assert any(NONE_OF_THESE in tree.classes for tree in frozen[FalconModel])
    assert {detector.kernel for detector in frozen[SapphireModel]} == choices(KernelChoice)
    assert {machine.bits for machine in frozen[Svm]} == set(VECTOR_BITS)


def test_every_field_is_frozen_with_several_values_and_every_choice(frozen):
    """So a reader that put a default in a field's place would change one of the files."""
    unfrozen = []
    for record_class, records in frozen.items():
        annotations = get_type_hints(record_class)
        for name in field_names(record_class):
            values = {repr(getattr(record, name)) for record in records}
            if len(values) < 2 or not values >= set(map(repr, choices(annotations[name]))):
                unfrozen.append(f"{record_class.__name__}.{name}")
    assert not unfrozen


@each_of(FILES)
def test_it_answers_as_it_did(path):
    model = load_model(path)
    images = np.load(path.with_name("images.npz"))["{}x{}".format(*model.size)]
    labels, scores = kinds.kind_of(model).predict(model, images)
    assert recorded(path, "expected.json") == {
        "kind": model.kind,
        "size": list(model.size),
        "classes": list(model.classes),
        "labels": labels.tolist(),
        "scores": scores.tolist(),
    }


@each_of([path for path in FILES if header(path)["version"] > 1])
def test_it_crops_and_shrinks_pictures_and_scores_each_object_as_it_did(path):
    pictures = np.load(path.with_name("images.npz"))["pictures"]
    answers = lanner.predict(path, pictures, fit="crop")
    found = [[each.label, each.score, each.fired, each.scores] for each in answers]
    assert found == recorded(path, "predictions.json")


@each_of(FILES)
def test_no_field_or_array_is_lost(path, tmp_path):
    save_model(load_model(path), again := tmp_path / "again.lanner")
    assert leaves(header(path)["model"]) <= leaves(header(again)["model"])
    with np.load(path) as old, np.load(again) as new:
        for name in set(old) - {"model.json"}:
            np.testing.assert_array_equal(new[name], old[name], strict=True)


@each_of(FILES)
def test_it_compiles_for_the_default_build(path):
    build, _ = kinds.fit_build(load_model(path), BuildChoice())
    assert build == "default" + _ADDED_UNITS.get(path.stem, "")
