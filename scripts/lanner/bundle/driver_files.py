"""The C driver, and the headers that give it the project's registers and layouts."""

import tempfile
from pathlib import Path

from peakrdl_cheader.c_standards import CStandard
from peakrdl_cheader.exporter import CHeaderExporter

import lanner_hw
from lanner.bundle.render import render
from lanner_spec.camera import SHRINK_BITS
from lanner_spec.image import MAGIC
from lanner_spec.neue.formats import CHECKSUM
from lanner_spec.registers import ALWAYS_ON_MAP, address_map
from lanner_spec.sapphire.layout import Word
from lanner_spec.system import KEPT_BIT

_SOURCES = Path(lanner_hw.__file__).with_name("driver")


def driver_files(core: str) -> dict[str, str | bytes]:
    """By file name. Only the register headers depend on the `core`."""
    files: dict[str, str | bytes] = {
        source.name: source.read_bytes() for source in sorted(_SOURCES.iterdir())
    }
    files["lanner_layout.h"] = render(
        "lanner_layout.h",
        image_magic=MAGIC,
        shrink_bits=SHRINK_BITS,
        kept_bit=KEPT_BIT,
        checksum_bits=CHECKSUM.bits,
        word=Word,
    )
    with tempfile.TemporaryDirectory() as scratch:
        # The driver serves every core, so it reads the maps that have all their registers.
        for each in sorted({core, "system", ALWAYS_ON_MAP}):
            path = Path(scratch, f"lanner_{each}_regs.h")
            CHeaderExporter().export(
                address_map(each), str(path), std=CStandard.gnu99, reuse_typedefs=False
            )
            files[path.name] = path.read_bytes()
    return files
