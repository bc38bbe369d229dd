"""SAPPHIRE's cycles and estimated energy, from what the golden model did with each frame."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_model.cost.sapphire_area import logic_um2
from lanner_model.cost.sapphire_back import back_accesses, back_events
from lanner_model.cost.sapphire_back_timing import slowest_sharing
from lanner_model.cost.sapphire_front import front_accesses, front_events
from lanner_model.cost.sapphire_timing import MEMORY_LATENCY, Timeline, Times, Work
from lanner_model.golden.sapphire import Frame
from lanner_model.models.sapphire import SapphireModel
from lanner_model.prices import sram
from lanner_model.prices.logic import SAPPHIRE_IDLE_PJ, SAPPHIRE_LEAKAGE_MW_PER_UM2, SAPPHIRE_PJ
from lanner_spec.sapphire.banks import Bank, Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_formats import CORNER_MARGIN
from lanner_spec.sapphire.layout import BEAT_BYTES

# Enough frames for every queue to fill.
_SETTLING_FRAMES = 5
_PACE_STEPS = 8
"""`safe_pace` is found to an eighth of a cycle."""


@dataclass(frozen=True)
class Estimate:
    """Means per frame, for frames that come back to back."""

    frames: int
    cycles: float
    latency: float
    """Cycles from a frame's first pixel to the last word of its result."""
    energy_uj: float
    parts: dict[str, float]
    """`energy_uj` as logic, sram, off_chip and leakage."""
    events: dict[str, float]
    """All that was counted."""
    leakage_mw: float
    each_energy_uj: NDArray[np.float64]


@dataclass(frozen=True)
class WorstCase:
    """For frames with a point in every tile, the most posteriors, and the polynomial."""

    cycles: int
    """From one result to the next, for such frames back to back."""
    latency: int
    """From the first pixel to the result, for one such frame on an idle core."""


def banks(build: SapphireBuild) -> dict[str, Bank]:
    """Every memory of the core."""
    return Banks.of(build)._asdict()


def idle_power_uw(build: SapphireBuild) -> float:
    """Between frames, with the clock running. Without gates it costs what it does in a frame."""
    cycle_pj = SAPPHIRE_IDLE_PJ if build.gate_clock else SAPPHIRE_PJ["cycles"]
    return 1000 * leakage_mw(build) + cycle_pj * build.clock_mhz


def leakage_mw(build: SapphireBuild) -> float:
    memories = (sram.bank(b.depth, b.width).leakage_mw * b.copies for b in banks(build).values())
    return SAPPHIRE_LEAKAGE_MW_PER_UM2 * logic_um2(build) + sum(memories)


def estimate(
    model: SapphireModel,
    build: SapphireBuild,
    frames: Iterable[Frame],
    shares: ArrayLike | None = None,
    *,
    memory_latency: int = MEMORY_LATENCY,
) -> Estimate:
    """The cost of `frames`, which `golden.sapphire.run` gives; `shares` weights the means."""
    memories = banks(build)
    prices = {name: sram.bank(bank.depth, bank.width) for name, bank in memories.items()}
    timeline = Timeline(model, build, memory_latency=memory_latency)
    counted: dict[str, list[float]] = defaultdict(list)
    sram_pj: list[float] = []
    times: list[Times] = []
    for frame in frames:
        corners = frame.front.corners
        times.append(timeline.add(work_of(frame)))
        own = front_events(model.front, model.size, len(corners)) | back_events(model, frame)
        for name, count in (own | {"points": len(corners)}).items():
            counted[name].append(count)
        accesses = front_accesses(model.front, build, model.size, corners)
        sram_pj.append(
            sum(
                memories[name].columns
                * (reads * prices[name].read_pj + writes * prices[name].write_pj)
                for name, (reads, writes) in (accesses | back_accesses(model, build, frame)).items()
            )
        )
    if not times:
        raise ValueError("an estimate needs at least one frame")

    cycles = frame_cycles(times)
    events = {name: np.array(counts, float) for name, counts in counted.items()}
    events["cycles"] = cycles
    parts_pj = {
        "logic": np.sum([events[name] * pj for name, pj in SAPPHIRE_PJ.items()], axis=0),
        "sram": np.array(sram_pj),
        "off_chip": events["memory_beats"] * BEAT_BYTES * sram.OFF_CHIP_PJ_PER_BYTE,
        "leakage": cycles * leakage_mw(build) * 1e3 / build.clock_mhz,
    }
    each_uj = np.sum(list(parts_pj.values()), axis=0) * 1e-6

    weights = np.ones(len(times)) if shares is None else np.asarray(shares)

    def mean(values: ArrayLike) -> float:
        return float(np.average(np.asarray(values), weights=weights))

    return Estimate(
        frames=len(times),
        cycles=mean(cycles),
        latency=mean([time.result - time.first_pixel for time in times]),
        energy_uj=mean(each_uj),
        parts={name: mean(pj) * 1e-6 for name, pj in parts_pj.items()},
        events={name: mean(counts) for name, counts in events.items()},
        leakage_mw=leakage_mw(build),
        each_energy_uj=each_uj,
    )


