"""The figures of docs/results/system.md: python bench/system.py SHARED_DIR OUT_DIR."""

import sys
from pathlib import Path

import numpy as np

from lanner.api.evaluate_system import evaluate_system
from lanner.api.merge import merge
from lanner.api.train_falcon import train_falcon
from lanner.api.train_sapphire import train_sapphire
from lanner.api.verify import verify
from lanner_model.data import open_data
from lanner_model.golden import falcon
from lanner_model.golden.system import downscale
from lanner_model.models.file import load_model

THUMBNAIL = 75, 50
TASKS = {"camvid": "car", "objects13": "laptop"}
STALL_SEED = 1


def system_model(data: Path, models: Path) -> Path:
    """The default detector for the task's object, and the default tree for the task's classes."""
    positive = TASKS[data.name]
    detector, tree, system = (
        models / f"{data.name}-{name}.lanner" for name in (positive, "thumbnails", "system")
    )
    if not detector.exists():
        train_sapphire(data, positive, detector)
    if not tree.exists():
        source = data
        if data.name == "camvid":  # A frame may show several objects, so the tree gets two classes.
            frames, source = open_data(data, "train"), models / "camvid-thumbnails.npz"
            labels = np.where(frames.positives(positive), positive, "other")
            np.savez(source, images=frames.load(THUMBNAIL), labels=labels)
        train_falcon(source, tree, size=THUMBNAIL)
    merge([detector, tree], system)
    return system


def cameras(model: Path, data: Path) -> None:
    result = evaluate_system(model, data)
    print(f"\n{data.name}, {result.positive}: {result.images} frames, {result.positives} positive")
    print("| Camera | Coverage | Frames sent | Cores, µJ | Everything, mJ | Gain |")
    print("|---|---|---|---|---|---|")
    for name, camera in result.cameras.items():
        print(
            f"| `{name}` | {camera.coverage:.1%} | {camera.frames_transmitted:.1%} "
            f"| {camera.energy_uj:.1f} | {camera.system_energy_mj:.1f} "
            f"| {camera.system_energy_gain:.1f}× |"
        )
    print({name: round(energy, 2) for name, energy in result.energy_parts_uj.items()})
    print(f"{result.cycles_per_image:,.0f} cycles, NeuE awake for {result.neue_awake_share:.1%}")
    print(f"accuracy {result.accuracy} on {result.named} kept frames")


def downscaler_loss(model: Path, data: Path) -> None:
    system, frames = load_model(model, "system"), open_data(data, "test")
    truth = frames.labels_for(system.classes)
    shrunk = [downscale(batch, THUMBNAIL) for batch in frames.batches(system.size)]
    for name, images in (("training", frames.load(THUMBNAIL)), ("hardware", np.vstack(shrunk))):
        accuracy = (falcon.predict(system.falcon, images)[0] == truth).mean()
        print(f"The tree on every frame, shrunk as in {name}: {accuracy:.1%}")


def rtl(model: Path, data: Path) -> bool:
    found = verify(model, data, backend="native", stress=STALL_SEED, jobs=1)
    kept = found.counters_per_image["system.kept_frames"] * found.images
    print(
        f"\n{found.images} frames ({kept:.0f} kept), {found.values_compared:,} values, "
        f"{found.mismatches} mismatches, {found.cycles_per_image:,.0f} cycles a frame"
    )
    return found.mismatches == 0


def main(shared: Path, out: Path) -> int:
    (out / "models").mkdir(parents=True, exist_ok=True)
    camvid, objects = (shared / "data" / name for name in TASKS)
    models = {data: system_model(data, out / "models") for data in (camvid, objects)}
    for data, model in models.items():
        cameras(model, data)
    downscaler_loss(models[objects], objects)
    return 0 if rtl(models[camvid], camvid) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
