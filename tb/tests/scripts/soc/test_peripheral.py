"""The peripheral in a user's own SoC, as docs/soc.md shows it."""

import subprocess
import sys

import pytest
from litex.build.generic_platform import GenericPlatform
from litex.soc.integration import export
from litex.soc.integration.soc_core import SoCCore
from migen import Record

from lanner.soc import add_lanner
from lanner.soc.example import quiet_litex
from lanner_spec.errors import InputError
from tests.support.bundles import passes
from tests.support.manual import blocks
from tests.support.small_builds import SMALL


def users_soc(**options):
    with quiet_litex():
        return SoCCore(GenericPlatform("any", []), 50e6, with_uart=False, **options)


def test_the_manuals_lines_give_the_constants_sources_and_software(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with quiet_litex():
        exec(blocks("soc.md", "python")[0], names := {"__name__": "mine"})
        soc = names["soc"]
        soc.cpu.reset_address_check = False
        soc.finalize()
    assert "#define LANNER_BASE" in export.get_mem_header(soc.bus.regions)
    assert "#define LANNER_INTERRUPT" in export.get_soc_header(soc.constants)
    assert any(path.endswith("/lanner_neue.v") for path, *_ in soc.platform.sources)
    passes("cc -c *.c", tmp_path / "software")


def test_two_cores_share_an_soc():
    soc = users_soc()
    soc.mem_map = soc.mem_map | {"left": 0x9000_0000}
    for name, core in (("left", "neue"), ("right", "sapphire")):
        add_lanner(soc, core, name=name, build=SMALL[core])
    assert soc.bus.regions["left"].origin == 0x9000_0000 != soc.bus.regions["right"].origin
    assert soc.irq.locs["left"] != soc.irq.locs["right"]
    assert "right" in soc.bus.masters and "left" not in soc.bus.masters


@pytest.mark.parametrize(
    ("core", "options", "cause"),
    [
        ("nue", {}, "there is no core"),
        ("neue", {"name": "cpu"}, "new to the SoC"),
        ("neue", {"name": "a b"}, "identifier"),
        ("neue", {"dvp": Record([("pclk", 1), ("hsync", 1)])}, "'vsync' of width 1"),
        ("neue", {"model": "cifar10-small", "build": SMALL["neue"]}, "it fits with --set"),
        ("sapphire", {"model": "cifar10-small"}, "falcon"),
    ],
)
def test_a_mistake_is_named(core, options, cause):
    with pytest.raises(InputError, match=cause):
        add_lanner(users_soc(), core, **options)


def test_a_bus_that_would_read_two_registers_at_once_is_refused():
    with pytest.raises(InputError, match="bus_data_width=32"):
        add_lanner(users_soc(bus_data_width=64), "neue")


def test_a_missing_extra_gets_one_line():
    program = "import sys; sys.modules['migen'] = None; from lanner.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "soc"], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr == "lanner: the SoC needs LiteX: in Lanner's folder, pip install '.[soc]'\n"
