"""The figures of an ASIC run, in all and by block."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lanner.synth.asic import Mapped, Simulated
from lanner.synth.blocks import Blocks, TimingPath, block_of, fold, worst_paths
from lanner.synth.netlist import Netlist
from lanner_model.prices.sram import OFF_CHIP_PJ_PER_BYTE
from lanner_spec.streams import MEMORY_DATA_BITS

_FEATURE_UNIT = "engine.features"
_BLOCK_DEPTH = 3
_PATHS = 10


@dataclass(frozen=True)
class Block:
    """A block's logic and its RAMs. Numbered siblings are joined, as in `lane*`."""

    area_um2: float
    flip_flops: int
    sram_kib: float
    power_mw: float | None = None
    energy_uj: float | None = None


@dataclass(frozen=True)
class AsicResult:
    """Figures before layout. Those from `images` on need a model; energies are for one image."""

    core: str
    build: str
    library: str
    target_mhz: float
    fmax_mhz: float
    logic_area_um2: float
    gates: int
    """The logic area in units of the library's smallest two-input NAND gate."""
    core_area_um2: float | None
    """NeuE's logic but for its feature unit."""
    flip_flops: int
    clock_gates: int
    sram_kib: float
    sram_banks: int
    sram_area_um2: float
    leakage_mw: float
    blocks: dict[str, Block]
    critical_paths: list[TimingPath]
    folder: Path
    images: int | None = None
    values_compared: int | None = None
    cycles_per_image: float | None = None
    counters_per_image: dict[str, float] | None = None
    clock_mhz: float | None = None
    """The clock that the power is for: the target, or `fmax_mhz` if that is lower."""
    power_mw: float | None = None
    energy_uj: float | None = None
    energy_parts_uj: dict[str, float] | None = None
    core_pj_per_mac: float | None = None
    """The energy of the logic in `core_area_um2`, with its leakage, per MAC executed."""


def summarise(mapped: Mapped, core: str, build: str, fmax_mhz: float, folder: Path) -> AsicResult:
    """All that needs no simulation."""
    netlist, blocks = mapped.netlist, Blocks(mapped.netlist)
    gates, area = netlist.each("is_clock_gate"), blocks.totals(netlist.area)
    sizes = [m.parameters["DEPTH"] * m.parameters["WIDTH"] / 8192 for m in netlist.macros]
    flops = fold(blocks.totals(1.0 * (netlist.clocked & ~gates)), _BLOCK_DEPTH)
    areas, kib = fold(area, _BLOCK_DEPTH), fold(_by_holder(netlist, sizes), _BLOCK_DEPTH)
    banks = [macro.bank for macro in netlist.macros]
    return AsicResult(
        core=core,
        build=build,
        library=netlist.library.name,
        target_mhz=round(1000 / mapped.constraints.period_ns, 6),
        fmax_mhz=fmax_mhz,
        logic_area_um2=sum(area.values()),
        gates=round(sum(area.values()) / netlist.library.gate_area),
        core_area_um2=_in_core(area) if core == "neue" else None,
        flip_flops=round(sum(flops.values())),
        clock_gates=int(gates.sum()),
        sram_kib=sum(sizes),
        sram_banks=len(banks),
        sram_area_um2=sum(bank.area_mm2 for bank in banks) * 1e6,
        leakage_mw=float(netlist.each("leakage_mw").sum()) + sum(b.leakage_mw for b in banks),
        blocks={
            name: Block(areas.get(name, 0.0), round(flops.get(name, 0)), kib.get(name, 0.0))
            for name in sorted(areas | kib)
        },
        critical_paths=worst_paths(mapped.timing, _PATHS),
        folder=folder,
    )


def with_energy(result: AsicResult, mapped: Mapped, run: Simulated) -> AsicResult:
    """`result`, with the power and energy of a gate-level run."""
    netlist, activity = mapped.netlist, run.activity
    clock_mhz = min(result.target_mhz, result.fmax_mhz)
    counters = {name: count / run.images for name, count in run.counters.items()}
    cycles = counters["common.cycles"]
    uj_per_pj, uj_per_mw = cycles * 1e-6, cycles / clock_mhz * 1e-3
    dynamic, clock = (fj * 1e-3 * uj_per_pj for fj in activity.energies_fj())
    leakage = netlist.each("leakage_mw") * uj_per_mw
    figures = [(m.bank.read_pj, m.bank.write_pj, m.bank.leakage_mw) for m in netlist.macros]
    read_pj, write_pj, leakage_mw = np.reshape(figures, (-1, 3)).T
    accesses = (activity.reads * read_pj + activity.writes * write_pj) * uj_per_pj
    off_chip_pj = activity.memory_beats * MEMORY_DATA_BITS / 8 * OFF_CHIP_PJ_PER_BYTE
    parts = {
        "clock pins": float(clock.sum()),
        "logic": float((dynamic - clock).sum()),
        "logic leakage": float(leakage.sum()),
        "SRAM accesses": float(accesses.sum()),
        "SRAM leakage": float(leakage_mw.sum()) * uj_per_mw,
        "off-chip memory": off_chip_pj * uj_per_pj,
    }
    logic = Blocks(netlist).totals(dynamic + leakage)
    energy = Counter(fold(logic, _BLOCK_DEPTH))
    energy.update(fold(_by_holder(netlist, list(accesses + leakage_mw * uj_per_mw)), _BLOCK_DEPTH))
    macs = counters.get("neue.macs") if result.core == "neue" else None
    return replace(
        result,
        blocks={
            name: replace(block, power_mw=energy[name] / uj_per_mw, energy_uj=energy[name])
            for name, block in result.blocks.items()
        },
        images=run.images,
        values_compared=run.values_compared,
        cycles_per_image=cycles,
        counters_per_image=counters,
        clock_mhz=clock_mhz,
        power_mw=sum(parts.values()) / uj_per_mw,
        energy_uj=sum(parts.values()),
        energy_parts_uj=parts,
        core_pj_per_mac=_in_core(logic) * 1e6 / macs if macs else None,
    )


def _by_holder(netlist: Netlist, values: list[float]) -> dict[str, float]:
    """Sum a value of each RAM by the block that holds it."""
    sums: dict[str, float] = {}
    for macro, value in zip(netlist.macros, values, strict=True):
        sums[block_of(macro.name)] = sums.get(block_of(macro.name), 0.0) + float(value)
    return sums


def _in_core(totals: dict[str, float]) -> float:
    return sum(v for path, v in totals.items() if not f"{path}.".startswith(f"{_FEATURE_UNIT}."))
