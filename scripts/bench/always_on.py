"""Average power behind a camera: the estimate, and gate-level runs through whole frame periods."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

import lanner
from bench.common import Bench, heading, main, row
from bench.gate_camera import GateFrame, run_frame
from bench.system import system_model
from lanner.results.power import Power
from lanner.synth.asic import Mapped
from lanner.synth.blocks import Blocks
from lanner.synth.liberty import Library
from lanner.synth.tiles import rams_of
from lanner_model import kinds
from lanner_model.cost.always_on import input_events
from lanner_model.cost.device import Device
from lanner_model.data import Pixels
from lanner_model.golden.camera import frames_for
from lanner_model.models.model import Model
from lanner_model.prices.sram_files import read_sram
from lanner_spec.camera import Camera
from lanner_spec.config import BuildChoice
from lanner_spec.image import MemoryImage
from lanner_tb.design import core_design

TREE = "cifar10-lean"
QVGA, VGA = Camera((320, 240)), Camera((640, 480))
TREE_TITLE, SYSTEM_TITLE = f"`{TREE}`, QVGA", "A `system` that finds laptops, VGA"
RATES = (1, 5, 30)
IHP_MHZ = 80
FITTED = (
    Camera((64, 48), pixel_mhz=6),
    Camera((64, 48), pixel_mhz=12),
    Camera((128, 96), "grey"),
    Camera((128, 96), "rgb"),
    Camera((128, 96), crop=(0, 0, 32, 32)),
    Camera((128, 96), "yuyv"),
)
"""Small frames that tell the prices apart. The checks use none of them."""


@dataclass(frozen=True)
class Watching:
    """A model on its `always_on` build, mapped."""

    model: Model
    image: MemoryImage
    mapped: Mapped

    @classmethod
    def of(cls, bench: Bench, source: object) -> "Watching":
        model = lanner.load_model(str(source))
        _, image = kinds.fit_build(model, BuildChoice(), VGA)
        mapped = Mapped(core_design(image.build), Library(bench.liberty), image.build.clock_mhz)
        return cls(model, image, mapped)

    def frame(self, bench: Bench, camera: Camera) -> tuple[GateFrame, Pixels]:
        """A photograph at the gate level, and what the engine gets of it."""
        raw = _encoded(bench.open("objects13").load(camera.size, [0]), camera)
        seen = frames_for(camera, raw, self.model.size)
        (wanted,) = kinds.kind_of(self.model).expected(self.model, seen)
        return run_frame(self.mapped, self.image, camera, raw[0], wanted.packet), seen


def _encoded(rgb: Pixels, camera: Camera) -> Pixels:
    """RGB565 as it is. For the other formats, any bytes of a photograph toggle much alike."""
    if camera.format != "rgb565":
        return rgb[..., : camera.encoding.bytes]
    word = (rgb >> (3, 2, 3)) @ (1 << 11, 1 << 5, 1)
    return np.stack([word >> 8, word], -1).astype(np.uint8)


def fit(bench: Bench) -> None:
    """Print the tables of prices/shell.py."""
    watching = Watching.of(bench, TREE)
    frames = [watching.frame(bench, camera)[0] for camera in FITTED]
    events = [
        input_events(watching.model.size, camera, False, frame.on_cycles["input"])
        for camera, frame in zip(FITTED, frames, strict=True)
    ]
    counts = np.array([list(each.values()) for each in events])
    energies = np.array([frame.logic_uj["input"] + frame.logic_uj["always_on"] for frame in frames])
    prices, _ = nnls(counts / energies[:, None] * 1e-6, np.ones(len(frames)))
    print({name: round(float(pj), 3) for name, pj in zip(events[0], prices, strict=True)})
    print("Errors:", np.round(counts @ prices * 1e-6 / energies - 1, 3))
    _fit_area(watching, frames[0])


def _fit_area(watching: Watching, frame: GateFrame) -> None:
    netlist, build = watching.mapped.netlist, watching.image.build
    areas = Blocks(netlist).by_instance(netlist.area)

    def under(block: str) -> float:
        return sum(um2 for path, um2 in areas.items() if f"{path}.".startswith(f"{block}."))

    parts = {"dvp": under("shell.camera.dvp"), "change_gate": under("shell.camera.gate")}
    parts["camera"] = under("shell.camera") - sum(parts.values())
    total, plain = sum(areas.values()), kinds.kind_on(build.core).logic_um2(build)
    parts["power_domains"] = total - plain - under("shell.camera")
    density = sum(frame.leakage_uw.values()) / total
    print("SHELL_UM2:", {name: round(um2) for name, um2 in parts.items()})
    print("BUSES_UM2:", round(frame.leakage_uw["input"] / density - under("shell.camera")))
    print("ALWAYS_ON_UM2:", round(frame.leakage_uw["always_on"] / density))
    print("LEAKAGE_UW_PER_UM2:", round(density, 4))


def _by_rate(power_at: Callable[[int], float]) -> str:
    return " / ".join(f"{power_at(fps):,.1f}" for fps in RATES)


def _gate_row(title: str, mapped: Mapped, frame: GateFrame, estimated: str) -> None:
    rates = " / ".join(map(str, RATES))
    heading("Model and camera", f"Gate level, µW at {rates} frames/s", "Estimate", "Fastest MHz")
    true = _by_rate(lambda fps: frame.average_uw(fps, Device.off_leakage))
    row(title, true, estimated, f"{mapped.fmax_mhz:.0f}")
    print(frame)


def _check(bench: Bench, title: str, source: object, camera: Camera) -> None:
    watching = Watching.of(bench, source)
    frame, seen = watching.frame(bench, camera)
    build, device = watching.image.build, Device(camera=camera)
    spent = kinds.kind_of(watching.model).run(watching.model, seen).cost(build)
    load = kinds.core_load(build, watching.model.size, spent, device)
    _gate_row(title, watching.mapped, frame, _by_rate(load.average_power_uw))
    print(load)


def neue_gates(bench: Bench) -> None:
    _check(bench, TREE_TITLE, TREE, QVGA)


def system_gates(bench: Bench) -> None:
    _check(bench, SYSTEM_TITLE, system_model(bench, "objects13"), VGA)


def ihp_gates(bench: Bench) -> None:
    """The same in a process that can be made, with its own macros."""
    kit, model = bench.shared / "tech/ihp-sg13g2", lanner.load_model(TREE)
    _, image = kinds.fit_build(model, BuildChoice(), QVGA)
    design, library = core_design(image.build), Library(kit / "sg13g2_stdcell_typ_1p20V_25C.lib.gz")
    rams = rams_of(design, read_sram([kit]))
    mapped = Mapped(design, library, IHP_MHZ, clock_gate="sg13g2_slgcp_1", rams=rams)
    frame, _ = Watching(model, image, mapped).frame(bench, QVGA)
    _gate_row(f"{TREE_TITLE}, in IHP SG13G2 at {IHP_MHZ} MHz", mapped, frame, "")


def estimates(bench: Bench) -> None:
    """What `lanner evaluate --camera` gives over the test set."""

    def power(model: Path | str, task: str, camera: Camera) -> Power:
        device = Device(fps=RATES[-1], camera=camera)
        found = lanner.evaluate(model, bench.data(task), device=device).power
        assert found
        return found

    tree = power(TREE, "cifar10", QVGA)
    system = power(system_model(bench, "objects13"), "objects13", VGA)
    heading("Model and camera", *(f"µW at {fps} fps" for fps in RATES))
    for title, found in ((TREE_TITLE, tree), (SYSTEM_TITLE, system)):
        row(title, *(f"{dict(found.curve)[fps]:,.1f}" for fps in RATES))
    heading(f"{TREE_TITLE}, {RATES[-1]} frames/s", "µW", table="by part")
    for name, uw in tree.parts_uw.items():
        row(name, f"{uw:,.1f}")


if __name__ == "__main__":
    main(estimates, neue_gates, system_gates, ihp_gates, fit)
