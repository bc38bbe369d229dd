"""The average power of a core behind a camera, with each domain off while it has nothing to do."""

import math
from typing import NamedTuple

from lanner_model.cost.device import CoreLoad
from lanner_model.prices import sram
from lanner_model.prices.shell import (
    ALWAYS_ON_UM2,
    BUSES_UM2,
    LEAKAGE_UW_PER_UM2,
    SHELL_PJ,
    SHELL_UM2,
)
from lanner_spec import power
from lanner_spec.build import Build
from lanner_spec.camera import (
    BOX_SUM_BITS,
    GATE_GRID,
    GATE_RAM_WORDS,
    GATE_SIDE_BITS,
    Camera,
    Encoding,
)
from lanner_spec.streams import CHANNEL_BITS, SIZE_BITS, WORD_BITS

SWITCH_SHARE = 0.05
"""What isolation and switches add to a domain's area, and so to its leakage."""
_BOX_RAMS = ("boxes_r", "boxes_g", "boxes_b")
_WAKING_CYCLES = 150
"""To restore, linger and save."""


class EngineWork(NamedTuple):
    """What the engine does for a frame that it computes, and what it leaks."""

    dynamic_uj: float
    cycles: float
    """From the first pixel to the result, with a pixel in every cycle."""
    logic_uw: float
    sram_uw: float
    inner_logic_uw: float = 0
    """The part of `logic_uw` that is in a domain of its own."""
    inner_cycles: float = 0
    """For which that domain is on."""


def added_um2(build: Build) -> float:
    """The logic of the camera input and power management."""
    return sum(um2 for part, um2 in SHELL_UM2.items() if build.parameters[part])


def _input_um2(build: Build) -> float:
    return BUSES_UM2 + added_um2(build) - build.power_domains * SHELL_UM2["power_domains"]


def ram_shapes(build: Build) -> dict[str, tuple[int, int]]:
    """The depth and width of the RAMs that the camera input and power management add."""
    shapes = {}
    if build.camera:
        shapes["bayer"] = (1 << SIZE_BITS, CHANNEL_BITS)
        shapes |= dict.fromkeys(_BOX_RAMS, (build.scaled_side, BOX_SUM_BITS))
        store = build.frame_buffer
        shapes |= {f"buffer{n}": (depth, store.width) for n, depth in enumerate(store.banks)}
    if build.change_gate:
        shapes["cells"] = (1 << GATE_SIDE_BITS, BOX_SUM_BITS)
        shapes["grids"] = (GATE_RAM_WORDS, CHANNEL_BITS)
    if build.power_domains:
        shapes |= dict.fromkeys(("shell", "worker"), (power.RETENTION_WORDS, WORD_BITS))
        shapes["replay"] = (power.REPLAY_WORDS, power.REPLAY_BITS)
    return shapes


def load_of(
    build: Build,
    size: tuple[int, int],
    camera: Camera,
    off_leakage: float,
    engine: EngineWork,
    computed_share: float | None = None,
) -> CoreLoad:
    """For a model of `size`. With a `computed_share`, the change gate is on."""
    cycle_s, readout_s = 1e-6 / build.clock_mhz, camera.readout_seconds
    pixels, share = math.prod(size), 1 if computed_share is None else computed_share
    buffered = build.buffers(size)
    # With no buffer the engine works while the frame comes in, and then finishes.
    after_s = (engine.cycles if buffered else max(engine.cycles - pixels, 0)) * cycle_s
    engine_s = share * (after_s + _WAKING_CYCLES * cycle_s + (0 if buffered else readout_s))
    input_s = readout_s + share * after_s + _WAKING_CYCLES * cycle_s
    waiting_cycles = 0 if buffered else share * max(readout_s / cycle_s - pixels, 0)

    with_switches = 1 + SWITCH_SHARE * build.power_domains
    input_uw = with_switches * LEAKAGE_UW_PER_UM2 * _input_um2(build)
    engine_uw = with_switches * (engine.logic_uw + LEAKAGE_UW_PER_UM2 * added_um2(build)) - input_uw
    inner_uw = with_switches * engine.inner_logic_uw
    off = off_leakage if build.power_domains else 1
    inner_s = share * engine.inner_cycles * cycle_s
    frame_uj = {
        "input": _input_pj(build, size, camera, computed_share, input_s / cycle_s) * 1e-6,
        "input leakage": (1 - off) * input_uw * input_s,
        "engine": share * engine.dynamic_uj + waiting_cycles * SHELL_PJ["waiting_cycles"] * 1e-6,
        "engine leakage": (1 - off) * ((engine_uw - inner_uw) * engine_s + inner_uw * inner_s),
    }
    own_sram_uw = 1000 * sum(sram.bank(*shape).leakage_mw for shape in ram_shapes(build).values())
    standing_uw = {
        "always on": LEAKAGE_UW_PER_UM2 * ALWAYS_ON_UM2,
        "SRAM": engine.sram_uw + own_sram_uw,
        "logic, off" if build.power_domains else "logic leakage": off * (input_uw + engine_uw),
    }
    # A frame's readout and the engine's work on the one before may overlap.
    busy_s = max(readout_s, engine.cycles * cycle_s) if buffered else readout_s + after_s
    return CoreLoad.of_parts(frame_uj, standing_uw, busy_s)


def input_events(
    size: tuple[int, int], camera: Camera, gated: bool, cycles: float
) -> dict[str, float]:
    """What the input side does for a frame, by the keys of SHELL_PJ."""
    pixels = math.prod(size)
    sensor, crop = math.prod(camera.size), camera.window[2:]
    scaled = tuple(crop) != tuple(size)
    return {
        "cycles": cycles,
        "bytes": sensor * camera.encoding.bytes,
        "pixels": sensor,
        "scaled_pixels": scaled * math.prod(crop) + gated * pixels / 3,  # The gate has one channel.
        "boxes": scaled * pixels + gated * math.prod(GATE_GRID) / 3,
    }


def _input_pj(
    build: Build,
    size: tuple[int, int],
    camera: Camera,
    computed_share: float | None,
    cycles: float,
) -> float:
    gated = computed_share is not None
    events = input_events(size, camera, gated, cycles)
    crop = camera.window[2:]
    # Each of these is a read and a write.
    accesses = {
        "bayer": math.prod(camera.size) * (camera.encoding is Encoding.BAYER),
        **dict.fromkeys(_BOX_RAMS, (tuple(crop) != tuple(size)) * size[0] * crop[1]),
        "buffer0": math.prod(size) * build.buffers(size),  # Its banks are all alike.
        "cells": gated * GATE_GRID[0] * size[1],
        "grids": gated * math.prod(GATE_GRID),
    }
    banks = {name: sram.bank(*shape) for name, shape in ram_shapes(build).items()}
    memory = sum(
        accesses.get(name, 0) * (bank.read_pj + bank.write_pj) for name, bank in banks.items()
    )
    return memory + sum(SHELL_PJ[name] * count for name, count in events.items())
