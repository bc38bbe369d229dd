"""What memory costs at 45 nm.

The figures are for one single-port bank, from CACTI 7.0 at 300 K with low-standby-power cells and
high-performance periphery.
"""

from dataclasses import dataclass

OFF_CHIP_PJ_PER_BYTE = 100.0
WORD_WIDTHS = (16, 32, 64, 128)

# KiB: for each of WORD_WIDTHS, (read pJ, write pJ, leakage mW, area mm², cycle ns)
_BANKS = {
    1: (
        (1.40, 1.31, 0.099, 0.0037, 0.23),
        (1.59, 1.77, 0.090, 0.0039, 0.23),
        (1.47, 3.31, 0.116, 0.0036, 0.25),
        (2.74, 4.51, 0.100, 0.0048, 0.23),
    ),
    2: (
        (1.80, 1.67, 0.151, 0.0064, 0.28),
        (2.00, 2.41, 0.141, 0.0066, 0.28),
        (2.38, 3.89, 0.145, 0.0069, 0.28),
        (3.14, 6.83, 0.151, 0.0075, 0.28),
    ),
    4: (
        (3.32, 2.51, 0.563, 0.0139, 0.31),
        (3.63, 3.37, 0.537, 0.0139, 0.31),
        (4.26, 5.09, 0.521, 0.0145, 0.31),
        (5.52, 8.53, 0.531, 0.0159, 0.31),
    ),
    8: (
        (6.25, 4.08, 0.931, 0.0287, 0.41),
        (6.80, 5.18, 0.845, 0.0279, 0.41),
        (7.92, 7.40, 0.812, 0.0286, 0.41),
        (10.18, 11.83, 0.812, 0.0313, 0.41),
    ),
    16: (
        (6.76, 4.60, 1.861, 0.0598, 0.41),
        (7.55, 5.93, 1.689, 0.0593, 0.41),
        (10.51, 9.61, 1.547, 0.0508, 0.52),
        (12.76, 16.28, 1.548, 0.0534, 0.52),
    ),
    32: (
        (7.73, 5.56, 3.722, 0.1222, 0.41),
        (8.95, 7.33, 3.379, 0.1223, 0.41),
        (12.63, 11.74, 3.094, 0.1119, 0.52),
        (16.83, 20.35, 3.095, 0.1271, 0.52),
    ),
    64: (
        (13.91, 8.93, 3.578, 0.2204, 0.76),
        (15.53, 11.20, 3.926, 0.2387, 0.76),
        (19.25, 16.01, 3.647, 0.2459, 0.76),
        (28.91, 27.12, 3.362, 0.2274, 0.87),
    ),
    128: (
        (15.84, 10.86, 7.156, 0.4438, 0.76),
        (18.55, 14.15, 7.183, 0.4615, 0.76),
        (26.95, 20.75, 6.728, 0.4296, 0.87),
        (36.88, 35.10, 6.724, 0.4762, 0.87),
    ),
    256: (
        (19.69, 14.56, 13.747, 0.8745, 0.76),
        (24.06, 19.52, 13.796, 0.9076, 0.76),
        (35.21, 29.01, 13.457, 0.8721, 0.87),
        (52.24, 50.46, 13.447, 0.9751, 0.87),
    ),
}


@dataclass(frozen=True)
class Bank:
    read_pj: float
    write_pj: float
    leakage_mw: float
    area_mm2: float
    cycle_ns: float


def bank(depth: int, width: int) -> Bank:
    """A RAM of `depth` words of `width` bits, rounded up to the next size that has figures.

    A word of more than 128 bits is several banks side by side. A RAM that is deeper than the
    largest bank is several rows of those, of which one wakes at a time.
    """
    columns = -(-width // WORD_WIDTHS[-1])
    bits = next(known for known in WORD_WIDTHS if known * columns >= width)
    needed_kib = -(-depth * bits // (8 * 1024))
    kib = min((known for known in _BANKS if known >= needed_kib), default=max(_BANKS))
    count = columns * -(-needed_kib // kib)
    read_pj, write_pj, leakage_mw, area_mm2, cycle_ns = _BANKS[kib][WORD_WIDTHS.index(bits)]
    return Bank(
        columns * read_pj, columns * write_pj, count * leakage_mw, count * area_mm2, cycle_ns
    )
