"""SAPPHIRE's RTL against its golden model on every test frame, with its cycles and energy.

    python bench/sapphire_core.py SHARED_DIR OUT_DIR

The detectors are those in OUT_DIR/models, which are trained if they are missing. Simulating takes
about ten minutes on one core.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lanner.api.train_sapphire import train_sapphire
from lanner.api.verify import verify
from lanner_model.cost import sapphire as cost
from lanner_model.cost.sapphire_timing import MEMORY_LATENCY
from lanner_model.data import open_data
from lanner_model.detection import field_shares
from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire.front import front_end
from lanner_model.models.file import load_model
from lanner_model.reference.sapphire.frame import back_errors
from lanner_spec.sapphire.build import SapphireBuild

DETECTORS = {"objects13": "laptop", "camvid": "car"}
BUILD = SapphireBuild.preset()
FRAME_RATE = 30
SLOW_MEMORY = 200


def measure(data: Path, label: str, path: Path) -> dict[str, str]:
    if not path.exists():
        train_sapphire(data, label, path)
    model, test = load_model(path, "sapphire"), open_data(data, "test")
    fronts = list(test.map(lambda image: front_end(model.front, image), model.size))
    began = time.process_time()
    frames = [golden.back_end(model, front) for front in fronts]
    golden_ms = (time.process_time() - began) / len(frames) * 1e3
    plain = cost.estimate(model, BUILD, frames)
    field = cost.estimate(model, BUILD, frames, field_shares(test.positives(label)))
    worst, slow = (
        cost.worst_case(model, BUILD, memory_latency=cycles)
        for cycles in (MEMORY_LATENCY, SLOW_MEMORY)
    )
    errors = [back_errors(model, frame) for frame in frames]

    verify(model, data, limit=1, jobs=1)  # builds the simulator, outside the timing
    began = time.process_time()
    found = verify(model, data, jobs=1)
    speed = found.cycles_per_image * found.images / (time.process_time() - began)
    counters = {name.removeprefix("sapphire."): n for name, n in found.counters_per_image.items()}
    standing_uj = field.energy_uj - field.parts["leakage"] + field.leakage_mw * 1e3 / FRAME_RATE
    described = model.describe()
    return {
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    columns = {}
    with threadpool_limits(1):
        for name, label in DETECTORS.items():
            path = arguments.out / "models" / f"{name}-{label}.lanner"
            columns[path.stem] = measure(arguments.shared / "data" / name, label, path)
    print(f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")
    bits = sum(bank.copies * bank.depth * bank.width for bank in cost.banks(BUILD).values())
    print(
        f"\nSRAM: {bits / 8000:.1f} kB in {sum(b.copies for b in cost.banks(BUILD).values())} RAMs"
    )
    if any(column["Mismatches"] != "0" for column in columns.values()):
        raise SystemExit("the RTL differs from the golden model")


if __name__ == "__main__":
    main()
