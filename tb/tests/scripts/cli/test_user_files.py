"""Files as users bring them, through the command line and back."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lanner
from lanner_model.data import arrays, open_data, table
from lanner_model.data.dataset import MAX_CLASSES
from lanner_model.models.node import Node
from lanner_spec.neue.formats import MAX_LAYERS
from tests.support import command
from tests.support.patterns import stripes

CLASSES = ("café au lait", "Stop sign", "向日葵")
SUFFIXES = ("PNG", "bmp", "Tiff", "ppm")
TRAIN = ("--budget", 1, "--epochs", 20)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Littered class folders, with one class missing from the test part, and a model of them."""
    home = tmp_path_factory.mktemp("mes données")
    for n, (image, label) in enumerate(zip(*stripes(0, 90, classes=3), strict=True)):
        folder = home / "my images" / ("test" if n > 60 and label else "train") / CLASSES[label]
        (folder / ".ipynb_checkpoints").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"image {n}.{SUFFIXES[n % len(SUFFIXES)]}")
        for litter in (".DS_Store", f"._image {n}.jpg", "Thumbs.db", "notes.txt"):
            (folder / litter).write_bytes(b"\0\5\x16\7")
    command.lanner("train", "falcon", "my images", "-o", "modèles/à moi.lanner", *TRAIN, cwd=home)
    return home


def test_odd_names_pass_from_the_data_to_the_firmware(home):
    model = "modèles/à moi.lanner"
    result = command.lanner_json("evaluate", model, "my images", cwd=home)
    assert result["images"] == len(list(home.glob("my images/test/*/image*")))
    assert result["accuracy"] > 0.9
    command.lanner("compile", model, "-o", "micro logiciel/é", cwd=home)
    assert (home / "micro logiciel/é/model.c").is_file()


def keep(folder, count):
    for image in sorted(folder.glob("image*"))[count:]:
        image.unlink()


def cut_short(image):
    image.write_bytes(image.read_bytes()[:100])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: cut_short(min(data.glob("向日葵/image*"))), "向日葵/image "),
        (lambda data: keep(data / "向日葵", 0), "向日葵: this class folder holds no images"),
        (lambda data: keep(data / "向日葵", 2), "class '向日葵' has 2 image"),
        (lambda data: [shutil.rmtree(data / name) for name in CLASSES[:2]], "only the class"),
    ],
    ids=["broken image", "empty class", "two images", "single class"],
)
def test_bad_data_gets_one_line_and_leaves_the_old_model(home, tmp_path, damage, cause):
    damage(shutil.copytree(home / "my images/train", tmp_path / "data"))
    (tmp_path / "old.lanner").write_text("old")
    line = command.refusal("train", "falcon", "data", "-o", "old.lanner", *TRAIN, cwd=tmp_path)
    assert line.startswith("lanner: data") and cause in line
    assert (tmp_path / "old.lanner").read_text() == "old"


def test_too_many_classes(tmp_path):
    count = MAX_CLASSES + 1
    np.savez(tmp_path / "a.npz", images=np.zeros((count, 4, 4), np.uint8), labels=range(count))
    with pytest.raises(lanner.InputError, match=r"a\.npz: has 1,001 classes; the limit is 1,000"):
        open_data(tmp_path / "a.npz", "train")


def test_too_many_layers(home):
    model = lanner.load_model(home / "modèles/à moi.lanner")
    root = model.nodes[0]
    with pytest.raises(ValueError, match=f"at most {MAX_LAYERS} layers"):
        replace(model, groups=((Node(root.layers[:1] * (MAX_LAYERS + 1), root.routes),),))


def test_too_large_a_list_or_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_CSV_BYTES", 1 << 20)
    monkeypatch.setattr(arrays, "MAX_NPZ_BYTES", 1 << 20)
    (tmp_path / "a.csv").write_bytes(bytes(2 << 20))
    np.savez_compressed(tmp_path / "a.npz", images=np.zeros(2 << 20, np.uint8))
    for name in ("a.csv", "a.npz"):
        with pytest.raises(lanner.InputError, match=rf"{name}: .*limit (of|is) 1 MiB"):
            open_data(tmp_path / name, "train")


def test_a_terminal_that_lacks_the_characters(home, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    for arguments in (["evaluate", "modèles/à moi.lanner", "my images"], ["evaluate", "--help"]):
        done = subprocess.run(
            [sys.executable, "-m", "lanner", *arguments], cwd=home, capture_output=True, check=True
        )
        assert b"accuracy" in done.stdout.lower()
