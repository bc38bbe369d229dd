"""The cores' area, clock and energy at the gate level, and on FPGAs.

The parts `neue` and `sapphire` also fit the prices of lanner_model/prices/logic.py, and print them.
"""

import functools
import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from bench.common import EXAMPLES, Bench, heading, main, row
from bench.sapphire import every_object
from lanner.api.synth import synth_asic
from lanner.api.synth_fpga import synth_ecp5, synth_ice40
from lanner.api.train_sapphire import train_sapphire
from lanner.bundle.rams import table_rams
from lanner.bundle.synthesis_files import CLOCK
from lanner.bundle.workload import Workload, load_workload
from lanner.synth.asic import Mapped
from lanner.synth.blocks import Blocks
from lanner.synth.liberty import Library
from lanner.synth.power import LAYOUT_SHARE, dynamic_energy
from lanner.synth.summary import summarise, with_energy
from lanner_model.cost import neue, sapphire
from lanner_model.cost.runs import DetectorRun, TreeRun
from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import SapphireModel
from lanner_model.prices import sram
from lanner_model.prices.sram_files import read_sram
from lanner_model.train.sapphire.settings import FeatureSettings, SvmSettings
from lanner_spec.config import BuildChoice
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb.cache import cached
from lanner_tb.design import core_design

PAPER_MHZ = 1000.0
_LINE_BUFFER = sram.bank(512, 16)
# A model, its data, how many images, and whether the prices are fitted to it.
RUNS = {
    "neue": [
        ("cifar10-small", "cifar10", 2, True),
        ("cifar10-dense", "cifar10", 20, True),
        ("cifar10-lean", "cifar10", 2, True),
        ("vww_int8.tflite", "people", 2, True),
        ("resnet8_int8.tflite", "cifar10", 2, False),
        ("person_detect.tflite", "people", 1, False),
    ],
    "sapphire": [
        ("objects13-laptop", "objects13", 2, True),
        ("objects13-fine", "objects13", 2, True),
        ("objects13-every-object", "objects13", 2, False),
        ("camvid-car", "camvid", 1, False),
        ("camvid-rings", "camvid", 2, False),
    ],
}
IHP_RUNS = {"neue": ("cifar10-small", "cifar10"), "sapphire": ("objects13-laptop", "objects13")}
# Detectors whose blocks share the work in other ways than the default's. Accuracy is not measured.
_small = functools.partial(FeatureSettings, max_frames=300)
DETECTORS = {
    "objects13-fine": (
        _small(
            size=(160, 120),
            smoothing=1,
            smoothing_size=5,
            transform="T2b",
            passes=2,
            embedding=0,
            components=16,
        ),
        SvmSettings(coverage=0.5, kernel="polynomial", max_vectors=40),
    ),
    "camvid-rings": (
        _small(
            size=(320, 240), transform="T2a", pattern="2r8s", patch=64, root=False, components=16
        ),
        SvmSettings(coverage=0.5),
    ),
}
# The events that each block's energy follows, by the longest start of its name that is listed.
# Other blocks, and every pin on the ungated clock, follow `cycles`.
EVENTS = {
    "neue": {
        "lane_inputs paired_lane_inputs product_bits": "neurons",
        "inputs wide_lane_inputs": "weight_fifo",
        "picks": "zero_checker",
        "words": "input_fifo",
        "addresses": "windows address",
        "taps": "taps",
        "activation_accesses": "activation_memory",
        "sums": "drain activation pooling collector u_table t_buffer",
        "pixels": "frames .framer .pixels_in",
        "feature_cycles": "features",
        "feature_reads": "features.colour features.grey_plane",
        "feature_windows": "features.window features.gabor",
        "feature_additions": "features.pool",
        "feature_outputs": "features.narrow",
    },
    "sapphire": {
        "pixels": "front.scale .framer .pixels_in",
        "scaled_pixels": "front",
        "g_macs": "front.smooth",
        "t1_pixels t2_pixels": "front.u_transform",
        "pool_macs": "front.pool front.patches front.point_fifo front.describe front.summariser",
        "n_elements": "normalise queue packet.descriptors",
        "roots": "normalise.u_root",
        "e_macs": "embed",
        "deviations": "fisher",
        "posteriors": "fisher.posterior",
        "sum_terms": "fisher.sums",
        "fisher_elements": "fisher.norm packet",
        "svm_macs": "svm",
    },
}


