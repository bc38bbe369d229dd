"""The cameras that SAPPHIRE, NeuE or both would make; and the system on the RTL and in gates."""

import functools
from pathlib import Path

import numpy as np

import lanner
from bench.common import EXAMPLES, Bench, heading, main, row
from lanner.api.evaluate_system import evaluate_system
from lanner_model.cost.system import filtering
from lanner_model.golden import sapphire
from lanner_model.models.file import load_model
from lanner_spec.system import SystemBuild
from lanner_tb.check import check

THUMBNAIL = 75, 50
STALL_SEED = 1
TIMED = 8
JOINING = "engine.downscaler", "engine.thumbnails", "engine.sequencer", "engine.sleep"


def system_model(bench: Bench, task: str) -> Path:
    """The default detector for the task's object, and the default tree for the task's classes."""
    positive = bench.detector(task).positive

    def train(path: Path) -> None:
        source = bench.data(task)
        if task == "camvid":  # A frame may show several objects, so the tree gets two classes.
            frames, source = bench.open(task, "train"), path.with_suffix(".npz")
            labels = np.where(frames.positives(positive), positive, "other")
            np.savez(source, images=frames.load(THUMBNAIL), labels=labels)
        lanner.train_falcon(source, path, size=THUMBNAIL)

    parts = [bench.path(f"{task}-{positive}"), bench.made(f"{task}-thumbnails", train)]
    lanner.merge(parts, path := bench.path(f"{task}-system"))
    return path


def cameras(bench: Bench, task: str) -> None:
    result = evaluate_system(system_model(bench, task), bench.data(task))
    print(f"{task}, {result.positive}: {result.images} frames, {result.positives} positive")
    heading("Camera", "Coverage", "Frames sent", "Cores, µJ", "Everything, mJ", "Gain")
    for name, camera in result.cameras.items():
        shares = f"{camera.coverage:.1%}", f"{camera.frames_transmitted:.1%}"
        energies = f"{camera.energy_uj:.1f}", f"{camera.system_energy_mj:.1f}"
        row(f"`{name}`", *shares, *energies, f"{camera.system_energy_gain:.1f}×")
    print({name: round(float(uj), 2) for name, uj in result.energy_parts_uj.items()})
    print(f"{result.cycles_per_image:,.0f} cycles, NeuE awake for {result.neue_awake_share:.1%}")
    print(f"accuracy {result.accuracy} on {result.named} kept frames")


def rtl(bench: Bench) -> None:
    found = bench.verified(system_model(bench, "camvid"), "camvid", stress=STALL_SEED)
    kept = found.counters_per_image["system.kept_frames"] * found.images
    print(
        f"{found.images} frames ({kept:.0f} kept): no mismatch in {found.values_compared:,} values"
    )


def cycles(bench: Bench) -> None:
    model, test = load_model(system_model(bench, "camvid"), "system"), bench.open("camvid")
    frames = test.load(model.size, test.spread(TIMED))
    heading("`thumbnail_pixels`", "RTL", "Cycle model")
    for pixels in (4096, 8192):
        build = SystemBuild.preset(thumbnail_pixels=pixels)
        cost = filtering(model, build, sapphire.run(model.sapphire, frames), None)
        row(pixels, f"{check(model, build, frames).cycles / TIMED:,.0f}", f"{cost.cycles:,.0f}")


def gates(bench: Bench) -> None:
    path, folder = system_model(bench, "camvid"), bench.out / "synthesis/system"
    found = lanner.synth_asic(
        "system", folder, bench.liberty, model=path, data=bench.data("camvid")
    )
    figures = "fmax_mhz logic_area_um2 sram_kib sram_banks sram_area_um2 cycles_per_image energy_uj"
    print({name: getattr(found, name) for name in figures.split()}, found.energy_parts_uj, sep="\n")
    joining = [block for name, block in found.blocks.items() if name.startswith(JOINING)]
    area, energy = np.sum([(block.area_um2, block.energy_uj or 0) for block in joining], axis=0)
    print(f"Downscaler, queue, sequencer and gate: {area:,.0f} µm², {energy:.1f} µJ")


if __name__ == "__main__":
    main(rtl, cycles, gates, **{task: functools.partial(cameras, task=task) for task in EXAMPLES})
