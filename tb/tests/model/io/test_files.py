"""A failure leaves the previous output whole, and other people's files are never touched."""

import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

from lanner_model.io.files import MANIFEST, atomic_file, csv_cell, output_folder, write_file
from lanner_spec.errors import InputError

OLD = {"a.v": "old a", "rtl/b.v": "old b", "gone/c.v": "old c"}
NEW = {"a.v": "new a", "rtl/b.v": "new b", "d.v": "new d"}


def write(folder, files, job="job"):
    with output_folder(folder, job, ()) as staging:
        for name, text in files.items():
            write_file(staging / name, text)


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and not p.match(MANIFEST.format(job="*")))
    return {p.relative_to(folder).as_posix(): p.read_text() for p in files}


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "sortie é", OLD)
    return tmp_path / "sortie é"


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_failure_keeps_the_previous_output(out, fault, seen):
    with pytest.raises(seen), atomic_file(out / "a.v") as file:
        file.write(b"half")
        raise fault
    with pytest.raises(seen), output_folder(out, "job", ()) as staging:
        (staging / "a.v").write_text("half")
        raise fault
    assert contents(out) == OLD


def test_write_that_the_system_cuts_short(out):
    code = (
        "import resource, sys; from lanner_model.io.files import write_file;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); write_file(sys.argv[1], 'x' * 999)"
    )
    run = subprocess.run([sys.executable, "-c", code, out / "a.v"], capture_output=True, text=True)
    assert "a.v: cannot be written: File too large" in run.stderr
    assert contents(out) == OLD


@pytest.mark.parametrize("step", range(6))
def test_interrupt_during_the_swap_is_undone(out, monkeypatch, step):
    replace, steps = Path.replace, iter(range(99))

    def interrupted(source, target):
        replace(source, target)
        if source.suffix == ".v" and next(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(out, NEW)
    assert contents(out) == OLD
    write(out, NEW)
    assert contents(out) == NEW


def test_rerun_after_a_kill(out):
    code = (
        "import os, sys; from lanner_model.io.files import output_folder\n"
        "with output_folder(sys.argv[1], 'job', ()) as new:\n"
        "    (new / 'a.v').write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, out]).returncode == 9
    assert contents(out).items() >= OLD.items()
    write(out, NEW)
    assert contents(out) == NEW and not (out / "gone").exists()


def test_other_files_stay(out):
    (out / "gone/notes.txt").write_text("mine")
    write(out, NEW)
    assert contents(out) == NEW | {"gone/notes.txt": "mine"}


@pytest.mark.parametrize(
    ("name", "cause"), [("d.v", "was not written by this command"), ("a.v", "has been edited")]
)
def test_the_users_work_is_not_overwritten(out, name, cause):
    (out / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}: {cause}"):
        write(out, NEW)
    assert contents(out) == OLD | {name: "mine"}


def test_another_commands_output_is_not_touched(out):
    write(out, {"model.c": "first"}, "other")
    write(out, {"model.c": "second"}, "other")
    with pytest.raises(InputError, match=r"a\.v: was not written by this command"):
        write(out, {"a.v": "clash"}, "other")
    assert contents(out) == OLD | {"model.c": "second"}


def test_expected_names_are_checked_before_the_job(out):
    (out / "d.v").write_text("mine")
    with pytest.raises(InputError, match="was not written"), output_folder(out, "job", (), NEW):
        pytest.fail("the job ran")


def test_manifest_cannot_reach_outside(out):
    (out.parent / "outside.v").write_text(OLD["a.v"])
    manifest = out / MANIFEST.format(job="job")
    listed = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(listed | {"../outside.v": listed["a.v"]}))
    write(out, NEW)
    assert (out.parent / "outside.v").exists()


def test_two_writers_of_one_folder(out):
    with output_folder(out, "job", ()) as staging:
        (staging / "a.v").write_text("first")
        with pytest.raises(InputError, match="another Lanner command"):
            write(out, NEW)
    assert contents(out) == {"a.v": "first"}


def test_wrong_sort_of_path(out):
    with pytest.raises(InputError, match="is a folder"):
        write_file(out, "x")
    with pytest.raises(InputError, match="is not a folder"):
        write_file(out / "a.v/x", "x")
    with pytest.raises(InputError, match="is a file"):
        write(out / "a.v", NEW)


def test_formulas_stay_text():
    cells = ["=1+1", "@x", "-x", "+x", "a=b"]
    assert [csv_cell(cell) for cell in cells] == ["'=1+1", "'@x", "'-x", "'+x", "a=b"]
