"""An estimate of SAPPHIRE's area at 45 nm, without synthesis."""

from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

LOGIC_UM2 = {
    "fixed": 81158.4,
    "g_macs": 623.3,
    "s_lanes": 697.1,
    "fisher_lanes": 3006.2,
    "svm_lanes": 694.8,
}
"""The area of one of each of `logic_terms`. bench.exploring fits it to synthesised blocks."""


def logic_terms(build: SapphireBuild) -> dict[str, int]:
    """The counts that the logic grows with."""
    return {
        "fixed": 1,
        "g_macs": build.g_rows * build.g_columns,
        "s_lanes": build.s_lanes,
        "fisher_lanes": build.fisher_lanes,
        "svm_lanes": build.svm_lanes,
    }


def logic_um2(build: SapphireBuild) -> float:
    return sum(LOGIC_UM2[name] * count for name, count in logic_terms(build).items())


def ram_shapes(build: SapphireBuild) -> list[tuple[int, int]]:
    return [(bank.depth, bank.width) for bank in Banks.of(build) for _ in range(bank.copies)]
