"""SAPPHIRE's RTL on every test frame, and its costs."""

import functools
import time

import numpy as np

from bench.common import EXAMPLES, Bench, heading, main, row
from lanner_model.cost import sapphire as cost
from lanner_model.cost.sapphire_timing import MEMORY_LATENCY
from lanner_model.evaluate.detection import field_shares
from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire.front import front_end
from lanner_model.reference.sapphire.frame import back_errors
from lanner_spec.sapphire.build import SapphireBuild

BUILD = SapphireBuild.preset()
FRAME_RATE = 30
SLOW_MEMORY = 200


def measure(bench: Bench, task: str) -> None:
    model, test = bench.detector(task), bench.open(task)
    fronts = list(test.map(lambda image: front_end(model.front, image), model.size))
    began = time.process_time()
    frames = [golden.back_end(model, front) for front in fronts]
    golden_ms = (time.process_time() - began) / len(frames) * 1e3
    plain = cost.estimate(model, BUILD, frames)
    field = cost.estimate(model, BUILD, frames, field_shares(test.positives(model.positive)))
    worst, slow = (
        cost.worst_case(model, BUILD, memory_latency=cycles)
        for cycles in (MEMORY_LATENCY, SLOW_MEMORY)
    )
    errors = [back_errors(model, frame) for frame in frames]

    bench.verified(model, task, limit=1)  # builds the simulator, outside the timing
    began = time.process_time()
    found = bench.verified(model, task)
    speed = found.cycles_per_image * found.images / (time.process_time() - began)
    counters = {name.removeprefix("sapphire."): n for name, n in found.counters_per_image.items()}
    standing_uj = field.energy_uj - field.parts["leakage"] + field.leakage_mw * 1e3 / FRAME_RATE
    described = model.describe()
    figures = {
        "Components × dimensions": "{components} × {dimensions}".format(**described["fisher"]),
        "Support vectors": str(described["svm"]["support_vectors"]),
        "Frames": f"{found.images:,}",
        "Values compared": f"{found.values_compared:,}",
        "Mismatches": f"{found.mismatches:,}",
        "Simulated cycles per CPU second": f"{speed:,.0f}",
        "Golden model from the N-block on, CPU ms": f"{golden_ms:.1f}",
        "Cycles per frame, RTL": f"{found.cycles_per_image:,.0f}",
        "Cycles per frame, cycle model": f"{plain.cycles:,.0f}",
        "Latency, cycle model": f"{plain.latency:,.0f}",
        **{f"`{name}`": f"{n:,.{0 if n > 9 else 2}f}" for name, n in counters.items()},
        "Worst cycles per frame": f"{worst.cycles:,}",
        "Worst latency": f"{worst.latency:,}",
        f"Worst latency, memory {SLOW_MEMORY} cycles away": f"{slow.latency:,}",
        **{f"{name}, µJ": f"{uj:.1f}" for name, uj in field.parts.items()},
        "Energy, µJ": f"{field.energy_uj:.1f}",
        "Dearest frame, µJ": f"{np.max(field.each_energy_uj):.1f}",
        f"Energy at {FRAME_RATE} frames/s, µJ": f"{standing_uj:.0f}",
        **{f"Error of `{s}`": f"{max(e[s] for e in errors):.4f}" for s in errors[0]},
    }
    heading("", f"`{task}-{model.positive}`")
    for title, figure in figures.items():
        row(title, figure)
    titles = "Cycles", "At worst", "Safe pace", "µJ", "Of which off chip"
    heading("Detector", *titles, table="a VGA frame")
    counts = f"{plain.cycles:,.0f}", f"{worst.cycles:,}", f"{cost.safe_pace(model, BUILD):g}"
    energies = f"{field.energy_uj:.1f}", f"{field.parts['off_chip']:.1f}"
    row(f"`{task}`, {model.positive}", *counts, *energies)
    banks = cost.banks(BUILD).values()
    bits = sum(bank.copies * bank.depth * bank.width for bank in banks)
    print(f"\nSRAM: {bits / 8000:.1f} kB in {sum(bank.copies for bank in banks)} RAMs")


if __name__ == "__main__":
    main(**{task: functools.partial(measure, task=task) for task in EXAMPLES})
