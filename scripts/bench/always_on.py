"""Average power behind a camera: the estimate, and gate-level runs through whole frame periods."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

import lanner
from bench.common import Bench, heading, main, row
from bench.gate_camera import GateFrame, run_frame
from bench.system import system_model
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


def _check(bench: Bench, source: object, camera: Camera, rates: tuple[int, ...]) -> None:
    watching = Watching.of(bench, source)
    frame, seen = watching.frame(bench, camera)
    build, device = watching.image.build, Device(camera=camera)
    spent = kinds.kind_of(watching.model).run(watching.model, seen).cost(build)
    load = kinds.core_load(build, watching.model.size, spent, device)
    heading("Frames/s", "Gate level, µW", "Estimate for that frame, µW", "Error")
    for fps in rates:
        true, estimate = frame.average_uw(fps, device.off_leakage), load.average_power_uw(fps)
        row(fps, f"{true:,.1f}", f"{estimate:,.1f}", f"{estimate / true - 1:+.1%}")
    print(frame, load, f"{watching.mapped.fmax_mhz:.0f} MHz", sep="\n")


def neue_gates(bench: Bench) -> None:
    _check(bench, TREE, QVGA, RATES)


def system_gates(bench: Bench) -> None:
    _check(bench, system_model(bench, "objects13"), VGA, (30,))


def ihp_gates(bench: Bench) -> None:
    """The same in a process that can be made, with its own macros."""
    kit, model = bench.shared / "tech/ihp-sg13g2", lanner.load_model(TREE)
    _, image = kinds.fit_build(model, BuildChoice(), QVGA)
    design, library = core_design(image.build), Library(kit / "sg13g2_stdcell_typ_1p20V_25C.lib.gz")
    rams = rams_of(design, read_sram([kit]))
    mapped = Mapped(design, library, IHP_MHZ, clock_gate="sg13g2_slgcp_1", rams=rams)
    frame, _ = Watching(model, image, mapped).frame(bench, QVGA)
    heading("Frames/s", "Gate level, µW")
    for fps in RATES:
        row(fps, f"{frame.average_uw(fps, Device.off_leakage):,.1f}")
    print(frame, f"{mapped.fmax_mhz:.0f} MHz", sep="\n")


def estimates(bench: Bench) -> None:
    cases = ((TREE, "cifar10", QVGA), (system_model(bench, "objects13"), "objects13", VGA))
    for model, task, camera in cases:
        power = lanner.evaluate(model, bench.data(task), device=Device(fps=30, camera=camera)).power
        assert power
        heading("Part, at 30 frames/s", "µW")
        for name, uw in power.parts_uw.items():
            row(name, f"{uw:,.1f}")
        print({fps: round(uw, 1) for fps, uw in power.curve if fps in RATES})


if __name__ == "__main__":
    main(estimates, neue_gates, system_gates, ihp_gates, fit)
