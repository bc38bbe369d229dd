"""How SAPPHIRE's memories are cut into RAMs."""

import pytest

from lanner_spec.sapphire.banks import Bank, Banks
from lanner_spec.sapphire.build import SapphireBuild

SHAPES = {(256, 32), (512, 32), (1024, 32), (1024, 16)}


@pytest.mark.parametrize(
    "build",
    [
        *map(SapphireBuild.preset, SapphireBuild.named),
        SapphireBuild.preset(max_line=4096, g_columns=9, fisher_lanes=8, svm_lanes=1),
        SapphireBuild.preset(max_line=64, pooling_entries=1500, max_components=3, max_terms=256),
    ],
)
def test_four_shapes_hold_every_memory_with_no_spare_ram(build):
    for bank in Banks.of(build):
        assert (bank.depth, bank.width) in SHAPES
        assert 0 <= bank.rows * bank.depth - bank.words < bank.depth
        assert 0 <= bank.columns * bank.width - bank.bits < bank.width


def test_copies_count_every_ram():
    assert Bank(2048, 96, tables=2).copies == 2 * 2 * 3
