"""Seeded faults in a core with clock gates: they bite, and none that bites is called equivalent."""

import pytest

from lanner_tb.cores.table import CORES
from lanner_tb.design import core_design
from lanner_tb.mutation.equivalence import is_equivalent
from lanner_tb.mutation.faults import EQUIVALENT, SURVIVED, judge, seed_faults
from lanner_tb.mutation.suite import Suite

FAULTS = 8


@pytest.mark.long
def test_faults_are_caught_and_the_proof_is_sound():
    core = CORES["neue"]
    design = core_design(core.small_build)
    assert f"{design.top}_clock_gate.v" in design.files
    mutant = seed_faults(design, FAULTS, seed=1)
    suite = Suite(core, core.small_build, mutant.library)
    passes = suite.passes()
    assert not suite.fails(passes[0], 0)
    assert is_equivalent(mutant.proofs, 0)
    verdicts = {n: judge(suite, passes, mutant.proofs, n) for n in range(1, FAULTS + 1)}
    caught = [fault for fault, test in verdicts.items() if test not in (EQUIVALENT, SURVIVED)]
    assert len(caught) >= FAULTS - 2
    assert [fault for fault in caught if is_equivalent(mutant.proofs, fault)] == []
