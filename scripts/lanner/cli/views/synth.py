"""Synthesis results for people."""

from lanner.cli.views.console import say, show_table
from lanner.results.synth import AsicResult, FpgaResult


def _clock(fmax_mhz: float, target_mhz: float) -> tuple[str, str]:
    verdict = "meets" if fmax_mhz >= target_mhz else "MISSES"
    return "Clock", f"{fmax_mhz:.1f} MHz, which {verdict} {target_mhz:g} MHz"


def show_asic(result: AsicResult) -> None:
    show_table(f"{result.core}, build {result.build}, in {result.library}", (), _overview(result))
    _show_blocks(result)
    paths = [
        (f"{p.start} → {p.end}", len(p.cells), f"{p.delay_ns:.3f}") for p in result.critical_paths
    ]
    show_table("Critical paths", ("From → to", "Cells", "ns"), paths)
    if result.images:
        _show_energy(result)
    say(f"Figures are before layout, with SRAM from {result.sram}.")
    say(f"The netlist, its scripts and the reports are in {result.folder}.")


def _overview(result: AsicResult) -> list[tuple[str, str]]:
    rows = [
        _clock(result.fmax_mhz, result.target_mhz),
        ("Logic", f"{result.logic_area_um2:,.0f} µm², {result.gates:,} gates"),
    ]
    if result.core_area_um2 is not None:
        rows += [("Core (no feature unit)", f"{result.core_area_um2:,.0f} µm²")]
    sram = f"{result.sram_kib:,.1f} KiB in {result.sram_banks} banks"
    rows += [
        ("Flip-flops", f"{result.flip_flops:,}"),
        ("Clock gates", f"{result.clock_gates:,} of {result.clock_gate_cell}"),
        ("SRAM", f"{sram}, {result.sram_area_um2:,.0f} µm²"),
        ("Leakage", f"{result.leakage_mw:.3f} mW"),
        ("Equivalence", f"proved against the RTL, for {result.bits_proved:,} bits"),
    ]
    if path := result.gate_enable_path:
        rows += [("Slowest gate enable", f"{path.delay_ns:.3f} ns, into {path.end}")]
    pins = result.slew_violations
    verdict = f"MISSED at {len(pins):,} pins, the worst {pins[0]}" if pins else "met"
    return [*rows, ("Slew limits", verdict)]


def _show_blocks(result: AsicResult) -> None:
    blocks = result.blocks.items()
    sizes = [(name, f"{b.area_um2:,.0f}", b.flip_flops, f"{b.sram_kib:.1f}") for name, b in blocks]
    show_table("Area by block", ("Block", "µm²", "Flip-flops", "SRAM KiB"), sizes)
    if result.images:
        energies = [
            [name, f"{b.flip_flops_clocked:.1f}"]
            + [f"{uj:.4f}" for uj in (b.energy_uj, b.sram_uj, b.glitch_uj)]
            for name, b in blocks
        ]
        title = "Flip-flops clocked in a cycle, and µJ per image, by block"
        show_table(title, ("Block", "Clocked", "In all", "SRAM", "Glitches"), energies)


def _show_energy(result: AsicResult) -> None:
    rows = [(name, f"{uj:.4f} µJ") for name, uj in (result.energy_parts_uj or {}).items()]
    clocked = (
        f"{result.flip_flops_clocked:,.0f} a cycle, {result.idle_flip_flops_clocked:,} if idle"
    )
    rows += [
        ("In all", f"{result.energy_uj:.4f} µJ in {result.cycles_per_image:,.0f} cycles"),
        ("Power", f"{result.power_mw:.2f} mW at {result.clock_mhz:.0f} MHz"),
        ("Idle, with the clock running", f"{result.idle_power_mw:.3f} mW"),
        ("Flip-flops clocked", clocked),
    ]
    if result.core_pj_per_mac is not None:
        rows += [("Core logic", f"{result.core_pj_per_mac:.2f} pJ per MAC executed")]
    show_table("Estimated energy per image", (), rows)
    say(
        f"The netlist equals the golden model on {result.images} images "
        f"({result.values_compared:,} values)."
    )


def show_fpga(result: FpgaResult) -> None:
    counts = {
        "LUTs": result.luts,
        "Flip-flops": result.flip_flops,
        "DSP blocks": result.dsps,
        "Block RAMs": result.brams,
        "SPRAMs": result.sprams,
    }
    rows = [(name, f"{count:,}") for name, count in counts.items() if count is not None]
    if result.fmax_mhz and result.target_mhz:
        path = "Critical path", " → ".join(result.critical_path)
        rows = [_clock(result.fmax_mhz, result.target_mhz), *rows, path]
    show_table(f"{result.core}, build {result.build}, on an {result.device}", (), rows)
    say(f"The netlist and the log are in {result.folder}.")
