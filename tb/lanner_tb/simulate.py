"""Runs a module of cocotb tests on Verilator or Icarus.

cocotb's own runner takes the simulators from PATH, has no time-out, makes every signal public
(which slows Verilator) and passes when no test ran, so its documented variables are set here.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from xml.etree import ElementTree

import cocotb_tools.config
import find_libpython

from lanner_spec.errors import CheckError, InputError, ToolError
from lanner_tb.cache import cached
from lanner_tb.design import Design
from lanner_tb.tools import LOG_TAIL, run_tool, tool
from lanner_tb.verilate import FAST, verilate

if TYPE_CHECKING:
    from cocotb.handle import LogicObject

PERIOD_NS = 10
WAVES_MODULE = "lanner_waves"
_WAVES_FILE = "waves.fst"


class Dut(Protocol):
    """A module in a running simulation, whose signals are its attributes."""

    def __getattr__(self, name: str) -> "LogicObject": ...


def port_of(dut: Dut, name: str) -> "LogicObject":
    if not hasattr(dut, name):
        raise InputError(f"{dut._path} has no signal {name}; check the prefix")
    return getattr(dut, name)


def simulate(
    design: Design,
    test_module: str,
    simulator: str,
    *,
    env: Mapping[str, str],
    waves: Path | None = None,
    timeout: float | None = None,
) -> None:
    """Run the tests. Raises `CheckError`, with the log as a note, if one fails or none runs."""
    prepare = _verilator if simulator == "verilator" else _icarus
    command = prepare(design, waves is not None)
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch) / "results.xml"
        settings = {
            "GPI_USERS": f"{_libpython()};{cocotb_tools.config.pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
            "COCOTB_TOPLEVEL": design.top,
            "COCOTB_TEST_MODULES": test_module,
            "COCOTB_RESULTS_FILE": str(results),
            "COCOTB_RANDOM_SEED": "1",
            "COCOTB_TRUST_INERTIAL_WRITES": str(int(simulator == "verilator")),
            # Rewriting would recompile NumPy and every other import in each run.
            "COCOTB_REWRITE_ASSERTION_FILES": test_module.rpartition(".")[2] + ".py",
        }
        try:
            log = run_tool(
                command, cwd=Path(scratch), env={**os.environ, **settings, **env}, timeout=timeout
            )
        except ToolError as error:  # a crash or a time-out fails the tests, not the set-up
            raise CheckError(f"{test_module}: {error}") from error
        finally:
            # Simulators get a plain name, since Icarus refuses a path that is not ASCII.
            if waves and (recorded := Path(scratch) / _WAVES_FILE).exists():
                shutil.move(recorded, waves)
        cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    failed = [
        f"{case.get('name')}: {problem.get('message') or problem.tag}"
        for case in cases
        for problem in case
        if problem.tag in ("failure", "error", "skipped")
    ]
    if failed or not cases:
        failure = CheckError(f"{test_module}: {'; '.join(failed) or 'no cocotb test ran'}")
        failure.add_note(log[-LOG_TAIL:])
        raise failure


def _libpython() -> str:
    if (path := find_libpython.find_libpython()) is None:
        raise ToolError("cocotb needs a Python with a shared libpython; try --backend native")
    return path


def _verilator(design: Design, waves: bool) -> list[str | Path]:
    main = cocotb_tools.config.share_dir / "lib" / "verilator" / "verilator.cpp"
    libraries = cocotb_tools.config.libs_dir
    link = f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"
    sources = {
        main.name: main.read_text("utf-8"),
        "public.vlt": "`verilator_config\n"
        + "".join(
            f'public_flat_{"rw" if port.is_input else "rd"} -module "{design.top}" -var "{name}"\n'
            for name, port in design.ports.items()
        ),
    }
    flags = [*FAST, "--vpi", "--timing", "-LDFLAGS", link, *(["--trace-fst"] if waves else [])]
    program = verilate(design, flags, sources)
    record = ["--trace", "--trace-file", _WAVES_FILE] if waves else []
    return [program, "+verilator+rand+reset+2", "+verilator+seed+1", *record]


def _icarus(design: Design, waves: bool) -> list[str | Path]:
    icarus = tool("iverilog")
    recorder = f"""module {WAVES_MODULE};
  initial if ($test$plusargs("waves")) begin
    $dumpfile("{_WAVES_FILE}");
    $dumpvars(0, {design.top});
  end
endmodule
"""

    def build(folder: Path) -> None:
        sources = Design(design.top, {**design.files, "waves.v": recorder}).write(folder)
        (folder / "options").write_text("+timescale+1ns/1ns\n", encoding="utf-8")
        flags = ["-g2012", "-f", "options", "-s", design.top, "-s", WAVES_MODULE, "-o", "model"]
        run_tool([icarus.path, *flags, *sources], cwd=folder, env=icarus.environment)

    program = cached("icarus", (icarus, design.top, design.files, recorder), build) / "model"
    library = cocotb_tools.config.lib_entry("vpi", "icarus")
    record = ["-fst", "+waves"] if waves else []
    return [icarus.path.with_name("vvp"), "-m", library, program, *record]
