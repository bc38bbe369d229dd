"""SAPPHIRE's build parameters: all that its Verilog depends on."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from lanner_spec.build import ALWAYS_ON, Build, PowerOfTwo
from lanner_spec.sapphire import front_formats as f

LINE_STEP = 8


class SapphireBuild(Build):
    """The sizes of SAPPHIRE's arrays, lanes and memories. None of them changes a result."""

    core: ClassVar[str] = "sapphire"
    clock_mhz: ClassVar[float] = 250
    named: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "always_on": ALWAYS_ON,
        "paper": {
            "max_line": 1920,
            "g_rows": 3,
            "g_columns": 8,
            "s_lanes": 1,
            "point_fifo": 512,
            "ring_cells": 8192,
            "pooling_entries": 4096,
            "fisher_lanes": 2,
            "svm_lanes": 4,
        },
        "ecp5": {"deep_pipelines": True, "gate_clock": False},
    }

    max_line: int = Field(
        640, ge=64, le=4096, multiple_of=LINE_STEP, description="widest scaled frame"
    )
    g_rows: int = Field(3, ge=1, le=f.MAX_KERNEL, description="rows of the G-block's array")
    g_columns: int = Field(5, ge=1, le=f.MAX_KERNEL, description="its columns: the largest kernel")
    s_lanes: Literal[1, 2, 4, 8] = Field(8, description="bins that the S-block pools at once")
    point_fifo: PowerOfTwo = Field(
        256, ge=64, le=4096, description="points waiting for their cells"
    )
    ring_cells: PowerOfTwo = Field(2048, ge=256, le=32768, description="cell sums kept for pooling")
    pooling_entries: int = Field(1024, ge=64, le=8192, description="non-zero pooling weights")
    deep_pipelines: bool = Field(
        False, description="more registers in the front end, for FPGAs and fast clocks"
    )
    fisher_lanes: Literal[1, 2, 4, 8] = Field(4, description="Fisher-vector lanes")
    svm_lanes: Literal[1, 2, 4, 8] = Field(8, description="SVM dot-product lanes")
    max_dimensions: int = Field(256, ge=16, le=512, description="longest descriptor")
    max_components: int = Field(64, ge=2, le=64, description="most mixture components")
    max_terms: PowerOfTwo = Field(
        4096, ge=256, le=16384, description="most components × dimensions"
    )
    queue_bytes: PowerOfTwo = Field(
        4096, ge=1024, le=16384, description="normalised-descriptor queue"
    )
