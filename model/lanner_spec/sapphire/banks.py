"""SAPPHIRE's memories, which the hardware builds and the cost model prices.

Each is a grid of single-port RAMs of a few regular shapes, so that a process needs few macros. The
RAMs are at most 4 KiB, since the energy of a read grows with the size of the RAM that wakes.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

from lanner_spec.bits import power_of_two
from lanner_spec.sapphire import formats as back
from lanner_spec.sapphire import front_formats as front
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import ENTRY, g_steps, tap_tables
from lanner_spec.sapphire.layout import GAUSSIAN_BITS, MACHINE_WORDS, packet_words
from lanner_spec.streams import SIZE_BITS, WORD_BITS, WORD_BYTES

SHALLOWEST, DEEPEST = 256, 1024
_HALF_WORD = WORD_BITS // 2


@dataclass(frozen=True)
class Bank:
    """`tables` memories of `words` words of `bits` bits, each made of `rows` × `columns` RAMs.

    An access wakes one row. The RAMs are 256×32, 512×32, 1024×32 or 1024×16.
    """

    words: int
    bits: int
    tables: int = 1
    deepest: int = DEEPEST

    @property
    def depth(self) -> int:
        """Of one RAM."""
        return min(max(power_of_two(self.words), SHALLOWEST), self.deepest)

    @property
    def width(self) -> int:
        """Of one RAM."""
        return _HALF_WORD if self.bits <= _HALF_WORD and self.depth == DEEPEST else WORD_BITS

    @property
    def rows(self) -> int:
        return -(-self.words // self.depth)

    @property
    def columns(self) -> int:
        return -(-self.bits // self.width)

    @property
    def copies(self) -> int:
        """The RAMs in all."""
        return self.tables * self.rows * self.columns


def _packed(size: int, entry_bits: int) -> Bank:
    """A table of `size` bytes, in which narrow entries share a load word."""
    bits = max(entry_bits, WORD_BITS)
    return Bank(size * WORD_BITS // WORD_BYTES // bits, bits)


class Banks(NamedTuple):
    """Every memory, by what it holds."""

    scale_sums: Bank
    grey_lines: Bank
    maxima: Bank
    tiles: Bank
    points: Bank
    taps: Bank
    smooth_lines: Bank
    cell_sums: Bank
    colour_sums: Bank
    ring: Bank
    """A table for the first four bins, and one for the others."""
    colour_ring: Bank
    pooling: Bank
    pooled: Bank
    embedding_input: Bank
    embedding: Bank
    queue: Bank
    descriptor: Bank
    gaussians: Bank
    distances: Bank
    likelihoods: Bank
    """With the components' offsets below them."""
    weights: Bank
    sums: Bank
    """Even and odd words."""
    fisher_vector: Bank
    linear_vectors: Bank
    coefficients: Bank
    packet: Bank

    @classmethod
    def of(cls, build: SapphireBuild) -> Self:
        line, lanes = build.max_line, build.fisher_lanes
        corner = build.x_bits + SIZE_BITS + front.RESPONSE.bits
        # Each scaled pixel visits these, so they are cut into the RAMs that are cheapest to wake.
        line_buffer = partial(Bank, deepest=DEEPEST if build.deep_pipelines else SHALLOWEST)
        window = front.FILTER_WINDOW if build.t3 or build.t4 else front.GRADIENT_WINDOW
        cells, colour_cell = line // front.MIN_CELL, sum(front.COLOUR_CELL.values())
        grey_lines = max(front.HARRIS_WINDOW, build.g_columns) - 1
        descriptor_word = lanes * back.DESCRIPTOR.bits
        words, steps = build.max_terms // lanes, 2 * build.max_terms // build.svm_lanes
        embeds = build.embedding_bytes > 0
        return cls(
            scale_sums=line_buffer(line // 2, 2 * front.SCALE_SUM.bits),
            grey_lines=line_buffer(line, grey_lines * front.PIXEL.bits),
            maxima=line_buffer(line, front.RESPONSE.bits + 1),
            tiles=Bank(line // front.MIN_TILE, corner),
            points=Bank(build.point_fifo, corner + 2),
            taps=Bank(g_steps(build.g_columns, build), WORD_BITS, tables=tap_tables(build)),
            smooth_lines=line_buffer(line, (window - 1) * front.SMOOTH.bits),
            cell_sums=line_buffer(2 * cells, 2 * front.CELL_SUM.bits, tables=2),
            colour_sums=line_buffer(cells, colour_cell, tables=build.colour),
            ring=Bank(build.ring_cells, front.BINS // 2 * front.CELL.bits, tables=2),
            colour_ring=Bank(build.ring_cells, colour_cell, tables=build.colour),
            pooling=Bank(build.pooling_entries, sum(ENTRY.values())),
            pooled=Bank(build.max_dimensions, front.POOLED.bits),
            embedding_input=Bank(build.max_dimensions, back.DESCRIPTOR.bits, tables=embeds),
            embedding=_packed(build.embedding_bytes, WORD_BITS),
            queue=Bank(build.queue_bytes // lanes, descriptor_word),
            descriptor=Bank(-(-build.max_dimensions // lanes), descriptor_word),
            gaussians=_packed(build.max_terms * GAUSSIAN_BITS // 8, lanes * GAUSSIAN_BITS),
            distances=Bank(build.max_components, back.distance_format(build.max_dimensions).bits),
            likelihoods=Bank(2 * power_of_two(build.max_components), back.OFFSET.bits),
            weights=Bank(2 * build.max_components, back.WEIGHT.bits),
            sums=Bank(words // 2, lanes * (back.MEAN_SUM.bits + back.VARIANCE_SUM.bits), tables=2),
            fisher_vector=Bank(steps, build.svm_lanes * back.FISHER.bits),
            linear_vectors=_packed(build.linear_bytes, build.svm_lanes * back.LINEAR.bits),
            coefficients=Bank(MACHINE_WORDS * back.MAX_OBJECTS, WORD_BITS),
            packet=Bank(packet_words(back.MAX_OBJECTS), WORD_BITS),
        )
