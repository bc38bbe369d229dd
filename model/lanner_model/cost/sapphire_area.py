"""An estimate of SAPPHIRE's area at 45 nm, without synthesis."""

import math

from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

LOGIC_UM2 = {
    "fixed": 50698.8,
    "g_macs": 430.7,
    "s_lanes": 786.2,
    "fisher_lanes": 3122.8,
    "svm_lanes": 699.8,
    "filters": 6650.8,
    "line_bits": 152.3,
    "embedding": 1309.0,
    "polynomial": 2820.2,
}
"""The area of one of each of `logic_terms`. bench.exploring fits it to synthesised blocks."""


def logic_terms(build: SapphireBuild) -> dict[str, int]:
    """The counts that the logic grows with."""
    return {
        "fixed": 1,
        "g_macs": math.prod(build.g_array),
        "s_lanes": build.s_lanes,
        "fisher_lanes": build.fisher_lanes,
        "svm_lanes": build.svm_lanes,
        "filters": build.t3 + build.t4,
        "line_bits": build.x_bits,
        "embedding": build.embedding_bytes > 0,
        "polynomial": build.polynomial,
    }


def logic_um2(build: SapphireBuild) -> float:
    return sum(LOGIC_UM2[name] * count for name, count in logic_terms(build).items())


def ram_shapes(build: SapphireBuild) -> list[tuple[int, int]]:
    return [(bank.depth, bank.width) for bank in Banks.of(build) for _ in range(bank.copies)]
