"""No command writes over, or inside, its own input."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lanner
from lanner.cli import app
from lanner_model.io.files import output_folder
from tests.support import command
from tests.support.sram import table_file
from tests.support.system_models import system_case

LIBRARY = Path(__file__).parents[1] / "synth/tiny.lib"
ASIC = "synth neue --target asic"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    system, frames = system_case()
    for name, model in (("tree", system.falcon), ("filter", system.sapphire)):
        lanner.save_model(model, name)
    for folder in ("data/a", "data/b", "linked/a", "elsewhere"):
        Path(folder).mkdir(parents=True)
    for number, name in enumerate(("data/a/0.png", "data/b/1.png", "elsewhere/2.png")):
        Image.fromarray(frames[number]).save(name)
    np.savez("x.npz", images=frames, labels=np.arange(len(frames)) % 2)
    Path("list.csv").write_text("path,label\nelsewhere/2.png,a")
    Path("linked/a/2.png").symlink_to(tmp_path / "elsewhere/2.png")
    Path("alias").symlink_to("data")
    Path("page.html").symlink_to("x.npz")
    os.link("tree", "twin")
    shutil.copy(LIBRARY, "a.lib")
    table_file(tmp_path)
    return tmp_path


def earlier_output(job, name, content):
    """An input that an earlier run of `job` left in `out`, and that the next run would replace."""
    with output_folder("out", job, inputs=()) as folder:
        (folder / name).parent.mkdir(exist_ok=True)
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            shutil.copy(content, folder / name)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("line", "earlier"),
    [
        ("train falcon x.npz -o x.npz", None),
        ("train falcon data -o data/a/../model", None),
        ("train falcon data -o alias/new/model", None),
        ("train falcon list.csv -o elsewhere/2.png", None),
        ("train falcon linked -o elsewhere/2.png", None),
        ("train sapphire list.csv --positive a -o elsewhere/2.png", None),
        ("extend tree data -o tree", None),
        ("extend tree list.csv -o elsewhere/2.png", None),
        ("merge tree filter -o filter", None),
        ("merge tree twin --data list.csv -o elsewhere/2.png", None),
        ("merge tree filter -o twin", None),
        ("import x.npz --calibrate data -o x.npz", None),
        ("import x.npz --calibrate list.csv -o elsewhere/2.png", None),
        ("import x.npz --calibrate data --fallback-of tree -o tree", None),
        ("report tree x.npz -o page.html", None),
        ("report tree data -o data/page.html", None),
        ("explore tree data -o data/out", None),
        ("explore tree x.npz --validation data -o data", None),
        ("explore out/model.lanner data -o out", ("explore", "model.lanner", "tree")),
        ("explore tree data --config out/build.toml -o out", ("explore", "build.toml", b"")),
        ("filter filter data -o data/out", None),
        ("filter filter out/frames -o out", ("filter", "frames/0.png", "data/a/0.png")),
        (
            "filter filter data --labels out/scores.csv -o out",
            ("filter", "scores.csv", b"frame\n0"),
        ),
        ("compile out/model.bin -o out", ("compile-model", "model.bin", "tree")),
        ("generate neue --model tree --data data -o data/out", None),
        ("generate neue --config out/build.toml -o out", ("generate", "build.toml", b"")),
        (f"{ASIC} --liberty out/a.lib --sram banks.csv -o out", ("synth-asic", "a.lib", LIBRARY)),
        (f"{ASIC} --liberty a.lib --sram out/a.csv -o out", ("synth-asic", "a.csv", "banks.csv")),
        ("synth neue --target ecp5 --config out/a.toml -o out", ("synth-ecp5", "a.toml", b"")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_output_over_an_input_is_refused(home, line, earlier):
    if earlier:
        earlier_output(*earlier)
    before = contents(home)
    with pytest.raises(lanner.InputError, match=r"is (inside )?the input"):
        app(line.split(), standalone_mode=False)
    assert contents(home) == before


@pytest.mark.parametrize(
    ("inside", "line"),
    [("data", "verify ../tree ."), ("elsewhere", "verify ../tree ../data --rtl .")],
)
def test_waves_inside_the_data_or_the_bundle_are_refused(home, monkeypatch, inside, line):
    monkeypatch.chdir(inside)
    with pytest.raises(lanner.InputError, match=r"lanner-waves: is inside the input \.;"):
        app([*line.split(), "--waves"], standalone_mode=False)


def test_an_output_folder_may_hold_an_input_that_it_leaves_alone(home):
    assert lanner.filter_video("filter", "data", ".").frames == 2


def test_a_cache_that_cannot_be_written_is_named(home, monkeypatch):
    monkeypatch.setenv("LANNER_CACHE", str(home / "tree/cache"))
    assert "the cache " in command.refusal("compile", "tree", "-o", "out")


def test_a_file_that_cannot_be_read_is_not_blamed_on_the_output(home):
    with pytest.raises(lanner.InputError, match=r"^absent: No such file"):
        with output_folder("out", "job", inputs=()):
            Path("absent").read_bytes()
