"""Seeds faults in each core, and counts those that the regression catches."""

import functools
import json

from bench.common import Bench, heading, main, row
from lanner.parallel import in_parallel
from lanner_model.io.files import write_file
from lanner_tb.cores.table import CORES
from lanner_tb.design import core_design
from lanner_tb.mutation.faults import EQUIVALENT, SURVIVED, judge, seed_faults
from lanner_tb.mutation.suite import require_pass

FAULTS = 200
SEED = 4
"""After writing tests for the survivors, raise it, so that the faults have chosen no test."""


def measure(name: str, bench: Bench) -> None:
    core = CORES[name]
    mutant = seed_faults(core_design(core.small_build), FAULTS, SEED)
    faults = mutant.faults
    require_pass(core, mutant.library)

    saved = bench.record(f"mutation-{name}-{SEED}.json")
    verdicts = json.loads(saved.read_text()) if saved.exists() else []
    left = range(len(verdicts) + 1, len(faults) + 1)
    for verdict in in_parallel(judge, [(core, mutant, n) for n in left]):
        verdicts.append(verdict)
        write_file(saved, json.dumps(verdicts))

    equivalent, survived = verdicts.count(EQUIVALENT), verdicts.count(SURVIVED)
    caught = 1 - survived / (len(faults) - equivalent)
    heading("Core", "Faults", "Equivalent", "Survived", "Caught")
    row(f"`{name}`", len(faults), equivalent, survived, f"{caught:.1%}")
    for fault, verdict in zip(faults, verdicts, strict=True):
        if verdict == SURVIVED:
            print(fault)


if __name__ == "__main__":
    main(**{core: functools.partial(measure, core) for core in ("neue", "sapphire")})
