"""The Verilog holds no initial value, and needs none."""

import re

import pytest

from lanner_spec.cores import CORES, build_class
from lanner_spec.errors import CheckError
from lanner_tb.design import Design, core_design
from lanner_tb.run import Setup, run
from tests.hw.bus import adder_engine as adder
from tests.hw.bus.test_shell import frames_in_results_out


@pytest.mark.parametrize("core", CORES)
def test_no_initial_value_and_no_path(core):
    design = core_design(build_class(core).preset(trace=True))
    for text in design.files.values():
        code = re.sub(r"//.*|.*dump_module.*", "", text)
        assert not re.search(r"\binitial\b|\(\* init|^\s*reg .*=|/home|\.py\b", code, re.MULTILINE)
        assert all(name.startswith(design.top) for name in re.findall(r"^module (\S+)", code, re.M))


@pytest.mark.parametrize("register", ["bus__bresp", "has_data", "in_flight"])
def test_removing_one_reset_fails_under_icarus(register):
    ((name, text),) = adder.design().files.items()
    following = re.search(rf"^    {register} <= (\S+) ;", text, re.MULTILINE)
    reset = re.compile(
        rf"    if \(\w*rst\) begin\n      {re.escape(following[1])}  = .*\n    end\n"
    )
    broken = text[: following.end()] + reset.sub("", text[following.end() :], count=1)
    assert broken != text
    with pytest.raises(CheckError, match=r"unknown \(X\)|Logic\('X'\)|non-0/1"):
        run(
            Design("adder", {name: broken}),
            "sapphire",
            frames_in_results_out,
            Setup("cocotb", "icarus"),
        )
