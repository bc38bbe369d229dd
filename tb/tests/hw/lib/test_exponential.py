"""The exponential, on every input."""

from lanner_hw.lib.exponential import pipeline_exponential
from lanner_spec.sapphire import formats as f
from tests.hw.lib.bench import pipelined_results


def test_exponential_is_within_one_step_at_full_width():
    table = f.octave_table(f.SQUARE.frac, f.LIKELIHOOD.frac)
    got = pipelined_results(f.EXCESS.bits, lambda p: pipeline_exponential(p, "x", "y", table))
    assert got == [table[x % 64] >> x // 64 for x in range(1 << f.EXCESS.bits)]
    assert max(abs(y - 2 ** (f.LIKELIHOOD.frac - x / 64)) for x, y in enumerate(got)) < 1
