"""The estimated energy of a frame in the system, and in NeuE alone behind the downscaler."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model.cost import neue, sapphire
from lanner_model.cost.sapphire import Estimate, estimate, frame_cycles, work_of
from lanner_model.cost.sapphire_timing import Timeline
from lanner_model.golden import falcon
from lanner_model.golden.sapphire import Frame
from lanner_model.models.system import SystemModel
from lanner_model.prices import sram
from lanner_model.prices.logic import SAPPHIRE_PJ
from lanner_spec.camera import BOX_SUM_BITS
from lanner_spec.streams import PIXEL_BITS
from lanner_spec.system import SIDE_BITS, SystemBuild

LOGIC_PJ = {
    "cycle": 0.8,  # the idle clock of the downscaler, the queue and the sequencer
    "pixel": 1.6,
    "run": 3.0,  # one line of one box
    "thumbnail_pixel": 25.0,  # three divisions, the queue and the checksum
}
LOGIC_LEAKAGE_MW = 0.12
_DIVISION_CYCLES = 12


@dataclass(frozen=True)
class Filtering:
    """SAPPHIRE's means per frame, in the system."""

    cycles: float
    energy_uj: float
    leakage_uj: float
    alone: Estimate
    """As a core of its own, which never waits for a thumbnail."""


@dataclass(frozen=True)
class Labelling:
    """What the downscaler and NeuE add to a frame, on average."""

    cycles: float
    """The frame's time."""
    awake_cycles: float
    parts: dict[str, float]
    """In µJ. NeuE's clock is gated but its supply is not, so it leaks for the whole frame."""
    leakage_uj: float
    """The part of them all that grows with the frame's time."""


def banks(build: SystemBuild) -> list[tuple[int, int]]:
    """The depth and width of the downscaler's sums for each channel, and of the thumbnail queue."""
    return [*[(1 << SIDE_BITS, BOX_SUM_BITS)] * 3, (build.thumbnail_pixels, PIXEL_BITS)]


def idle_power_uw(build: SystemBuild) -> float:
    """Between frames."""
    cores = neue.idle_power_uw(build.neue) + sapphire.idle_power_uw(build.sapphire)
    clock_uw = 0 if build.gate_clock else LOGIC_PJ["cycle"] * build.clock_mhz
    return cores + 1000 * _joining_leakage_mw(build) + clock_uw


def leakage_mw(build: SystemBuild) -> float:
    cores = neue.leakage_mw(build.neue) + sapphire.leakage_mw(build.sapphire)
    return cores + _joining_leakage_mw(build)


def _joining_leakage_mw(build: SystemBuild) -> float:
    """Of the downscaler, the queue and the sequencer."""
    return LOGIC_LEAKAGE_MW + sum(sram.bank(*shape).leakage_mw for shape in banks(build))


def filtering(
    model: SystemModel,
    build: SystemBuild,
    frames: Iterable[Frame],
    shares: NDArray[np.float64] | None,
) -> Filtering:
    """SAPPHIRE's part. Its pixels also wait for the downscaler, and for room in the queue."""
    columns, rows = model.falcon.size
    whole, rest = divmod(build.thumbnail_pixels, columns * rows)
    # The queue fills in the last line of a row of boxes, and only a verdict empties it.
    window = whole + (rest // columns + 1) / rows
    pace = _shrinking_cycles(model) / math.prod(model.size)
    timeline, times = Timeline(model.sapphire, build.sapphire, pace=pace, window=window), []

    def timed() -> Iterator[Frame]:
        for frame in frames:
            times.append(timeline.add(work_of(frame)))
            yield frame

    alone = estimate(model.sapphire, build.sapphire, timed(), shares)
    cycles = float(np.average(frame_cycles(times), weights=shares))
    leakage_uj = alone.leakage_mw * cycles / build.clock_mhz / 1000
    idle_uj = (cycles - alone.cycles) * SAPPHIRE_PJ["cycles"] * 1e-6
    energy_uj = alone.energy_uj - alone.parts["leakage"] + leakage_uj + idle_uj
    return Filtering(cycles, energy_uj, leakage_uj, alone)


def _shrinking_cycles(model: SystemModel) -> int:
    """For a frame. The last line of a narrow box waits for the division."""
    (width, height), (columns, rows) = model.size, model.falcon.size
    return width * (height - rows) + rows * max(width, columns * _DIVISION_CYCLES)


def labelling(
    model: SystemModel,
    build: SystemBuild,
    thumbnails: NDArray[np.uint8],
    shares: NDArray[np.float64],
    detector: Filtering | None,
) -> Labelling:
    """`shares` weighs each thumbnail, with zero for those that NeuE never sees.

    Without a `detector`, NeuE stands alone. All run on SAPPHIRE's clock.
    """
    awake = working = 0.0
    for share in np.unique(shares[shares > 0]):
        alike = thumbnails[shares == share]
        cost = neue.estimate(model.falcon, build.neue, falcon.run(model.falcon, alike))
        awake += share * len(alike) * cost.latency
        working += share * len(alike) * (cost.energy_uj - cost.parts["leakage"])

    (width, height), (columns, rows) = model.size, model.falcon.size
    cycles = float(max(detector.cycles if detector else _shrinking_cycles(model), awake))
    *boxes, queue = (sram.bank(*shape) for shape in banks(build))
    run_pj = LOGIC_PJ["run"] + sum(bank.read_pj + bank.write_pj for bank in boxes)
    shrinking_pj = (
        cycles * LOGIC_PJ["cycle"]
        + width * height * LOGIC_PJ["pixel"]
        + columns * height * run_pj
        + columns * rows * (LOGIC_PJ["thumbnail_pixel"] + queue.read_pj + queue.write_pj)
    )
    milliseconds = cycles / build.clock_mhz / 1000
    working += (cycles - awake) * neue.ungated_pj(build.neue) * 1e-6
    own_leakage_mw = _joining_leakage_mw(build)
    parts = {
        "downscaler": shrinking_pj * 1e-6 + own_leakage_mw * milliseconds,
        "neue": float(working),
        "neue_leakage": neue.leakage_mw(build.neue) * milliseconds,
    }
    leakage_uj = (own_leakage_mw + neue.leakage_mw(build.neue)) * milliseconds
    return Labelling(cycles, float(awake), parts, leakage_uj)
