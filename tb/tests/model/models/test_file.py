"""The model file gives back the model, or one line that says why not."""

import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanner_model.golden import falcon
from lanner_model.models import file
from lanner_model.models.file import as_model, load_model, save_model, shipped_models
from lanner_spec.errors import InputError
from lanner_tb.cores.neue.trees import conv_model, random_images
from lanner_tb.cores.sapphire.detectors import random_model

IMAGES = random_images(0, 4, (12, 10))
JSON = (
    st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.sampled_from([[], {}, [0]])
)


@pytest.fixture(scope="module", params=["falcon", "sapphire"])
def good(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "good.lanner"
    save_model(conv_model(0, IMAGES) if request.param == "falcon" else random_model(), path)
    return path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(good, changes):
    path = good.with_name("changed.lanner")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members(good) | changes).items():
            if content is not None:
                archive.writestr(name, content)
    return path


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def load_or_refuse(path):
    """A model that loads must also describe itself and save again."""
    try:
        model = load_model(path)
    except InputError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
        return None
    model.describe()
    save_model(model, path.with_name("again.lanner"))
    return members(path.with_name("again.lanner"))


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_round_trip(tmp_path_factory, seed):
    folder, model = tmp_path_factory.mktemp("trip"), conv_model(seed, IMAGES)
    save_model(model, folder / "a")
    loaded = load_model(folder / "a", "falcon")
    save_model(loaded, folder / "b")
    assert (folder / "a").read_bytes() == (folder / "b").read_bytes()
    assert np.array_equal(falcon.predict(model, IMAGES), falcon.predict(loaded, IMAGES))


@settings(max_examples=200)
@given(st.data())
def test_a_flipped_bit_never_gives_another_model(good, data):
    content = bytearray(good.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1) | st.integers(-1500, -1))
    content[place] ^= 1 << data.draw(st.integers(0, 7))
    good.with_name("flipped.lanner").write_bytes(content)
    assert load_or_refuse(good.with_name("flipped.lanner")) in (None, members(good))


@given(st.floats(0, 0.999))
def test_truncation(good, share):
    good.with_name("cut.lanner").write_bytes(good.read_bytes()[: int(share * good.stat().st_size)])
    with pytest.raises(InputError, match=r"cut\.lanner: is damaged"):
        load_model(good.with_name("cut.lanner"))


@settings(max_examples=200)
@given(st.data())
def test_any_edit_of_the_json_loads_or_is_refused(good, data):
    header = json.loads(members(good)["model.json"])
    node, key = header, "model"
    while isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 7)) < 7:
        node = node[key]
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    node[key] = data.draw(JSON)
    load_or_refuse(rewritten(good, {"model.json": json.dumps(header)}))


@settings(max_examples=100)
@given(st.data())
def test_any_wrong_array_loads_or_is_refused(good, data):
    name = data.draw(st.sampled_from([name for name in members(good) if name.endswith(".npy")]))
    array = np.load(io.BytesIO(members(good)[name]))
    wrong = [array[None], array[:0], array.astype(str), array * np.nan, np.int8(1), ~(array > 0)]
    load_or_refuse(rewritten(good, {name: data.draw(st.sampled_from([None, *map(npy, wrong)]))}))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "version 3, newer .* upgrade"),
        ({"format": "keras"}, "not a Lanner model"),
        ({"kind": "os.path"}, "unknown kind"),
    ],
)
def test_foreign_headers(good, change, cause):
    header = json.loads(members(good)["model.json"]) | change
    with pytest.raises(InputError, match=cause):
        load_model(rewritten(good, {"model.json": json.dumps(header)}))


def test_wrong_kind(good):
    with pytest.raises(InputError, match=r"is a \w+ model; this needs a system model"):
        load_model(good, "system")
    with pytest.raises(InputError, match="this needs a system model"):
        as_model(load_model(good), "system")


@pytest.mark.parametrize("name", ["two\nlines", "\x1b[31mred", "\ud800"])
def test_class_names_are_plain_text(good, name):
    header = json.loads(members(good)["model.json"])
    meta = header["model"]
    meta |= {"positive": name} if "positive" in meta else {"classes": [name, *meta["classes"][1:]]}
    assert load_or_refuse(rewritten(good, {"model.json": json.dumps(header)})) is None


def test_no_file_is_written_that_would_not_open(good, monkeypatch):
    model = load_model(good)
    monkeypatch.setattr(file, "MAX_JSON_BYTES", 100)
    with pytest.raises(InputError, match="past the limit"):
        save_model(model, good)


def test_pickles_never_run(good):
    class Trap:
        def __reduce__(self):
            return open, (str(good.with_name("ran")), "w")

    with pytest.raises(InputError, match="Python objects"):
        load_model(rewritten(good, {"x.npy": npy(np.array([Trap()]))}))
    assert not good.with_name("ran").exists()


def test_archive_limit(good, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to 3 MiB; the limit is 1 MiB"):
        load_model(rewritten(good, {"x.npy": bytes(3 << 20)}))


def test_shipped_names(good, monkeypatch):
    monkeypatch.setattr(file, "SHIPPED", good.parent)
    assert "good" in shipped_models()
    assert load_model("good").describe() == load_model(good).describe()
    with pytest.raises(InputError, match=r"no such model file; the shipped models are .*good"):
        load_model("god")