def event_of(core: str, block: str) -> str:
    starts = {
        (name[1:] if name[0] == "." else f"engine.{name}"): event
        for event, names in EVENTS[core].items()
        for name in names.split()
    }
    return starts.get(
        max((s for s in starts if block.startswith(s)), key=len, default=""), "cycles"
    )


def measure(core: str, mapped: Mapped, work: Workload) -> dict[str, Any]:
    """What `lanner synth` reports, and the logic's dynamic energy per image by event, in pJ."""

    def run(folder: Path) -> None:
        simulated = mapped.simulate(work.model, work.image, work.images)
        result = summarise(mapped, core, "default", folder)
        netlist, dynamic = mapped.netlist, dynamic_energy(simulated.activity)
        on_root_clock = (netlist.reads == netlist.inputs[CLOCK][0]).any(axis=1)
        ungated = (1 + LAYOUT_SHARE) * dynamic.clock * on_root_clock
        scale = simulated.counters["common.cycles"] / simulated.images / 1000
        by_block = Blocks(netlist).totals((dynamic.total - ungated) * scale)
        values = asdict(with_energy(result, mapped, simulated))
        values["dynamic_pj"] = by_block | {"(clock)": ungated.sum() * scale}
        (folder / "run.json").write_text(json.dumps(values, default=str))

    key = mapped.folder, work.image.words().tobytes(), work.images.tobytes()
    return dict(json.loads((cached("bench", key, run) / "run.json").read_text()))


def fit(core: str, runs: list[tuple[dict[str, float], dict[str, float]]]) -> dict[str, float]:
    """Prices from runs' energies by block and their event counts. Each run weighs the same."""
    prices: dict[str, float] = {}
    for group in ("cycles", *EVENTS[core]):
        counts, energies = [], []
        for blocks, events in runs:
            total = sum(blocks.values())
            counts.append([events.get(name, 0) / total for name in group.split()])
            energies.append(sum(v for b, v in blocks.items() if event_of(core, b) == group) / total)
        prices |= dict(zip(group.split(), nnls(counts, energies)[0].round(3).tolist(), strict=True))
    if core == "neue":  # The cost model has no bank for the feature unit's line buffer.
        prices["feature_windows"] += _LINE_BUFFER.read_pj + _LINE_BUFFER.write_pj
    return prices


def model_file(bench: Bench, name: str, task: str) -> Path | str:
    """A shipped model's name, or the file of one that is trained or imported here."""
    if name.endswith(".tflite"):
        return bench.imported(name, task)
    if task == "cifar10":
        return name
    if name.endswith("-every-object"):
        every_object(bench, task)
    elif name in DETECTORS:
        features, svm = DETECTORS[name]
        train = functools.partial(train_sapphire, features=features, svm=svm)
        bench.made(name, lambda path: train(bench.data(task), EXAMPLES[task], path))
    else:
        bench.detector(task)
    return bench.path(name)


def estimate(work: Workload) -> neue.Cost | sapphire.Estimate:
    """What the cost model gives for the same images."""
    model, build = work.model, work.image.build
    if isinstance(model, FalconModel):
        return neue.estimate(model, NeueBuild.checked(build), TreeRun.on(model, work.images).walks)
    assert isinstance(model, SapphireModel)
    frames = DetectorRun.on(model, work.images).frames
    return sapphire.estimate(model, SapphireBuild.checked(build), frames)


