"""The ASIC flow: map, prove, time and simulate a design, and keep each result in the cache."""

import hashlib
import importlib.metadata
import math
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from lanner.bundle.rams import Rams, table_rams
from lanner.bundle.render import render, write_files
from lanner.bundle.synthesis_files import (
    PORT_SHARE,
    RAM_WRAPPER,
    REFERENCE,
    SCRIPT,
    constraints,
    synthesis_files,
)
from lanner.synth import opensta, proof
from lanner.synth.activity import Activity
from lanner.synth.gate_model import IDLE_SAMPLE, SAMPLES, gate_model
from lanner.synth.liberty import Library
from lanner.synth.netlist import read_netlist
from lanner.synth.wires import Wires, wires_of
from lanner_model.models.model import Model
from lanner_spec.errors import CheckError
from lanner_spec.image import MemoryImage
from lanner_spec.progress import Progress, quiet
from lanner_tb import equivalence
from lanner_tb.blif import WRITE_BLIF, read_blif
from lanner_tb.cache import cached
from lanner_tb.check import check_batch
from lanner_tb.design import Design
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport, build_native
from lanner_tb.verilate import FAST
from lanner_tb.yosys import program, run_yosys

NETLIST, FILE_LIST = "netlist.v", "netlist.f"
_READ_BACK = "netlist.blif"
_SETTLING_CYCLES = 256
"""After its last result, a core is taken to be idle once this many cycles have passed."""


@dataclass(frozen=True)
class Simulated:
    """A gate-level run whose results equal the golden model's."""

    images: int
    values_compared: int
    counters: Counter[str]
    activity: Activity
    idle: Activity
    """A cycle after the run, with the model loaded and the clock still running."""


