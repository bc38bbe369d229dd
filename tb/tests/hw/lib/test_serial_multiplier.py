"""The serial multipliers, exhaustively at small widths."""

import itertools

import pytest

from lanner_hw.lib.serial_multiplier import DigitMultiplier, SerialMultiplier
from tests.hw.lib.bench import serial_results


@pytest.mark.parametrize(("a_bits", "b_bits"), [(1, 1), (3, 5), (5, 2)])
def test_serial_multiplier_is_exact(a_bits, b_bits):
    block = SerialMultiplier(a_bits=a_bits, b_bits=b_bits)
    ranges = (range(-(1 << bits - 1), 1 << bits - 1) for bits in (a_bits, b_bits))
    cases = list(itertools.product(*ranges))
    got = serial_results(block, (block.a, block.b), cases, block.product, b_bits + 1)
    assert got == [a * b for a, b in cases]


@pytest.mark.parametrize(("a_bits", "b_bits"), [(1, 3), (3, 6)])
def test_digit_multiplier_is_exact(a_bits, b_bits):
    block = DigitMultiplier(a_bits=a_bits, b_bits=b_bits)
    cases = list(itertools.product(range(1 << a_bits), range(1 << b_bits)))
    got = serial_results(block, (block.a, block.b), cases, block.product, b_bits // 3 + 1)
    assert got == [a * b for a, b in cases]
