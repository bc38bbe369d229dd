"""Seeds faults in each core, and counts those that the regression catches."""

import functools
import json
import re
from dataclasses import dataclass

import joblib

from bench.common import Bench, heading, main, row
from lanner_model.io.files import write_file
from lanner_spec.build import Build
from lanner_spec.neue.build import NeueBuild
from lanner_tb.cores.table import CORES
from lanner_tb.design import core_design
from lanner_tb.mutation.faults import EQUIVALENT, SURVIVED, judge, seed_faults
from lanner_tb.mutation.suite import TIMEOUT, Suite
from lanner_tb.threads import stoppable_pool

FAULTS = 200
SEEDS = {"neue": 7, "sapphire": 6}
"""After writing tests for a core's survivors, raise its seed, so that the faults chose no test."""

SAPPHIRE_BLOCKS = (
    r"\b(normalise|embed|queue|fisher|svm|packet|t3|t4|colour_sums|colours|describe)\b"
    r"|_(normalise|rescale|embed|fisher|posterior|svm|kernel|decision|dot_product|vector_reader"
    r"|packet|tap_dots|filters|colour|divider)\w*\.v"
)
"""A fault lies in T3, T4, the colours, or from the N-block on: by its instance, or by its file."""
SERIAL_BLOCKS = r"\b(scanner|lanes|totals|scaler|t_buffer)\b|_(scanner|lanes|totals|scaler)\.v"
SERIAL_TIMEOUT = 2_000_000
"""In cycles, since that datapath takes longer over a frame."""


@dataclass(frozen=True)
class Part:
    """`FAULTS` faults are seeded in `build`, and those that match `blocks` are judged."""

    build: Build
    title: str = ""
    blocks: str = ""
    timeout: int = TIMEOUT


PARTS = {
    "neue": Part(CORES["neue"].small_build),
    "neue-serial": Part(
        NeueBuild.preset("tiny", trace=True),
        ": the serial datapath of `tiny`",
        SERIAL_BLOCKS,
        SERIAL_TIMEOUT,
    ),
    "sapphire": Part(CORES["sapphire"].small_build),
    "sapphire-blocks": Part(
        CORES["sapphire"].small_build, ": T3, T4, colours, and from the N-block on", SAPPHIRE_BLOCKS
    ),
}


def measure(part: Part, bench: Bench) -> None:
    core, build, seed = CORES[part.build.core], part.build, SEEDS[part.build.core]
    mutant = seed_faults(core_design(build), FAULTS, seed)
    faults = {n: text for n, text in enumerate(mutant.faults, 1) if re.search(part.blocks, text)}

    # The parts on one build share their verdicts, and an interrupted run goes on from them.
    saved = bench.record(f"mutation-{core.name}-{build.build_id:08x}-{seed}.json")
    known: dict[str, str] = json.loads(saved.read_text()) if saved.exists() else {}
    if left := [n for n, text in faults.items() if text not in known]:
        suite = Suite(core, build, mutant.library, part.timeout)
        verdict_on = functools.partial(judge, suite, suite.passes(), mutant.proofs)
        with stoppable_pool(joblib.cpu_count()) as pool:
            for n, verdict in zip(left, pool.map(verdict_on, left), strict=True):
                known[faults[n]] = verdict
                write_file(saved, json.dumps(known))

    verdicts = [known[text] for text in faults.values()]
    equivalent, survived = verdicts.count(EQUIVALENT), verdicts.count(SURVIVED)
    caught = 1 - survived / (len(faults) - equivalent)
    heading("Core", "Faults", "Equivalent", "Survived", "Caught")
    row(f"`{core.name}`{part.title}", len(faults), equivalent, survived, f"{caught:.1%}")
    for text in faults.values():
        if known[text] == SURVIVED:
            print(text)


if __name__ == "__main__":
    main(**{name: functools.partial(measure, part) for name, part in PARTS.items()})