def show_core(title: str, run: dict[str, Any]) -> None:
    titles = "Logic, mm²", "k gates", "Flip-flops", "SRAM, KiB", "Its mm²", "MHz", "Leakage, mW"
    heading("Core", *titles, table="area")
    own = f" ({run['core_area_um2'] / 1e6:.3g})" if run["core_area_um2"] else ""
    row(
        title,
        f"{run['logic_area_um2'] / 1e6:.3g}{own}",
        f"{run['gates'] / 1000:.0f}",
        f"{run['flip_flops']:,}",
        f"{run['sram_kib']:.0f}",
        f"{run['sram_area_um2'] / 1e6:.2f}",
        f"{run['fmax_mhz']:.0f}",
        f"{run['leakage_mw']:.2f}",
    )
    print("Critical path: {start} → {end}".format(**run["critical_paths"][0]))
    print(f"Slowest gate enable: {run['gate_enable_path']['delay_ns']:.2f} ns")
    print(f"Pins over the slew limit: {len(run['slew_violations'])}")
    print(f"{run['clock_gates']} clock gates, {run['sram_banks']} banks")
    if run["images"]:
        print(f"Idle: {run['idle_power_mw']:.2f} mW, {run['idle_flip_flops_clocked']} clocked")


def show_runs(runs: list[tuple[str, bool, dict[str, Any], float]]) -> None:
    """Each is a model's name, whether prices are fitted to it, its run, and its estimate in µJ."""
    titles = "Images", "Flip-flops clocked", "mW", "Prices fitted to it", "The cost model's error"
    heading("Model", *titles, table="energy")
    for name, fitted, run, estimate_uj in runs:
        row(
            f"`{name}`",
            run["images"],
            f"{run['flip_flops_clocked']:.0f}",
            f"{run['power_mw']:.1f}",
            "yes" if fitted else "no",
            f"{estimate_uj / run['energy_uj'] - 1:+.1%}",
        )
    heading("Model", "Cycles", "µJ", "Core pJ/MAC")
    for name, _, run, _ in runs:
        per_mac = f"{run['core_pj_per_mac']:.2f}" if run["core_pj_per_mac"] else ""
        row(f"`{name}`", f"{run['cycles_per_image']:,.0f}", f"{run['energy_uj']:.3f}", per_mac)
    heading("µJ per image", *runs[0][2]["energy_parts_uj"])
    for name, _, run, _ in runs:
        row(f"`{name}`", *(f"{uj:.3f}" for uj in run["energy_parts_uj"].values()))


def show_blocks(run: dict[str, Any]) -> None:
    figures = ("area_um2", "flip_flops_clocked", "energy_uj")
    blocks: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(figures)))
    for name, block in run["blocks"].items():
        short = (
            f"`{name.split('.')[1]}`" if name.startswith("engine.") else "Shell, and shared logic"
        )
        blocks[short] += [block[key] for key in figures]
    heading("Block", "µm²", "Flip-flops clocked", "µJ")
    for name, (area, clocked, uj) in blocks.items():
        row(name, f"{area:,.0f}", f"{clocked:.0f}", f"{uj:.3f}")


def asic(bench: Bench, core: str) -> None:
    build = BuildChoice().resolve(core)
    library = Library(bench.liberty)
    mapped = Mapped(core_design(build), library, build.clock_mhz)
    rows = []
    for name, task, count, fitted in RUNS[core]:
        model, folder = model_file(bench, name, task), bench.data(task)
        work = load_workload(core, model, folder, BuildChoice("default"), count, None)
        assert work
        rows.append((name, fitted, measure(core, mapped, work), estimate(work)))

    show_core(f"`{core}`", rows[0][2])
    show_runs([(name, fitted, run, cost.energy_uj) for name, fitted, run, cost in rows])
    show_blocks(rows[0][2])
    print("fitted pJ:", fit(core, [(r["dynamic_pj"], e.events) for _, used, r, e in rows if used]))
    print(f"logic leakage: {mapped.netlist.leakage_mw.sum():.2f} mW")


