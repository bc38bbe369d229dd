"""A bundle's file list is read as simulators read it, and all that it leads to is in the design."""

import re

import pytest

from lanner.bundle.render import write_files
from lanner_spec.config import RECORD_NAME, record
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_tb.user_rtl import folder_design

pytestmark = pytest.mark.parametrize("simulator", ["verilator", "icarus"])

FILES = {
    "ip/top.f": (
        "\ufeff// The core\r\nrtl/top.v  # and its cells:\r\n/* not\n rtl/unlisted.v */\n"
        "+define+FAST+LEVEL=3 -DOTHER=4\n+incdir+../headers\n-f lists/outer.f\n"
        "-F ../cells/cells.f\n"
        "-y $(LIBRARY)/models +libext+.vl\n-Wall top.vlt\n../my cells é/spaced.v\nrtl/top.v\n"
    ),
    "ip/top.vlt": "`verilator_config\n",
    "ip/rtl/top.v": '`include "beside.vh"\nmodule top(input a); shelved s(); endmodule',
    "ip/rtl/beside.vh": "module beside; localparam P = 1; endmodule\n",
    "ip/rtl/unlisted.v": "module unlisted; endmodule\n",
    "ip/lists/outer.f": "-v rtl/nested.v\n",
    "ip/rtl/nested.v": '`include "far.vh"\nmodule nested; localparam P = 1; endmodule\n',
    "headers/far.vh": "module far; localparam P = 1; endmodule\n",
    "cells/cells.f": "cell.v\n",
    "cells/cell.v": "`ifdef FAST\nmodule on; localparam P = 1, L = `LEVEL`OTHER; endmodule\n`endif",
    "my cells é/spaced.v": "module spaced; localparam P = 1; endmodule\n",
    "models/shelved.vl": "module shelved; localparam P = 1; deeper d(); endmodule\n",
    "models/deeper.vl": "module deeper; localparam P = 1; endmodule\n",
    "models/unused.vl": "module unused; endmodule\n",
    f"ip/{RECORD_NAME}": record(NeueBuild.preset(), "top"),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_files(tmp_path, FILES)
    monkeypatch.setenv("LIBRARY", str(tmp_path))
    return tmp_path / "ip"


def test_the_design_holds_what_the_list_leads_to_and_nothing_else(folder, simulator):
    design, _ = folder_design(folder, simulator)
    wanted = {"top", "beside", "nested", "far", "on", "spaced", "shelved", "deeper"}
    assert design.modules.keys() == wanted
    assert re.search(r"L = 3\s*4;", design.modules["on"])


def test_a_change_to_any_file_changes_the_design(folder, simulator):
    seen = [folder_design(folder, simulator)[0]]
    for name, text in FILES.items():
        if "P = 1" in text:
            write_files(folder.parent, {name: text.replace("P = 1", "P = 2")})
            design, _ = folder_design(folder, simulator)
            assert design not in seen, name
            seen.append(design)


def test_each_simulator_sees_its_own_branch(folder, simulator):
    text = "`ifdef VERILATOR\nmodule verilator;\n`else\nmodule icarus;\n`endif\nendmodule\n"
    write_files(folder.parent, {"cells/cell.v": text})
    assert simulator in folder_design(folder, simulator)[0].modules


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("cells/cells.f", "gone.v", "cells.f: names gone.v, which does not exist"),
        ("cells/cells.f", "-F cells.f", "includes itself"),
        ("cells/cells.f", "-top other", "the option -top is not supported"),
        ("cells/cells.f", "${LANNER_UNSET}/cell.v", "LANNER_UNSET, which is not set"),
        ("cells/cells.f", "cell.v -y", "needs a path"),
        ("cells/cell.v", '`include "gone.vh"\n', r"cell\.v:\d.*gone\.vh"),
        ("cells/cell.v", "module far; endmodule\n", "2 modules named far|'far' has already been"),
    ],
)
def test_a_list_that_cannot_be_followed_is_refused(folder, simulator, name, text, cause):
    write_files(folder.parent, {name: text})
    with pytest.raises(InputError, match=cause):
        folder_design(folder, simulator)
