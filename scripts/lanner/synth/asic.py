"""The ASIC flow: map, time and simulate a design, and keep each result in the cache."""

import hashlib
import importlib.metadata
import json
import shutil
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from lanner.synth import handoff, opensta
from lanner.synth.gate_model import SAMPLES, gate_model
from lanner.synth.liberty import Library
from lanner.synth.mapping import map_design
from lanner.synth.netlist import RAM, Macro, Netlist
from lanner.synth.power import Activity
from lanner.synth.timing import Constraints, Timing
from lanner_model.prices import sram
from lanner_spec.errors import CheckError
from lanner_spec.image import MemoryImage
from lanner_spec.progress import Progress, quiet
from lanner_tb.cache import cached
from lanner_tb.check import check_batch
from lanner_tb.design import Design
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport, build_native
from lanner_tb.verilate import FAST
from lanner_tb.yosys import program

HANDOFF = ("netlist.v", "rams.v", "rams.lib", "constraints.sdc")
_ARRAYS = ("kind", "reads", "drives")


@dataclass(frozen=True)
class Simulated:
    """A gate-level run whose results equal the golden model's."""

    images: int
    values_compared: int
    counters: Counter[str]
    activity: Activity


class Mapped:
    """A design in the cells of a library. `folder` holds the files in `HANDOFF`."""

    def __init__(self, design: Design, library: Library, clock_mhz: float) -> None:
        self.design, self.constraints = design, Constraints.of(library, clock_mhz)
        program("yosys-abc")
        sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(sram.__file__)]
        digest = hashlib.sha256(library.text.encode("latin1")).digest()
        flow = [path.read_bytes() for path in sources]
        key = design, digest, self.constraints, flow, importlib.metadata.version("pyosys")
        self.folder = cached("asic", key, lambda folder: self._map(library, folder))
        self.netlist = _load(library, self.folder)
        self.timing = Timing(self.netlist, self.constraints)

    def _map(self, library: Library, folder: Path) -> None:
        (work := folder / "work").mkdir()
        files, top = dict(self.design.files), self.design.top
        netlist = map_design(files, top, library, self.constraints, work)
        shutil.rmtree(work)
        texts = (
            handoff.netlist_verilog(netlist),
            files.get(f"{top}{RAM}.v", "") + "\n" + handoff.rams_verilog(netlist),
            handoff.rams_liberty(netlist, self.constraints),
            opensta.sdc(netlist, self.constraints),
        )
        for name, text in zip(HANDOFF, texts, strict=True):
            (folder / name).write_text(text)
        _save(netlist, folder)

    def sign_off(self) -> tuple[float, Path]:
        """The shortest clock period in ns by OpenSTA, and its report."""

        def time(folder: Path) -> None:
            for name in HANDOFF:
                (folder / name).symlink_to(self.folder / name)
            slack = opensta.worst_slack_ns(self.netlist, folder)
            (folder / "period").write_text(str(self.constraints.period_ns - slack))

        folder = cached("asic", (self.folder, opensta.find_opensta()), time)
        return float((folder / "period").read_text()), folder / "timing.rpt"

    def simulate(
        self, model: Any, image: MemoryImage, images: NDArray[np.uint8], progress: Progress = quiet
    ) -> Simulated:
        """Run `images` through the netlist, back to back. Raises CheckError on any mismatch."""
        top, samples = self.design.top, self.folder / SAMPLES
        ram = {name: text for name, text in self.design.files.items() if name == f"{top}{RAM}.v"}
        progress("Simulating the netlist", 0, 0)
        with FileLock(samples.with_suffix(".lock")):
            design = Design(top, gate_model(self.netlist, self.folder) | ram)
            library = build_native(design, [*FAST, "--unroll-count", "4"])
            try:
                with NativeTransport(library) as pins:
                    pins.reset()  # The gates run on falling edges, and the first may be missed.
                    host = Host(pins, image.build.core)
                    host.load(image)
                    outcome = check_batch(host, model, images, traced=False)
                if first := outcome.first:
                    raise CheckError(f"the netlist fails on image {first.image}: {first}")
                progress("Counting toggles", 0, 0)
                activity = Activity(self.timing, samples)
            finally:
                samples.unlink(missing_ok=True)
        return Simulated(len(images), outcome.values_compared, outcome.counters, activity)


def _save(netlist: Netlist, folder: Path) -> None:
    np.savez(folder / "cells.npz", **{name: getattr(netlist, name) for name in _ARRAYS})
    rest = {name: getattr(netlist, name) for name in ("top", "inputs", "outputs", "nets", "names")}
    rest["macros"] = [asdict(macro) for macro in netlist.macros]
    (folder / "netlist.json").write_text(json.dumps(rest))


def _load(library: Library, folder: Path) -> Netlist:
    rest = json.loads((folder / "netlist.json").read_text())
    rest["macros"] = [Macro(**macro) for macro in rest["macros"]]
    rest["names"] = {int(cell): name for cell, name in rest["names"].items()}
    with np.load(folder / "cells.npz") as arrays:
        return Netlist(library, **rest, **arrays)