def small_sapphire(bench: Bench) -> None:
    """The build that is cut to the default detector."""
    (name, task, count, _), choice = RUNS["sapphire"][0], BuildChoice("small")
    build = choice.resolve("sapphire")
    mapped = Mapped(core_design(build), Library(bench.liberty), build.clock_mhz)
    work = load_workload(
        "sapphire", model_file(bench, name, task), bench.data(task), choice, count, None
    )
    assert work
    run = measure("sapphire", mapped, work)
    show_core("`sapphire`, `small`", run)
    show_runs([(f"{name}`, in `small", False, run, estimate(work).energy_uj)])
    show_blocks(run)


def fast_sram(bench: Bench) -> None:
    """NeuE's limit at the paper's clock, on SRAM whose periphery is fast and leaky."""
    design = core_design(BuildChoice().resolve("neue"))
    rams = table_rams(design, read_sram([bench.shared / "tech/sram45.csv"]))
    mapped = Mapped(design, Library(bench.liberty), PAPER_MHZ, rams=rams)
    found = summarise(mapped, "neue", "default", bench.out)
    show_core("`neue`, on fast SRAM", asdict(found))


def ihp(bench: Bench, core: str) -> None:
    """In a process that can be made, with its own macros, on two images."""
    (name, task), kit = IHP_RUNS[core], bench.shared / "tech/ihp-sg13g2"
    found = synth_asic(
        core,
        bench.out / f"synthesis/ihp-{core}",
        kit / "sg13g2_stdcell_typ_1p20V_25C.lib.gz",
        sram=kit,
        clock_gate="sg13g2_slgcp_1",
        model=model_file(bench, name, task),
        data=bench.data(task),
        limit=2,
        build=BuildChoice("default"),
    )
    show_core(f"`{core}`, in IHP SG13G2", asdict(found))
    assert found.energy_parts_uj
    heading("Model", "MHz", "mW", "µJ", table="energy in IHP")
    row(f"`{name}`", f"{found.clock_mhz:g}", f"{found.power_mw:.1f}", f"{found.energy_uj:.1f}")
    print({part: round(uj, 2) for part, uj in found.energy_parts_uj.items()})


def ecp5(bench: Bench, core: str) -> None:
    found = synth_ecp5(core, bench.out / f"synthesis/ecp5-{core}")
    heading("Core", "MHz", "LUTs", "Flip-flops", "DSP blocks", "Block RAMs")
    counts = found.luts, found.flip_flops, found.dsps, found.brams
    row(f"`{core}`", f"{found.fmax_mhz:.1f}", *(f"{count:,}" for count in counts))


def ice40(bench: Bench) -> None:
    found = synth_ice40("neue", bench.out / "synthesis/ice40")
    run = bench.verified("cifar10-small", "cifar10", limit=20, build=BuildChoice("tiny"))
    assert found.fmax_mhz and found.target_mhz
    rate = 1e6 * min(found.target_mhz, found.fmax_mhz) / run.cycles_per_image
    heading("MHz", "Logic cells", "DSP blocks", "Block RAMs", "SPRAMs", "Cycles", "Frames/s")
    counts = found.luts, found.dsps, found.brams, found.sprams, round(run.cycles_per_image)
    row(f"{found.fmax_mhz:.1f}", *(f"{count:,}" for count in counts), f"{rate:.1f}")


if __name__ == "__main__":
    main(
        **{core: functools.partial(asic, core=core) for core in RUNS},
        fast=fast_sram,
        small=small_sapphire,
        **{f"ihp-{core}": functools.partial(ihp, core=core) for core in IHP_RUNS},
        **{f"ecp5-{core}": functools.partial(ecp5, core=core) for core in RUNS},
        ice40=ice40,
    )
