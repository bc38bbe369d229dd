"""Seeds faults in each core, and counts those that the regression catches."""

import functools
import json
import re

from bench.common import Bench, heading, main, row
from lanner.parallel import in_parallel
from lanner_model.io.files import write_file
from lanner_tb.cores.table import CORES
from lanner_tb.design import core_design
from lanner_tb.mutation.faults import EQUIVALENT, SURVIVED, judge, seed_faults
from lanner_tb.mutation.suite import require_pass

FAULTS = 200
SEED = 5
"""After writing tests for the survivors, raise it, so that the faults have chosen no test."""

SAPPHIRE_BLOCKS = (
    r"\b(normalise|embed|queue|fisher|svm|packet|t3|t4|colour_sums|colours|describe)\b"
    r"|_(normalise|rescale|embed|fisher|posterior|svm|kernel|decision|dot_product|vector_reader"
    r"|packet|tap_dots|filters|colour|divider)\w*\.v"
)
"""A fault lies in T3, T4, the colours, or from the N-block on: by its instance, or by its file."""


def measure(name: str, bench: Bench, *, blocks: str = "", title: str = "") -> None:
    """With `blocks`, only the faults that match it are judged."""
    core = CORES[name]
    mutant = seed_faults(core_design(core.small_build), FAULTS, SEED)
    faults = {n: fault for n, fault in enumerate(mutant.faults, 1) if re.search(blocks, fault)}
    require_pass(core, mutant.library)

    saved = bench.record(f"mutation-{name}-{SEED}-{len(faults)}.json")
    verdicts = json.loads(saved.read_text()) if saved.exists() else []
    left = list(faults)[len(verdicts) :]
    for verdict in in_parallel(judge, [(core, mutant, n) for n in left]):
        verdicts.append(verdict)
        write_file(saved, json.dumps(verdicts))

    equivalent, survived = verdicts.count(EQUIVALENT), verdicts.count(SURVIVED)
    caught = 1 - survived / (len(faults) - equivalent)
    heading("Core", "Faults", "Equivalent", "Survived", "Caught")
    row(f"`{name}`{title}", len(faults), equivalent, survived, f"{caught:.1%}")
    for fault, verdict in zip(faults.values(), verdicts, strict=True):
        if verdict == SURVIVED:
            print(fault)


if __name__ == "__main__":
    parts = {core: functools.partial(measure, core) for core in ("neue", "sapphire")}
    parts["sapphire-blocks"] = functools.partial(
        measure,
        "sapphire",
        blocks=SAPPHIRE_BLOCKS,
        title=": T3, T4, colours, and from the N-block on",
    )
    main(**parts)
