"""SAPPHIRE's build parameters: all that its Verilog depends on."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from lanner_spec.build import ALWAYS_ON, Build, PowerOfTwo
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.formats import MAX_LINEAR_WEIGHTS

LINE_STEP = 8
LEAST_TABLE = 1024
"""Bytes: the smallest RAM."""


class SapphireBuild(Build):
    """The sizes of SAPPHIRE's arrays, lanes and memories. None of them changes a result."""

    core: ClassVar[str] = "sapphire"
    clock_mhz: ClassVar[float] = 250
    frames_at_once: ClassVar[int] = 4  # Two in the front end, and the Fisher block's and the SVM's.
    named: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "always_on": ALWAYS_ON,
        "paper": {
            "max_line": 1920,
            "g_rows": 3,
            "g_columns": 8,
            "g_lanes": 8,
            "t3": True,
            "t4": True,
            "s_lanes": 1,
            "point_fifo": 512,
            "ring_cells": 8192,
            "pooling_entries": 4096,
            "fisher_lanes": 2,
            "svm_lanes": 4,
            "rbf": True,
        },
        "small": {
            "max_line": 160,
            "g_columns": 3,
            "t2": False,
            "s_lanes": 1,
            "point_fifo": 128,
            "ring_cells": 256,
            "pooling_entries": 256,
            "polynomial": False,
            "svm_lanes": 1,
            "max_dimensions": 64,
            "max_terms": 1024,
            "embedding_bytes": 1024,
            "queue_bytes": 1024,
        },
        "ecp5": {"deep_pipelines": True, "gate_clock": False},
    }

    max_line: int = Field(
        640, ge=64, le=4096, multiple_of=LINE_STEP, description="widest scaled frame"
    )
    g_rows: int = Field(3, ge=1, le=f.MAX_KERNEL, description="rows of the G-block's array")
    g_lanes: int = Field(1, ge=1, le=f.MAX_KERNEL, description="kernel columns that it has at once")
    g_columns: int = Field(5, ge=1, le=f.MAX_KERNEL, description="columns of the largest kernel")
    t1: bool = Field(True, description="the transforms T1a and T1b: gradients split by angle")
    t2: bool = Field(True, description="the transforms T2a and T2b: rectified gradients")
    t3: bool = Field(False, description="the transform T3: steerable quadrature pairs")
    t4: bool = Field(False, description="the transform T4: differences of Gaussians")
    colour: bool = Field(True, description="each patch's mean colours")
    s_lanes: Literal[1, 2, 4, 8] = Field(2, description="bins that the S-block pools at once")
    point_fifo: PowerOfTwo = Field(
        256, ge=64, le=4096, description="points waiting for their cells"
    )
    ring_cells: PowerOfTwo = Field(2048, ge=256, le=32768, description="cell sums kept for pooling")
    pooling_entries: int = Field(1024, ge=64, le=8192, description="non-zero pooling weights")
    deep_pipelines: bool = Field(False, description="more registers, for FPGAs and fast clocks")
    fisher_lanes: Literal[1, 2, 4, 8] = Field(2, description="Fisher-vector lanes")
    svm_lanes: Literal[1, 2, 4, 8] = Field(2, description="SVM dot-product lanes")
    max_dimensions: int = Field(256, ge=16, le=512, description="longest descriptor")
    max_components: int = Field(64, ge=2, le=64, description="most mixture components")
    max_terms: PowerOfTwo = Field(
        4096, ge=256, le=16384, description="most components × dimensions"
    )
    queue_bytes: PowerOfTwo = Field(
        2048, ge=1024, le=16384, description="normalised-descriptor queue"
    )
    embedding_bytes: PowerOfTwo = Field(
        2048, ge=0, le=32768, multiple_of=LEAST_TABLE, description="the E-block's table; 0 for none"
    )
    linear_bytes: PowerOfTwo = Field(
        32768,
        ge=LEAST_TABLE,
        le=MAX_LINEAR_WEIGHTS,
        description="the linear vectors of all objects",
    )
    polynomial: bool = Field(True, description="the polynomial kernel, and its read port")
    rbf: bool = Field(False, description="the RBF kernel")

    @model_validator(mode="after")
    def _check_kernels(self) -> Self:
        if self.rbf and not self.polynomial:
            raise ValueError("rbf needs polynomial=true")
        return self

    @model_validator(mode="after")
    def _check_transforms(self) -> Self:
        if not self.transforms:
            raise ValueError("one of t1, t2, t3 and t4 must be true")
        return self

    @property
    def transforms(self) -> tuple[f.Transform, ...]:
        """Those that the build can run."""
        return tuple(name for name in f.TRANSFORMS if getattr(self, f.TRANSFORM_UNIT[name]))

    @property
    def x_bits(self) -> int:
        """Of a scaled pixel's place along its line."""
        return (self.max_line - 1).bit_length()

    @property
    def g_array(self) -> tuple[int, int]:
        """The rows and lanes of the G-block's array. No more are built than a kernel can use."""
        return min(self.g_rows, self.g_columns), min(self.g_lanes, self.g_columns)
