"""The benchmarks' command line: it resumes, and it writes the manual's tables."""

import sys

import pytest

from bench import pages
from bench.common import heading, main, row

CAPTIONS = """From `bench.script first`:

None yet.

From `bench.script second-part`:

None yet.
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (script := tmp_path / "script.py").write_text("first version")
    (tmp_path / "README.md").write_text(CAPTIONS)
    monkeypatch.setattr(pages, "ROOT", tmp_path)

    def run(*parts, names=()):
        monkeypatch.setattr(
            sys, "argv", [str(script), str(tmp_path), str(tmp_path / "out"), *names]
        )
        main(*parts)

    return run


def test_finished_parts_are_repeated_and_the_rest_resume(run, tmp_path, capsys):
    calls = []

    def first(bench):
        calls.append("first")
        heading("Name")
        row("a figure")

    def second_part(bench):
        bench.kept("half", lambda: calls.append("half"))
        calls.append("second")
        if calls.count("second") == 1:
            raise KeyboardInterrupt
        heading("Name")

    with pytest.raises(KeyboardInterrupt):
        run(first, second_part)
    capsys.readouterr()
    run(first, second_part)
    assert calls == ["first", "half", "second", "second"]
    assert "a figure" in capsys.readouterr().out

    calls.clear()
    run(first, second_part, names=["first"])
    (tmp_path / "script.py").write_text("second version")
    run(first)
    assert calls == ["first", "first"]


def test_an_unknown_part_is_refused(run, capsys):
    with pytest.raises(SystemExit):
        run(print, names=["prints"])
    assert "choose among print" in capsys.readouterr().err


def test_a_part_writes_its_table_and_one_with_none_runs_only_when_named(run, tmp_path, capsys):
    def first(bench):
        heading("Model", "µJ")
        row("tree", 1.5)

    def fit(bench):
        print("prices")

    run(first, fit)
    assert "| tree | 1.5 |" in (tmp_path / "README.md").read_text("utf-8")
    assert "run when named: fit" in capsys.readouterr().out

    (tmp_path / "README.md").write_text(CAPTIONS)
    run(first)  # From its record.
    assert "| tree | 1.5 |" in (tmp_path / "README.md").read_text("utf-8")
    run(first, fit, names=["fit"])
    assert "prices" in capsys.readouterr().out


def test_a_part_that_prints_no_table_for_its_caption_fails(run):
    def first(bench):
        print("only words")

    with pytest.raises(SystemExit, match="first printed no table"):
        run(first)
