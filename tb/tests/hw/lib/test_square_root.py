"""The serial and the pipelined square root, exhaustively at small widths."""

import math

import pytest

from lanner_hw.lib.square_root import SquareRoot, pipeline_square_root
from tests.hw.lib.bench import pipelined_results, serial_results


@pytest.mark.parametrize("bits", [1, 2, 5])
def test_square_root_is_an_exact_floor(bits):
    block, cases = SquareRoot(root_bits=bits), range(1 << 2 * bits)
    got = serial_results(block, [block.radicand], zip(cases), block.root, bits + 1)
    assert got == [math.isqrt(n) for n in cases]


@pytest.mark.parametrize("bits", [2, 4, 8, 10])
def test_pipelined_square_root_is_an_exact_floor(bits):
    got = pipelined_results(bits, lambda pipeline: pipeline_square_root(pipeline, "x", "y"))
    assert got == [math.isqrt(n) for n in range(1 << bits)]
