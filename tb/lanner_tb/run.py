"""Plays a scenario, a function of a `Host`, on either backend."""

import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lanner_spec.errors import InputError
from lanner_tb.board import on_board
from lanner_tb.design import Design
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport, build_native
from lanner_tb.verilate import FAST

T = TypeVar("T")
JOB_VARIABLE = "LANNER_JOB"


@dataclass(frozen=True)
class Setup:
    """How to simulate. A `stress` seed adds random gaps and stalls; `waves` names an FST file."""

    backend: str = "native"
    simulator: str = "verilator"
    stress: int | None = None
    waves: Path | None = None

    def __post_init__(self) -> None:
        if (self.backend, self.simulator) not in (
            ("native", "verilator"),
            ("cocotb", "verilator"),
            ("cocotb", "icarus"),
        ):
            raise InputError(f"the {self.backend} backend does not run on {self.simulator}")


def run(
    design: Design,
    core: str,
    scenario: Callable[[Host], T],
    setup: Setup,
    timeout: float | None = None,
) -> T:
    """Play `scenario` on a fresh instance of `design`, and return what it returns.

    Under cocotb it runs in the simulator's process, so it and its result must be picklable, and
    `timeout` bounds it in seconds. On either backend, every wait is bounded in cycles.
    """
    design = on_board(design, camera=setup.backend == "cocotb")
    if setup.backend == "native":
        library = build_native(design, [*FAST, "--trace-fst"] if setup.waves else FAST)
        with NativeTransport(library, setup.stress) as pins:
            if setup.waves:
                pins.record(setup.waves)
            return scenario(Host(pins, core))

    from lanner_tb.harness import harness
    from lanner_tb.simulate import simulate

    # The job never leaves this private folder; no pickle of a user's is ever read.
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job"
        job.write_bytes(pickle.dumps((scenario, core, setup.stress)))
        env = {JOB_VARIABLE: str(job)}
        simulate(
            harness(design),
            "lanner_tb.scenario",
            setup.simulator,
            env=env,
            waves=setup.waves,
            timeout=timeout,
        )
        result = pickle.loads(job.read_bytes())
    if isinstance(result, Exception):
        raise result
    return result
