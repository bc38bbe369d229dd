"""The benchmarks' command line: an interrupted run goes on where it stopped."""

import sys

import pytest

from bench.common import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (script := tmp_path / "script.py").write_text("first version")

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
        print("a figure")

    def second_part(bench):
        bench.kept("half", lambda: calls.append("half"))
        calls.append("second")
        if calls.count("second") == 1:
            raise KeyboardInterrupt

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
