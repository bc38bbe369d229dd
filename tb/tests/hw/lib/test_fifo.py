"""The FIFO of flip-flops."""

import pytest

from lanner_hw.lib.fifo import Fifo
from lanner_tb import bench
from tests.hw.lib import in_order


@pytest.mark.parametrize("depth", [2, 5])
def test_fifo(depth):
    bench.run_bench(Fifo(9, depth), in_order.__name__)
