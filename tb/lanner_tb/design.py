"""Verilog that is ready to simulate."""

import functools
import importlib.metadata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import lanner_hw
import lanner_spec
from lanner_spec.build import Build
from lanner_spec.cores import CORES
from lanner_spec.errors import InputError
from lanner_spec.power import DOMAIN_PATHS
from lanner_tb import outline
from lanner_tb.cache import cached

_CELLS = ("ram", "retained_ram", "clock_gate", "isolation")


class RamInstance(NamedTuple):
    path: str
    parameters: dict[str, int]


@dataclass(frozen=True)
class Design:
    """Verilog files by name, and their top module."""

    top: str
    files: Mapping[str, str]

    @property
    def cell_files(self) -> list[str]:
        """The files that users replace with their own cells."""
        return [name for cell in _CELLS if (name := f"{self.top}_{cell}.v") in self.files]

    @functools.cached_property
    def modules(self) -> dict[str, str]:
        """The text of each module, by its name."""
        return dict(found for text in self.files.values() for found in outline.modules(text))

    @functools.cached_property
    def ports(self) -> dict[str, outline.Port]:
        """The top module's ports."""
        if self.top not in self.modules:
            raise InputError(f"the Verilog has no module {self.top}")
        return outline.ports(self.modules[self.top])

    @property
    def power_domains(self) -> list[str]:
        """Those that it has switches for, the outermost first."""
        return [name for name in DOMAIN_PATHS if f"{name}_power_on" in self.ports]

    @functools.cached_property
    def rams(self) -> list[RamInstance]:
        """Every instance of the RAM cell, with its path from the top module."""

        def walk(module: str, path: str) -> Iterator[RamInstance]:
            for child in outline.instances(self.modules[module]):
                if child.module == f"{self.top}_ram":
                    yield RamInstance(path + child.name, child.parameters)
                elif child.module == f"{self.top}_retained_ram":
                    yield RamInstance(f"{path}{child.name}.ram", child.parameters)
                elif child.module in self.modules:
                    yield from walk(child.module, f"{path}{child.name}.")

        return list(walk(self.top, ""))

    def write(self, folder: Path) -> list[str]:
        """Write the files into `folder`, and return their names."""
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        return list(self.files)


def core_design(build: Build, top: str | None = None) -> Design:
    """The Verilog of a core, generated once for each build and state of the source."""
    top = top or f"lanner_{build.core}"

    def generate(folder: Path) -> None:
        from lanner_hw.cores import make_core
        from lanner_hw.export import export

        Design(top, export(make_core(build), top, gate_clock=build.gate_clock)).write(folder)

    key = (top, build.core, build.model_dump_json(), _sources(build))
    paths = sorted(cached("verilog", key, generate).glob("*.v"))
    return Design(top, {path.name: path.read_text("utf-8") for path in paths})


def _sources(build: Build) -> list[object]:
    """All that the Verilog of `build` is made from, which leaves out other cores' folders."""
    inside = {part.core for part in (build, *dict(build).values()) if isinstance(part, Build)}
    others = set(CORES) - inside
    return [importlib.metadata.version("amaranth")] + [
        path.read_bytes()
        for package in (lanner_spec, lanner_hw)
        for root in package.__path__
        for path in sorted(Path(root).rglob("*"))
        if path.suffix in (".py", ".rdl", ".v") and others.isdisjoint(path.relative_to(root).parts)
    ]
