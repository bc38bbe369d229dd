"""The regression passes, reaches its bins and reports failures."""

import shlex
from xml.etree import ElementTree

import pytest

import lanner
from lanner_spec.cores import CORES
from lanner_tb.cores import table
from lanner_tb.regress import camera, frame_faults, power, suite
from tests.support import command


@pytest.mark.parametrize(
    ("core", "not_built"), [("sapphire", {"T3", "T4", "rbf", "several lanes"}), ("system", set())]
)
def test_the_default_build_passes_and_reaches_its_bins(core, not_built, tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "ALWAYS_ON", {})  # They take two more builds.
    result = lanner.regress(tmp_path, seeds=8, cores=[core], backend="native", jobs=1)
    assert result.failures == []
    assert set(result.bins_missed[core]) == camera.BINS | power.BINS | not_built


@pytest.mark.parametrize(
    "core",
    ["neue", *(pytest.param(core, marks=pytest.mark.long) for core in ("sapphire", "system"))],
)
def test_the_default_and_always_on_builds_pass_and_reach_every_bin(core, tmp_path):
    seeds = 16 if table.CORES[core].optional_units else 8  # The second build has those.
    result = lanner.regress(tmp_path, seeds=seeds, cores=[core], backend="native", jobs=1)
    assert result.failures == []
    assert result.bins_missed == {core: []}
    cases = ElementTree.parse(result.junit).findall("testsuite/testcase")
    assert {case.get("name").split("[")[0] for case in cases} == set(suite.tests(table.CORES[core]))


@pytest.mark.parametrize("test", ["channels_in_any_order", "reset_in_mid_frame"])
def test_under_cocotb(test, tmp_path):
    done = command.lanner("regress", "--core", "neue", "--test", test, "--seeds", 1, cwd=tmp_path)
    assert done.stdout.splitlines()[-1] == "1 passed, 0 failed"


@pytest.mark.long
@pytest.mark.parametrize("core", CORES)
def test_no_output_is_unknown_under_icarus(core, tmp_path):
    result = lanner.regress(
        tmp_path, seeds=1, first_seed=2, cores=[core], test="tlast_early", simulator="icarus"
    )
    assert (result.tests, result.failures) == (1, [])


def test_a_run_with_no_test_fails(tmp_path):
    assert "no test ran" in command.lanner("regress", "--seeds", 0, cwd=tmp_path, code=1).stderr


@pytest.fixture
def failure(tmp_path, monkeypatch):
    """A failure that is the test's own fault: its frame is left whole."""
    with monkeypatch.context() as patch:
        patch.setattr(frame_faults.np, "delete", lambda beats, end: beats)
        options = {"cores": ["neue"], "test": "tlast_early", "backend": "native", "jobs": 1}
        return lanner.regress(tmp_path / "first", seeds=1, first_seed=3, **options)


def test_a_failure_is_reported_with_its_seed(failure):
    (found,) = failure.failures
    assert "marked bad" in found.cause
    assert "--test tlast_early --first-seed 3" in found.replay
    assert found.replay in ElementTree.parse(failure.junit).find(".//failure").text


@pytest.mark.long
def test_the_replay_command_records_waves(failure, tmp_path):
    command.lanner(*shlex.split(failure.failures[0].replay)[1:], cwd=tmp_path)
    assert (tmp_path / "lanner-regress/neue-tlast_early-3.fst").stat().st_size > 10_000
