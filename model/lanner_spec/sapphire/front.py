"""What a model tells SAPPHIRE's front end: how pixels become pooled descriptors."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.filters import FILTERS
from lanner_spec.sapphire.patterns import gaussian_kernel, pooling_table
from lanner_spec.streams import SIZE_BITS

_Tap = Annotated[int, Field(ge=0, le=f.TAP.max)]
_Weight = Annotated[int, Field(ge=0, le=f.WEIGHT.max)]
Kernel = tuple[tuple[_Tap, ...], ...]
Pooling = tuple[tuple[tuple[_Weight, ...], ...], ...]


def transform_window(transform: f.Transform) -> int:
    """The side of the square of smoothed pixels that a transform looks at."""
    return f.FILTER_WINDOW if transform in FILTERS else f.GRADIENT_WINDOW


def widest_kernel(transform: f.Transform) -> int:
    """The side of the largest smoothing kernel that can go before a transform."""
    return 2 * (f.MAX_MARGIN - transform_window(transform) // 2) + 1


class FrontConfig(BaseModel):
    """The front end's settings. Lengths are in scaled pixels; the frame size is not a setting.

    `design` makes the two tables from a few numbers. `model_dump` and `model_validate` go to and
    from JSON; a bad value raises ValueError.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: "grey" takes a pixel's first byte as it is.
    colour: Literal["rgb", "grey"] = "rgb"
    scale: Literal[1, 2, 4] = 2
    #: A corner's response must exceed this.
    threshold: int = Field(default=16, ge=0, le=f.RESPONSE.max)
    tile: int = Field(default=16, ge=f.MIN_TILE, le=f.MAX_TILE, multiple_of=2)
    #: Points after this many, in the raster order of their tiles, are dropped.
    max_points: int = Field(default=f.MAX_POINTS, ge=1, le=f.MAX_POINTS)
    #: The G-block's taps [row][column], in 256ths.
    kernel: Kernel
    transform: f.Transform = "T1b"
    cell: Literal[4, 8] = 4
    #: The S-block's weights [region][cell row][cell column], in 256ths.
    pooling: Pooling
    #: Whether each patch also gives its mean luma and two opponent colours.
    patch_colour: bool = False

    @classmethod
    def design(
        cls,
        *,
        sigma: float = 1.0,
        kernel_size: int = 5,
        pattern: str = "S1",
        patch: int = 48,
        cell: int = 4,
        grid: int = 3,
        rings: int | None = None,
        segments: int = 8,
        **fields: Any,
    ) -> Self:
        """A Gaussian kernel and one of `patterns.PATTERNS`; `fields` sets the other fields."""
        if not 1 <= kernel_size <= f.MAX_KERNEL:
            raise ValueError(f"kernel_size must be 1 to {f.MAX_KERNEL}, not {kernel_size}")
        if cell < 1 or patch % cell or not 2 <= patch // cell <= f.MAX_PATCH_CELLS:
            raise ValueError(
                f"patch must be 2 to {f.MAX_PATCH_CELLS} whole cells of {cell} pixels, not {patch}"
            )
        if max(grid * grid, (rings or 1) * segments) > f.MAX_REGIONS:
            raise ValueError(f"a pooling pattern has at most {f.MAX_REGIONS} regions")
        pooling = pooling_table(pattern, patch // cell, grid=grid, rings=rings, segments=segments)
        kernel = gaussian_kernel(sigma, kernel_size)
        tables = {"kernel": kernel.tolist(), "pooling": pooling.tolist()}
        return cls.model_validate({"cell": cell, **tables, **fields})

    @field_validator("kernel")
    @classmethod
    def _check_kernel(cls, kernel: Kernel) -> Kernel:
        if not 1 <= len(kernel) <= f.MAX_KERNEL or any(len(row) != len(kernel) for row in kernel):
            raise ValueError(f"must be square, with 1 to {f.MAX_KERNEL} taps a side")
        if not 0 < np.sum(kernel) <= f.TAP.one:
            raise ValueError(f"taps must sum to between 1 and {f.TAP.one}")
        return kernel

    @field_validator("transform")
    @classmethod
    def _check_margin(cls, transform: f.Transform, others: ValidationInfo) -> f.Transform:
        if len(others.data.get("kernel", ())) > (widest := widest_kernel(transform)):
            raise ValueError(f"needs a smoothing kernel of at most {widest} taps a side")
        return transform

    @field_validator("pooling")
    @classmethod
    def _check_pooling(cls, pooling: Pooling) -> Pooling:
        if not 1 <= len(pooling) <= f.MAX_REGIONS:
            raise ValueError(f"must have 1 to {f.MAX_REGIONS} regions")
        sides = {len(part) for region in pooling for part in (region, *region)}
        if len(sides) != 1 or not 2 <= min(sides) <= f.MAX_PATCH_CELLS:
            raise ValueError(f"regions must be equal squares of 2 to {f.MAX_PATCH_CELLS} cells")
        totals = np.sum(pooling, axis=(1, 2))
        if totals.min() < 1 or totals.max() > f.MAX_REGION_WEIGHT:
            raise ValueError(f"each region's weights must sum to 1 to {f.MAX_REGION_WEIGHT}")
        return pooling

    @property
    def bins(self) -> int:
        return 2 * f.TRANSFORM_AXES[self.transform]

    @property
    def colours(self) -> int:
        """How many colour values a patch has."""
        return f.COLOURS if self.patch_colour else 0

    @property
    def regions(self) -> int:
        return len(self.pooling)

    @property
    def dimensions(self) -> int:
        """A descriptor's length: the bins of region 0, then those of region 1, and so on."""
        return self.regions * self.bins

    @property
    def patch_cells(self) -> int:
        return len(self.pooling[0])

    @property
    def patch(self) -> int:
        return self.patch_cells * self.cell

    @property
    def entries(self) -> int:
        """The pooling weights that are not zero: the S-block's steps for each point."""
        return int(np.count_nonzero(self.weights))

    @property
    def weights(self) -> NDArray[np.int64]:
        return np.array(self.pooling, np.int64)

    @property
    def taps(self) -> NDArray[np.int64]:
        """The kernel, made odd in size by a row and a column of zeros above and to the left."""
        return np.pad(np.array(self.kernel, np.int64), (1 - len(self.kernel) % 2, 0))

    @property
    def margin(self) -> int:
        """The pixels at each edge of the scaled frame for which the T-block gives nothing."""
        return len(self.kernel) // 2 + transform_window(self.transform) // 2

    @property
    def patch_offset(self) -> int:
        """The patch of a corner at p starts at cell (p - patch_offset) // cell."""
        return self.margin + (self.patch - self.cell) // 2

    def scaled_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Width and height after scaling. The width is rounded down to an even number."""
        if max(size) >= 1 << SIZE_BITS:
            raise ValueError(f"a frame's sides are at most {(1 << SIZE_BITS) - 1} pixels")
        if min(size) < (least := f.MIN_SCALED_SIDE * self.scale):
            raise ValueError(f"at scale {self.scale} a frame's sides are at least {least} pixels")
        return size[0] // self.scale & ~1, size[1] // self.scale

    def tile_grid(self, size: tuple[int, int]) -> tuple[int, int]:
        """Tiles across and down, partial ones included."""
        width, height = (side - 2 * f.CORNER_MARGIN for side in self.scaled_size(size))
        return -(-width // self.tile), -(-height // self.tile)

    def cell_grid(self, size: tuple[int, int]) -> tuple[int, int]:
        """Cells across and down, partial ones included."""
        width, height = (side - 2 * self.margin for side in self.scaled_size(size))
        return -(-width // self.cell), -(-height // self.cell)

    def most_points(self, size: tuple[int, int]) -> int:
        across, down = self.tile_grid(size)
        return min(across * down, self.max_points)

    def describe(self) -> dict[str, int | str]:
        """The settings, with the tables summed up."""
        return self.model_dump(exclude={"kernel", "pooling"}) | {
            "kernel_size": len(self.kernel),
            "patch": self.patch,
            "regions": self.regions,
            "dimensions": self.dimensions,
            "pooling_entries": self.entries,
        }
