"""The figures of an ASIC run, in all and by block."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from lanner.results.synth import AsicResult, Block
from lanner.synth.activity import Activity
from lanner.synth.asic import Mapped, Simulated
from lanner.synth.blocks import Blocks, PathNames, fold
from lanner.synth.power import dynamic_energy
from lanner.synth.tables import Floats
from lanner_model.prices.sram import BITS_PER_KIB, OFF_CHIP_PJ_PER_BYTE
from lanner_spec.streams import MEMORY_DATA_BITS

_FEATURE_UNIT = "engine.features"
_BLOCK_DEPTH = 3
_PATHS = 10


def summarise(mapped: Mapped, core: str, build: str, folder: Path) -> AsicResult:
    """All that needs no simulation. Raises CheckError if the netlist is not the RTL's equal."""
    bits_proved = mapped.prove()
    netlist, blocks, timing = mapped.netlist, Blocks(mapped.netlist), mapped.timing
    area, banks = blocks.totals(netlist.area), [macro.cell.bank for macro in netlist.macros]
    sizes = [macro.cell.bits / BITS_PER_KIB for macro in netlist.macros]
    flops = _folded(blocks.totals(netlist.each(lambda cell: cell.flip_flop is not None)))
    areas, kib = _folded(area), _folded(blocks.ram_totals(sizes))
    paths = PathNames(netlist, 1000 / mapped.clock_mhz)
    return AsicResult(
        core=core,
        build=build,
        library=netlist.library.name,
        sram=mapped.rams.source,
        target_mhz=mapped.clock_mhz,
        fmax_mhz=mapped.fmax_mhz,
        equivalent=True,
        bits_proved=bits_proved,
        logic_area_um2=sum(area.values()),
        gates=round(sum(area.values()) / netlist.library.gate_area),
        core_area_um2=_in_core(area) if core == "neue" else None,
        flip_flops=len(netlist.flip_flops),
        clock_gates=len(netlist.clock_gates),
        clock_gate_cell=mapped.cells.gate.cell,
        sram_kib=sum(sizes),
        sram_banks=len(banks),
        sram_area_um2=sum(bank.area_mm2 for bank in banks) * 1e6,
        leakage_mw=float(netlist.leakage_mw.sum()) + sum(bank.leakage_mw for bank in banks),
        blocks={
            name: Block(areas[name], round(flops[name]), kib[name])
            for name in sorted({*areas, *kib})
        },
        critical_paths=paths.worst(timing.paths, _PATHS),
        gate_enable_path=paths.describe(timing.gate_enable) if timing.gate_enable else None,
        slew_violations=timing.slew_violations,
        folder=folder,
    )


def with_energy(result: AsicResult, mapped: Mapped, run: Simulated) -> AsicResult:
    """`result`, with the power and energy of a gate-level run."""
    netlist, blocks, activity = mapped.netlist, Blocks(mapped.netlist), run.activity
    clock_mhz = min(result.target_mhz, result.fmax_mhz)
    counters = {name: count / run.images for name, count in run.counters.items()}
    cycles = counters["common.cycles"]
    # These turn a cycle's energy, or a power, into the energy of an image.
    uj_per_fj, uj_per_pj, uj_per_mw = cycles * 1e-9, cycles * 1e-6, cycles / clock_mhz * 1e-3

    dynamic, leakage = dynamic_energy(activity), netlist.leakage_mw * uj_per_mw
    accesses = _accesses_pj(activity) * uj_per_pj
    sram_leakage = np.array([macro.cell.bank.leakage_mw for macro in netlist.macros]) * uj_per_mw
    off_chip_pj = activity.memory_beats * MEMORY_DATA_BITS / 8 * OFF_CHIP_PJ_PER_BYTE
    parts = {
        "clock pins": dynamic.clock.sum() * uj_per_fj,
        "logic": dynamic.logic.sum() * uj_per_fj,
        "glitches": dynamic.glitches.sum() * uj_per_fj,
        "clock tree and wires": dynamic.layout.sum() * uj_per_fj,
        "logic leakage": leakage.sum(),
        "SRAM accesses": accesses.sum(),
        "SRAM leakage": sram_leakage.sum(),
        "off-chip memory": off_chip_pj * uj_per_pj,
    }
    energy_uj = float(sum(parts.values()))

    logic_by_path = blocks.totals(dynamic.total * uj_per_fj + leakage)
    logic, sram = _folded(logic_by_path), _folded(blocks.ram_totals(accesses + sram_leakage))
    glitches = _folded(blocks.totals(dynamic.glitches * uj_per_fj))
    clocked = _folded(blocks.totals(activity.pulses))
    idle_pj = dynamic_energy(run.idle).total.sum() * 1e-3 + _accesses_pj(run.idle).sum()
    macs = counters.get("neue.macs") if result.core == "neue" else None
    return replace(
        result,
        blocks={
            name: replace(
                block,
                power_mw=(logic[name] + sram[name]) / uj_per_mw,
                energy_uj=logic[name] + sram[name],
                flip_flops_clocked=clocked[name],
                glitch_uj=glitches[name],
                sram_uj=sram[name],
            )
            for name, block in result.blocks.items()
        },
        images=run.images,
        values_compared=run.values_compared,
        cycles_per_image=cycles,
        counters_per_image=counters,
        clock_mhz=clock_mhz,
        power_mw=energy_uj / uj_per_mw,
        energy_uj=energy_uj,
        energy_parts_uj={name: float(uj) for name, uj in parts.items()},
        glitch_share=float(dynamic.glitches.sum() / (dynamic.total - dynamic.layout).sum()),
        flip_flops_clocked=float(activity.pulses.sum()),
        idle_flip_flops_clocked=round(run.idle.pulses.sum()),
        idle_power_mw=result.leakage_mw + float(idle_pj) * uj_per_pj / uj_per_mw,
        core_pj_per_mac=_in_core(logic_by_path) * 1e6 / macs if macs else None,
    )


def _accesses_pj(activity: Activity) -> Floats:
    """By RAM, in a cycle."""
    macros, transitions = activity.netlist.macros, activity.toggles + activity.glitches
    reads = activity.reads * [macro.cell.bank.read_pj for macro in macros]
    writes = activity.writes * [macro.cell.bank.write_pj for macro in macros]
    pins = [
        sum(pj * transitions[macro.inputs[pin]].sum() for pin, pj in macro.cell.toggle_pj.items())
        for macro in macros
    ]
    return reads + writes + np.array(pins)


def _folded(totals: Mapping[str, float]) -> dict[str, float]:
    return defaultdict(float, fold(totals, _BLOCK_DEPTH))


def _in_core(totals: Mapping[str, float]) -> float:
    return sum(v for path, v in totals.items() if not f"{path}.".startswith(f"{_FEATURE_UNIT}."))
