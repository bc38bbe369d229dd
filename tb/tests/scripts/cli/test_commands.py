"""The small commands, and what all commands share."""

import subprocess
import sys
import time
from dataclasses import replace
from importlib.metadata import version

import pytest
from PIL import Image

import lanner
from lanner_model.golden import falcon
from lanner_tb.cores.neue import trees
from lanner_tb.cores.sapphire import detectors
from tests.support import command

CLASSES = ("[bold]cat[/]", "=1+1", "gâteau <b>", "d", "e", "f")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    images = trees.random_images(1, 40, (9, 8))
    tree = replace(trees.tree_model(1, images, fallback=False), classes=CLASSES)
    lanner.save_model(tree, folder / "tree.lanner")
    lanner.save_model(detectors.random_model(), folder / "filter.lanner")
    for n, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{n}.png")
    return folder


def test_predict_gives_the_golden_labels(folder):
    names = [f"{n}.png" for n in range(40)]
    answers = command.lanner_json("predict", "tree.lanner", *names, cwd=folder)
    labels, scores = falcon.predict(
        lanner.load_model(folder / "tree.lanner"), trees.random_images(1, 40, (9, 8))
    )
    assert -1 in labels
    assert answers == [
        {"path": name, "label": (*CLASSES, "NOT FOUND")[label], "score": score}
        | {"fired": [], "scores": {}}
        for name, label, score in zip(names, labels, scores, strict=True)
    ]


@pytest.mark.parametrize("group", [(), ("train",)])
def test_help_cuts_no_commands_summary_short(group):
    commands = command.lanner(*group, "--help").stdout.split("Commands:")[1]
    assert "..." not in commands


def test_inspect_shows_class_names_as_they_are(folder):
    shown = command.lanner("inspect", "tree.lanner", cwd=folder).stdout
    assert all(name in shown for name in CLASSES)
    assert lanner.inspect(folder / "tree.lanner")["builds"]["default"] == "fits"


def test_a_filter_and_a_tree_merge_into_a_system(folder):
    command.lanner("merge", "tree.lanner", "filter.lanner", "-o", "both.lanner", cwd=folder)
    assert "system" in command.lanner("inspect", "both.lanner", cwd=folder).stdout
    (answer,) = lanner.predict(folder / "both.lanner", folder / "0.png")
    assert answer.label in (*CLASSES, "dropped", "NOT FOUND")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict", "absent.lanner", "0.png"], "absent.lanner: no such model"),
        (["predict", "0.png", "0.png"], "0.png"),
        (["predict", "tree.lanner", "0.png", "absent.png"], "absent.png"),
        (["predict", "tree.lanner", "tree.lanner"], "tree.lanner"),
        (["merge", "tree.lanner", "-o", "x"], "two models"),
        (["merge", "filter.lanner", "filter.lanner", "-o", "x"], "a system takes one"),
        (["evaluate", "filter.lanner", ".", "--baselines"], "only to a tree that is no filter"),
        (["generate", "neue", "-o", "x", "--set", "lane=4"], "the nearest is 'lanes'"),
        (["generate", "neue", "-o", "x", "--set", "lanes"], "KEY=VALUE"),
        (["regress", "--test", "absent"], "no test 'absent'"),
        (["verify", "tree.lanner"], "DATA"),
        (["verify", "tree.lanner", ".", "--limit", "0"], "--limit"),
        (["verfy"], "verify"),
    ],
)
def test_bad_input_gets_one_line(folder, arguments, cause):
    assert cause in command.refusal(*arguments, cwd=folder)
    assert not (folder / "x").exists()


def test_doctor_finds_the_simulators():
    found = {each["name"]: each["found"] for each in command.lanner_json("doctor", "--install")}
    assert found["verilator"]
    assert found["iverilog"]


def test_a_terminated_command_cleans_up(tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_CACHE", str(tmp_path / "cache"))
    arguments = [sys.executable, "-m", "lanner", "generate", "system", "-o", tmp_path / "ip"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "cache/verilog").exists():
            time.sleep(0.02)
        process.terminate()
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode > 0 and not (tmp_path / "ip").exists()


def test_version():
    assert command.lanner("--version").stdout == f"lanner {version('lanner')}\n"


@pytest.mark.parametrize(
    ("modules", "unneeded"),
    [
        ("cli", "numpy amaranth pydantic sklearn cocotb"),
        ("api.predict api.inspect api.merge", "scipy amaranth cocotb"),
        ("api.evaluate_falcon api.evaluate_system api.import_network", "sklearn torch amaranth"),
    ],
)
def test_commands_import_only_what_they_need(modules, unneeded):
    imports = "".join(f", lanner.{name}" for name in modules.split())
    script = f"import sys{imports}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(unneeded.split()) & set(loaded)


def test_every_public_name_resolves():
    assert {"verify", "train_falcon", "InputError"} <= set(dir(lanner))
    assert all(callable(getattr(lanner, name)) for name in lanner.__all__)