def work_of(frame: Frame) -> Work:
    return Work(frame.front.corners[:, :2], frame.posteriors > 0, frame.polynomial_ran)


def frame_cycles(times: list[Times]) -> NDArray[np.float64]:
    """A frame is charged for the time its pixels take to go in, and all share the last's tail."""
    tail = times[-1].result - times[-1].last_pixel
    return np.diff([0, *(time.last_pixel for time in times)]) + tail / len(times)


def worst_case(
    model: SapphireModel, build: SapphireBuild, *, memory_latency: int = MEMORY_LATENCY
) -> WorstCase:
    """The most cycles that any frame can take, whatever the threshold and band registers hold."""
    cycles = latency = 0.0
    for work in _hardest_frames(model):
        timeline = Timeline(model, build, memory_latency=memory_latency)
        results = [timeline.add(work).result for _ in range(_SETTLING_FRAMES)]
        cycles, latency = max(cycles, *np.diff(results)), max(latency, results[0])
    return WorstCase(round(cycles), round(latency))


def safe_pace(
    model: SapphireModel, build: SapphireBuild, *, memory_latency: int = MEMORY_LATENCY
) -> float:
    """The fewest cycles per pixel at which no frames, even with no blanking, make TREADY fall."""
    pixels = model.size[0] * model.size[1]

    def safe(steps: int) -> bool:
        pace = steps / _PACE_STEPS
        for work in _hardest_frames(model):
            timeline = Timeline(model, build, memory_latency=memory_latency, pace=pace)
            last = [timeline.add(work) for _ in range(_SETTLING_FRAMES)][-1]
            if last.last_pixel > _SETTLING_FRAMES * pixels * pace + 1:
                return False
        return True

    # Queues can hide an overload for a few frames, so the search starts above it.
    slowest = worst_case(model, build, memory_latency=memory_latency).cycles
    high = max(_PACE_STEPS, -(-slowest * _PACE_STEPS // pixels))
    low = high - 1
    while not safe(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if safe(middle) else (middle, high)
    return high / _PACE_STEPS


def _hardest_frames(model: SapphireModel) -> list[Work]:
    """The most points there can be, as low in their tiles as can be: in the first tiles, and in
    the last, which differ if `max_points` leaves some out."""
    front = model.front
    across, down = front.tile_grid(model.size)
    rows, columns = np.divmod(np.arange(across * down), across)
    corners = (np.stack([columns, rows], axis=1) + 1) * front.tile + CORNER_MARGIN - 1
    corners = np.minimum(corners, np.array(front.scaled_size(model.size)) - CORNER_MARGIN - 1)
    points = front.most_points(model.size)
    shared = np.tile(slowest_sharing(model.mixture), (points, 1))
    polynomial = model.polynomial is not None
    return [Work(part, shared, polynomial) for part in (corners[:points], corners[-points:])]
