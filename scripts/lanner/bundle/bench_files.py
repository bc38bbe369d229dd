"""The files of a bundle that run a model: the two testbenches and the C example."""

import numpy as np
from numpy.typing import NDArray

from lanner.bundle.model_files import memory_words, model_files
from lanner.bundle.render import TEMPLATES, render
from lanner_model import kinds
from lanner_model.models.model import Model
from lanner_spec.image import MemoryImage
from lanner_spec.registers import fields
from lanner_spec.streams import MEMORY_DATA_BITS, PIXEL_BITS, WORD_BITS
from lanner_tb.cores.table import CORES
from lanner_tb.design import Design
from lanner_tb.native import shim_source
from lanner_tb.transport import beats_of

_TIMEOUT = 5_000_000
_COCOTB = ("Makefile", "wrapper.v", "test_wrapper.py")
COCOTB_MODEL = "tb_cocotb/model.lanner"


def self_test(core: str) -> list[tuple[Model, NDArray[np.uint8]]]:
    """Seeded models and their frames, small enough for Icarus: the most thorough first."""
    return CORES[core].self_tests()


def _ram_shapes(design: Design) -> list[dict[str, int]]:
    """Each set of the RAM cell's parameters that the core uses."""
    shapes = {tuple(sorted(ram.parameters.items())) for ram in design.rams}
    return [dict(shape) for shape in sorted(shapes)]


def bench_files(
    design: Design, model: Model, image: MemoryImage, frames: NDArray[np.uint8]
) -> dict[str, str | bytes]:
    top = design.top
    packets = [wanted.packet.tolist() for wanted in kinds.kind_of(model).expected(model, frames)]
    results = [word for *words, last in packets for word in (*words, last | 1 << WORD_BITS)]
    arrays = {
        "image": (WORD_BITS, image.words().tolist()),
        "beats": (PIXEL_BITS + 2, beats_of(frames).tolist()),
        "results": (WORD_BITS + 1, results),
    }
    if "m_axi_arvalid" in design.ports:
        arrays["memory"] = (MEMORY_DATA_BITS, memory_words(image) or [0])
    bench = render(
        "testbench.v",
        top=top,
        ports=design.ports,
        fields=fields(image.build.core),
        domains=design.power_domains,
        timeout=_TIMEOUT,
        ram_shapes=_ram_shapes(design),
        frames=len(frames),
        image_words=len(arrays["image"][1]),
        beats=len(arrays["beats"][1]),
        result_words=len(results),
    )
    ppm = b"P6\n%d %d\n255\n" % tuple(model.size)
    return {
        f"tb/{top}_tb.v": bench,
        f"tb/{top}_vectors.v": render("vectors.v", top=top, arrays=arrays),
        **{f"tb_cocotb/{n}": render(f"cocotb/{n}", top=top, ports=design.ports) for n in _COCOTB},
        "example/Makefile": render("Makefile", top=top),
        "example/classify.c": (TEMPLATES / "classify.c").read_bytes(),
        "example/shim.cpp": shim_source(design),
        **{f"example/frames/{k}.ppm": ppm + frame.tobytes() for k, frame in enumerate(frames)},
        **{f"example/model/{n}": data for n, data in model_files(model, image, "model").items()},
    }
