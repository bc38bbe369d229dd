"""The divider, exhaustively at small widths."""

import pytest

from lanner_hw.lib.divider import Divider
from tests.hw.lib.bench import serial_results


@pytest.mark.parametrize(("denominator_bits", "quotient_bits"), [(1, 1), (2, 5), (4, 3)])
def test_divider_is_an_exact_floor(denominator_bits, quotient_bits):
    block = Divider(denominator_bits=denominator_bits, quotient_bits=quotient_bits)
    cases = [(n, d) for d in range(1, 1 << denominator_bits) for n in range(d << quotient_bits)]
    inputs = block.numerator, block.denominator
    got = serial_results(block, inputs, [(1, 0), *cases], block.quotient, quotient_bits + 1)
    assert got[1:] == [n // d for n, d in cases]
