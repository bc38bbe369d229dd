"""Finding the simulators, and sharing the cache."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import lanner
from lanner_tb.cache import cached
from lanner_tb.tools import find_tool, tool


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(("version", "taken"), [("5.006", False), ("5.036", True), ("6.000", True)])
def test_a_verilator_on_path_is_taken_only_if_new_enough(tmp_path, monkeypatch, version, taken):
    program = tmp_path / "verilator"
    program.write_text(f"#!/bin/sh\necho Verilator {version} 2025-01-01\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (find_tool("verilator") is not None) == taken


def test_a_verilator_in_a_conda_environment_gets_its_headers_from_there(tmp_path, monkeypatch):
    for name in ("bin", "conda-meta"):
        (tmp_path / name).mkdir()
    (program := tmp_path / "bin/verilator").write_text("#!/bin/sh\necho Verilator 5.052\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    assert find_tool("verilator").prefix == tmp_path


def test_verilator_installs_where_icarus_has_no_package(tmp_path, monkeypatch):
    async def solve(channels, packages, **options):
        if any(package.startswith("iverilog") for package in packages):
            raise RuntimeError("No candidates were found for iverilog")

    async def install(records, prefix, **options):
        (prefix / "bin").mkdir()
        (prefix / "bin/verilator").write_text("#!/bin/sh\necho Verilator 5.052\n")
        (prefix / "bin/verilator").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("rattler.solve", solve)
    monkeypatch.setattr("rattler.install", install)
    monkeypatch.setattr("lanner.api.doctor.tool", tool.__wrapped__)
    verilator, icarus, *_ = lanner.doctor(install=True)
    assert verilator.found.startswith(f"5.052 at {tmp_path}")
    assert (icarus.found, icarus.required) == (None, False)
    assert "No candidates" in icarus.how_to_get


def test_runs_at_once_make_a_folder_once():
    made = []

    def make(folder):
        made.append(folder)
        time.sleep(0.1)
        (folder / "product").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        texts = pool.map(lambda _: (cached("test", 1, make) / "product").read_text(), range(4))
        assert list(texts) == ["whole"] * 4
    assert len(made) == 1


def test_an_interrupted_folder_is_made_afresh():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("test", 1, interrupted)
    folder = cached("test", 1, lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
