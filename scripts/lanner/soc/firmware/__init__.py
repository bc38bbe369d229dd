"""The example's firmware, and how it is compiled."""

from pathlib import Path

import litex.soc.cores.cpu.vexriscv
import litex.soc.software
from litex.soc.integration import export
from litex.soc.integration.soc import SoC

from lanner.bundle.render import write_files
from lanner_tb.tools import run_tool, tool

_OWN = Path(__file__).parent
_CPU = Path(litex.soc.cores.cpu.vexriscv.__file__).parent
_LITEX_HEADERS = Path(litex.soc.software.__path__[0], "include")
_BINARY = "firmware.bin"
_SOURCES = (".c", ".h", ".ld")
_FLAGS = (
    *("--target=riscv32-unknown-elf", "-march=rv32im_zicsr", "-mabi=ilp32"),
    *("-O2", "-Wall", "-ffreestanding", "-nostdlib", "-ffunction-sections", "-fdata-sections"),
    *("-Wl,--gc-sections,--oformat=binary,-T,link.ld", "-I."),
)


def compile_firmware(soc: SoC, software: dict[str, str | bytes], folder: Path) -> Path:
    """The ROM's contents for a finalised `soc`. `software` is the driver and the model."""
    regions, constants = soc.bus.regions, soc.constants
    files = software | {
        **{path.name: path.read_bytes() for path in _OWN.iterdir() if path.suffix in _SOURCES},
        "generated/csr.h": export.get_csr_header(soc.csr.regions, constants, regions["csr"].origin),
        "generated/mem.h": export.get_mem_header(regions),
        "generated/soc.h": export.get_soc_header(constants),
        "generated/regions.ld": export.get_linker_regions(regions),
    }
    write_files(folder, files)
    clang = tool("clang")
    command: list[str | Path] = [
        clang.path,
        *_FLAGS,
        f"--ld-path={tool('ld.lld').path}",
        "-o",
        _BINARY,
    ]
    command += [f"-I{_CPU}", f"-I{_LITEX_HEADERS}", _CPU / "crt0.S"]
    sources = sorted(name for name in files if name.endswith(".c"))
    run_tool([*command, *sources], cwd=folder, env=clang.environment)
    return folder / _BINARY
