"""The front end's RAM banks, which the hardware builds and the cost model prices."""

from dataclasses import dataclass

from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import ENTRY
from lanner_spec.sapphire.layout import ram_depth
from lanner_spec.streams import SIZE_BITS


@dataclass(frozen=True)
class Bank:
    """`copies` single-port RAMs, each with `words` words in use."""

    words: int
    width: int
    copies: int = 1

    @property
    def depth(self) -> int:
        """The words that are built."""
        return ram_depth(self.words, self.width)


def front_banks(build: SapphireBuild) -> dict[str, Bank]:
    """Every bank, by what it holds. Pairs hold even and odd columns."""
    line = build.max_line
    corner = 2 * SIZE_BITS + f.RESPONSE.bits
    grey_lines = max(f.HARRIS_WINDOW, build.g_columns) - 1
    return {
        "scale_sums": Bank(line, f.SCALE_SUM.bits),
        "grey_lines": Bank(line // 2, grey_lines * f.PIXEL.bits, 2),
        "maxima": Bank(line // 2, f.RESPONSE.bits + 1, 2),
        "tiles": Bank(line // f.MIN_TILE, corner),
        "points": Bank(build.point_fifo, corner + 2),
        "smooth_lines": Bank(line // 2, 2 * f.SMOOTH.bits, 2),
        "cell_sums": Bank(line // f.MIN_CELL, f.BINS * f.CELL_SUM.bits),
        "ring": Bank(build.ring_cells, f.BINS * f.CELL.bits),
        "pooling": Bank(build.pooling_entries, sum(ENTRY.values())),
    }
