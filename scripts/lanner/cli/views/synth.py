"""Synthesis results for people."""

from lanner.api.synth import Ecp5Result
from lanner.cli.views.console import say, show_table
from lanner.synth.summary import AsicResult


def _clock(result: AsicResult | Ecp5Result) -> tuple[str, str]:
    verdict = "meets" if result.fmax_mhz >= result.target_mhz else "MISSES"
    return "Clock", f"{result.fmax_mhz:.1f} MHz, which {verdict} {result.target_mhz:g} MHz"


def show_asic(result: AsicResult) -> None:
    rows = [
        _clock(result),
        ("Logic", f"{result.logic_area_um2:,.0f} µm², {result.gates:,} gates"),
        ("Flip-flops", f"{result.flip_flops:,}, with {result.clock_gates:,} clock gates"),
        (
            "SRAM",
            f"{result.sram_kib:,.1f} KiB in {result.sram_banks} banks, "
            f"{result.sram_area_um2:,.0f} µm²",
        ),
        ("Leakage", f"{result.leakage_mw:.2f} mW"),
    ]
    if result.core_area_um2 is not None:
        rows.insert(2, ("Core (no feature unit)", f"{result.core_area_um2:,.0f} µm²"))
    show_table(f"{result.core}, build {result.build}, in {result.library}", (), rows)

    header = ["Block", "µm²", "Flip-flops", "SRAM KiB", *(["mW", "µJ"] if result.images else [])]
    blocks = [
        [name, f"{block.area_um2:,.0f}", block.flip_flops, f"{block.sram_kib:.1f}"]
        + ([f"{block.power_mw:.2f}", f"{block.energy_uj:.4f}"] if result.images else [])
        for name, block in result.blocks.items()
    ]
    show_table("Blocks", header, blocks)
    paths = [
        (f"{p.start} → {p.end}", len(p.cells), f"{p.delay_ns:.3f}") for p in result.critical_paths
    ]
    show_table("Critical paths", ("From → to", "Cells", "ns"), paths[:5])

    if result.energy_parts_uj:
        rows = [(name, f"{energy:.4f} µJ") for name, energy in result.energy_parts_uj.items()]
        rows += [("In all", f"{result.energy_uj:.4f} µJ in {result.cycles_per_image:,.0f} cycles")]
        rows += [("Power", f"{result.power_mw:.1f} mW at {result.clock_mhz:.0f} MHz")]
        if result.core_pj_per_mac is not None:
            rows += [("Core logic", f"{result.core_pj_per_mac:.2f} pJ per MAC executed")]
        show_table("Estimated energy per image", (), rows)
        say(
            f"The netlist equals the golden model on {result.images} images "
            f"({result.values_compared:,} values). Glitches are not counted."
        )
    say("Figures are before layout, with an ideal clock and 45 nm SRAM macros.")
    say(f"The netlist, its constraints and the reports are in {result.folder}.")


def show_ecp5(result: Ecp5Result) -> None:
    rows = [
        _clock(result),
        ("LUTs", f"{result.luts:,}"),
        ("Flip-flops", f"{result.flip_flops:,}"),
        ("DSP blocks", str(result.dsps)),
        ("Block RAMs", str(result.brams)),
        ("Critical path", " → ".join(result.critical_path)),
    ]
    show_table(f"{result.core}, build {result.build}, on an {result.device}", (), rows)
    say(f"The routed netlist and nextpnr's log are in {result.folder}.")
