"""What `lanner synth` reports."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class TimingPath:
    start: str
    end: str
    delay_ns: float
    """With set-up time, uncertainty and a gate's early clock: the shortest period it allows."""
    cells: list[str]


@dataclass(frozen=True)
class Block:
    """A block's logic and its RAMs. Numbered siblings are joined, as in `lane*`."""

    area_um2: float
    flip_flops: int
    sram_kib: float
    power_mw: float | None = None
    energy_uj: float | None = None
    flip_flops_clocked: float | None = None
    """In a cycle, on average."""
    glitch_uj: float | None = None
    sram_uj: float | None = None
    """Both are parts of `energy_uj`."""


@dataclass(frozen=True)
class AsicResult:
    """Figures before layout. Those from `images` on need a model; energies are for one image."""

    core: str
    build: str
    library: str
    sram: str
    target_mhz: float
    fmax_mhz: float
    equivalent: bool
    bits_proved: int
    """The registers' next values, RAM pins and outputs that were proved equal to the RTL's."""
    logic_area_um2: float
    gates: int
    """The logic area in units of the library's smallest two-input NAND gate."""
    core_area_um2: float | None
    """NeuE's logic but for its feature unit."""
    flip_flops: int
    clock_gates: int
    clock_gate_cell: str
    sram_kib: float
    sram_banks: int
    sram_area_um2: float
    leakage_mw: float
    blocks: dict[str, Block]
    critical_paths: list[TimingPath]
    gate_enable_path: TimingPath | None
    """The slowest path into a clock gate. `fmax_mhz` covers it."""
    slew_violations: list[str]
    """The pins whose transitions are slower than the library allows, the worst first."""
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
    glitch_share: float | None = None
    """The share of the logic's dynamic energy, clock pins included, that glitches take."""
    flip_flops_clocked: float | None = None
    """In a cycle, on average."""
    idle_flip_flops_clocked: int | None = None
    idle_power_mw: float | None = None
    """Between frames, with the clock running at `clock_mhz`. Stopping it leaves `leakage_mw`."""
    core_pj_per_mac: float | None = None
    """The energy of the logic in `core_area_um2`, with its leakage, per MAC executed."""


@dataclass(frozen=True)
class FpgaResult:
    """The cells that a core takes. Those from `target_mhz` on need place and route."""

    core: str
    build: str
    device: str
    luts: int
    """On an iCE40 these are logic cells, which flip-flops and carries take too."""
    flip_flops: int
    dsps: int
    brams: int
    folder: Path
    sprams: int | None = None
    target_mhz: float | None = None
    fmax_mhz: float | None = None
    critical_path: list[str] = field(default_factory=list)
