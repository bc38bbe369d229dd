"""The skid buffer."""

from lanner_hw.lib.skid import Skid
from lanner_tb import bench
from tests.hw.lib import in_order


def test_skid():
    bench.run_bench(Skid(9), in_order.__name__)