class Mapped:
    """A design in the cells of a library, as the script that a bundle ships maps it."""

    def __init__(
        self,
        design: Design,
        library: Library,
        clock_mhz: float,
        *,
        clock_gate: str | None = None,
        rams: Rams | None = None,
    ) -> None:
        self.design, self.library, self.clock_mhz = design, library, clock_mhz
        self.cells, self.rams = library.for_scripts(clock_gate), rams or table_rams(design)
        self.files = {
            **{f"rtl/{name}": text for name, text in design.files.items()},
            **synthesis_files(design, self.cells, self.rams),
        }
        """With the library, all that Yosys reads. It maps for speed, whatever the clock."""
        program("yosys-abc")
        digests = [hashlib.sha256(text.encode("latin1")).digest() for text in library.texts]
        key = self.files, digests, importlib.metadata.version("pyosys")
        self.folder = cached("asic", key, self._map)
        blif = read_blif(self.folder / _READ_BACK)
        self.netlist = read_netlist(blif, design.top, library, self.rams)

    @property
    def _constraints(self) -> dict[str, str]:
        return {"constraints.sdc": constraints(self.design, self.clock_mhz, self.cells)}

    def slowed_to_meet_timing(self) -> "Mapped":
        """The same netlist, with its clock lowered to a round figure that it meets."""
        if self.fmax_mhz >= self.clock_mhz:
            return self
        step = 10.0 ** math.floor(math.log10(self.fmax_mhz)) / 2
        clock_mhz, gate = self.fmax_mhz // step * step, self.cells.gate.cell
        slower = Mapped(self.design, self.library, clock_mhz, clock_gate=gate, rams=self.rams)
        # The ports' delays grow with the period, so the new clock may be missed too.
        return slower.slowed_to_meet_timing()

    @contextmanager
    def _inputs_in(self, folder: Path) -> Iterator[None]:
        texts = (text.encode("latin1") for text in self.library.texts)
        files: dict[str, str | bytes] = {**self.files, **self._constraints}
        files.update(zip(self.cells.files, texts, strict=True))
        write_files(folder, files)
        yield
        for name in files:
            (folder / name).unlink()

    def _map(self, folder: Path) -> None:
        # All that follows starts from the written netlist, so it holds for the file that users get.
        read_back = ["design -reset", f"read_verilog {NETLIST}", f"{WRITE_BLIF} {_READ_BACK}"]
        with self._inputs_in(folder):
            run_yosys({}, [f"script {SCRIPT}", *read_back], folder)

    def prove(self) -> int:
        """Prove the netlist equivalent to the RTL, or raise CheckError. Returns how many bits."""

        def run(folder: Path) -> None:
            bits = proof.prove_netlist(self.netlist, read_blif(self.folder / REFERENCE))
            (folder / "bits").write_text(str(bits))

        provers = [Path(str(module.__file__)).read_bytes() for module in (proof, equivalence)]
        return int((cached("asic", (self.folder, provers), run) / "bits").read_text())

    @cached_property
    def _timed(self) -> Path:
        def run(folder: Path) -> None:
            (folder / NETLIST).symlink_to(self.folder / NETLIST)
            with self._inputs_in(folder):
                opensta.run_opensta(folder)

        tool = opensta.find_opensta(), opensta.RECORDS_SCRIPT.read_bytes()
        return cached("asic", (self.folder, self._constraints, tool), run)

    @cached_property
    def timing(self) -> opensta.Timing:
        return opensta.read_timing(self._timed)

    @property
    def fmax_mhz(self) -> float:
        """The fastest clock that both the paths and the RAMs allow."""
        cycles = [macro.cell.bank.cycle_ns for macro in self.netlist.macros]
        return 1000 / max([1000 / self.clock_mhz - self.timing.slack_ns, *cycles])

    @cached_property
    def wires(self) -> Wires:
        port_ns = PORT_SHARE * 1000 / self.clock_mhz
        return wires_of(self.netlist, self.cells, self.timing.slews_ns, port_ns)

    def write(self, folder: Path) -> None:
        """Leave the netlist, its reports and models, and all but the library to remake it."""
        used = [self.library.cells[kind] for kind in np.unique(self.netlist.kind)]
        models = {"cells.v": render("synth/cells.v", cells=used), "rams.v": self.rams.models}
        # A bundle's testbench also tests the RAM module on its own.
        sources = NETLIST, *models, *[RAM_WRAPPER] * self.rams.is_tiled
        listed = "".join(f"{name}\n" for name in sources)
        write_files(folder, {**self.files, **self._constraints, **models, FILE_LIST: listed})
        for path in (self.folder / NETLIST, self.folder / "area.rpt", self._timed / opensta.REPORT):
            shutil.copy(path, folder)

    def simulate(
        self,
        model: Model,
        image: MemoryImage,
        images: NDArray[np.uint8],
        progress: Progress = quiet,
    ) -> Simulated:
        """Run `images` through the netlist, back to back. Raises CheckError on any mismatch."""
        samples, idle = self.folder / SAMPLES, self.folder / IDLE_SAMPLE
        progress("Simulating the netlist", 0, 0)
        with FileLock(samples.with_suffix(".lock")):
            files = gate_model(self.netlist, self.folder) | {"rams.v": self.rams.models}
            library = build_native(Design(self.design.top, files), [*FAST, "--unroll-count", "4"])
            try:
                with NativeTransport(library) as pins:
                    pins.reset()  # The gates run on falling edges, and the first may be missed.
                    host = Host(pins, image.build.core)
                    host.load(image)
                    outcome = check_batch(host, model, images, traced=False)
                    pins.idle(_SETTLING_CYCLES)
                if first := outcome.first:
                    raise CheckError(f"the netlist fails on image {first.image}: {first}")
                progress("Counting toggles and glitches", 0, 0)
                busy, still = (Activity(self.netlist, self.wires, path) for path in (samples, idle))
            finally:
                samples.unlink(missing_ok=True)
        return Simulated(len(images), outcome.values_compared, outcome.counters, busy, still)
