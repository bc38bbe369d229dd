"""The UPF names only what is in the Verilog."""

import re

import pytest

from lanner.bundle.power_intent import power_intent
from lanner_tb import outline
from lanner_tb.cores.table import CORES
from lanner_tb.design import core_design
from lanner_tb.regress.suite import always_on_build


def module_at(design, path):
    module = design.top
    for name in path.split("/"):
        module = {each.name: each.module for each in outline.instances(design.modules[module])}[
            name
        ]
    return module.removeprefix(f"{design.top}_")


@pytest.mark.parametrize(("core", "domains"), [("neue", 2), ("system", 3)])
def test_every_instance_and_port_exists(core, domains):
    design = core_design(always_on_build(CORES[core], 0))
    upf = power_intent(design)
    rams, *switched = (each.split() for each in re.findall(r"-elements \{(.*?)\}", upf, re.S))
    assert [module_at(design, path) for path in rams] == ["retained_ram"] * len(design.rams)
    assert len({module_at(design, path) for (path,) in switched}) == domains
    cells = re.findall(r"-instance \{\{(\S+)", upf)
    assert [module_at(design, path) for path in cells] == ["isolation"] * domains
    pins = re.findall(r"_port \{(?:on|good) (\w+)", upf)
    assert sorted(pins) == sorted(name for name in design.ports if "_power_" in name)
    assert upf.count("{") == upf.count("}")
