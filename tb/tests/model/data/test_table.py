"""Quotes and extra columns never change which rows are read."""

import pytest

from lanner_model.data import open_data
from lanner_spec.errors import InputError


@pytest.fixture
def listed(lay_out):
    file = lay_out("a a a a") / "list.csv"

    def read(header, *rows):
        lines = [row.replace("@", f"a/{number}.png") for number, row in enumerate(rows)]
        file.write_text("\n".join([header, *lines, ""]))
        return open_data(file, "test")

    return read


@pytest.mark.parametrize(
    ("notes", "line"),
    [
        (["ok", '"blurry', "ok", "ok"], 3),
        (["ok", '"blurry', "ok", '"dark'], 3),
        (['"blurry', "ok", 'about 5"', "ok"], 2),
        (['"blurry', '"ok"', "ok", "ok"], 2),
        (["ok", "ok", "ok", '"blurry'], 5),
        (['"blurry', "x" * 200_000, "ok", "ok"], 2),
    ],
    ids=["one", "two", "closed by inches", "before a quoted cell", "last", "long"],
)
def test_a_stray_quote_is_refused_with_its_line(listed, notes, line):
    with pytest.raises(InputError, match=f"line {line}: a quote"):
        listed("path,label,notes", *(f"@,a,{note}" for note in notes))


@pytest.mark.parametrize(
    "note", ['"two\nlines, with, commas"', '"a ""so-called"" cat"', '5" wide', '"big" cat', '"ok" ']
)
@pytest.mark.parametrize("row", range(3))
def test_quotes_that_swallow_nothing(listed, note, row):
    rows = [f"@,a,{note if number == row else 'ok'}" for number in range(3)]
    assert len(listed("path,label,notes", *rows)) == 3


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("id", "0 1 2 3"),
        ("Image ID", "0 1 0 1"),
        ("Unnamed: 0", "0 1 2 3"),
        ("sequence", "0 1 2 3"),
        ("camera", "1 2 3 4"),
        ("notes", "no ok y n"),
    ],
)
def test_columns_that_are_not_objects(listed, header, cells):
    flags = ("1,0", "0,1", "0,1", "1,0")
    rows = [f"{cell},@,{pair}" for cell, pair in zip(cells.split(), flags, strict=True)]
    data = listed(f"{header},path,bus,train", *rows)
    assert (data.classes, data.labels.tolist()) == (("bus", "train"), [0, 1, 1, 0])
