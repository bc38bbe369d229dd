"""The example SoC on its board."""

import json
import re

import pytest

import lanner
from lanner.soc import ulx3s
from lanner.soc.bitstream import read_report
from lanner.soc.example import Plan
from lanner_spec.config import BuildChoice
from lanner_spec.errors import CheckError
from tests.support import command

SYNC_WORD = bytes.fromhex("ffffbdb3")
ID_OF_THE_85F = bytes.fromhex("41113043")


def test_every_port_has_a_pin_of_its_own_and_both_clocks_a_period(tmp_path):
    plan = Plan.of(lanner.load_model("cifar10-small"), BuildChoice(), dvp=True)
    gateware = ulx3s.board_gateware(plan, tmp_path)
    constraints = gateware.data[ulx3s.CONSTRAINTS]
    sites = dict(re.findall(r'LOCATE COMP "(.*)" SITE "(.*)"', constraints))
    ports = gateware.design.ports
    assert {name.split("[")[0] for name in sites} == {*ports, "camera_i2c_scl", "camera_i2c_sda"}
    assert len(set(sites.values())) == len(sites)
    clocks = dict(re.findall(r'FREQUENCY PORT "(.*)" (.*) MHz', constraints))
    assert clocks == {"clk25": "25.0", "camera_pclk": "12.5"}


def test_a_missed_clock_fails(tmp_path):
    clocks = {"a": {"achieved": 90, "constraint": 12.5}, "b": {"achieved": 49.9, "constraint": 50}}
    (tmp_path / "report.json").write_text(json.dumps({"fmax": clocks}))
    with pytest.raises(CheckError, match=r"reaches 49\.9 MHz and needs 50"):
        read_report(tmp_path / "report.json")


@pytest.mark.long
def test_a_design_too_large_gets_one_line_and_no_files(tmp_path):
    done = command.lanner("bitstream", "--set=weight_kib=512", "-o", "out", cwd=tmp_path, code=2)
    assert re.search(r"needs .* KiB of RAM .* ULX3S-85F .* --set", done.stderr.splitlines()[-1])
    assert not (tmp_path / "out").exists()


@pytest.mark.long
def test_the_default_meets_its_clock_and_says_that_no_board_has_run_it(tmp_path):
    assert "has not run on a board" in command.lanner("bitstream", "-o", tmp_path).stdout
    result = lanner.build_bitstream("cifar10-small", tmp_path)
    assert result.fmax_mhz >= result.clock_mhz == 50
    head = result.path.read_bytes()[:256]
    assert SYNC_WORD in head and ID_OF_THE_85F in head
