"""Amaranth blocks as Verilog-2005 files that are written to be read.

`lowering` turns Amaranth's syntax tree into expressions of exact width, and `hierarchy` sorts those
into blocks with ports. `module` cuts, shares and names a block's expressions; `text` writes them.
"""

import re
from pathlib import Path

from amaranth import Fragment, Signal, Value
from amaranth.hdl._ir import Design, PortDirection
from amaranth.lib import wiring

from lanner_hw.export.hierarchy import Block, Hierarchy
from lanner_hw.export.lowering import Lowering
from lanner_hw.export.module import VerilogModule
from lanner_hw.export.module_names import module_names
from lanner_hw.export.source_names import SourceNames
from lanner_hw.export.text import module_text
from lanner_hw.lib.clocking import Asic

CELL_FOLDER = Path(__file__).parent / "cells"
"""Modules that users replace with their own cells. `lanner_<cell>.v` holds `lanner_<cell>`."""


def export(block: wiring.Component, name: str, *, gate_clock: bool = False) -> dict[str, str]:
    """The Verilog of `block` by file name, one module to a file, with `name` as its top module.

    Ports are flat (`i.valid` becomes `i_valid`). Every other module's name starts with `name`, so
    that several exports can share a design. There is no initial value. With `gate_clock`, idle
    blocks' clocks stop, and the input `test_en` opens their gates.
    """
    return Export(block, name, gate_clock=gate_clock).files()


class Export:
    """An elaborated design, and a module for each of its blocks."""

    def __init__(self, top: wiring.Component, name: str, *, gate_clock: bool = False) -> None:
        self.name = name
        source = SourceNames(type(top).__module__)
        self.design = _elaborate(top, name, gate_clock, source)
        self.lowering = Lowering(source)
        for view in source.views.values():
            self.lowering.describe(view.as_value(), view.shape())
        self.hierarchy = Hierarchy(self.design, self.lowering)
        self.modules: dict[Block, VerilogModule] = {}
        for block in self.hierarchy.top.descend():
            if not block.cell:
                self.modules[block] = VerilogModule(block, self.hierarchy, self.modules)

    def files(self) -> dict[str, str]:
        """The top module's first, and the cells' last."""
        top, shared = self.hierarchy.top, self._shared()
        blocks = [block for block in self.modules if shared[block] is block and block is not top]
        names = module_names(blocks, self.name)
        types = {block: names.get(first, self.name) for block, first in shared.items()}
        cells = {block: block.cell for block in top.descend() if block.cell}
        types |= {block: self.name + cell.removeprefix("lanner") for block, cell in cells.items()}
        return {
            f"{types[block]}.v": module_text(self.modules[block], types[block], types)
            for block in (top, *sorted(blocks, key=names.__getitem__))
        } | _cell_files(set(cells.values()), self.name)

    def _shared(self) -> dict[Block, Block]:
        """For each block, the first one that has the same text."""
        first_with: dict[str, Block] = {}
        shared, types = {}, {}
        for block in self.hierarchy.top.descend():
            if block.cell:
                types[block] = block.cell
            else:
                text = module_text(self.modules[block], "", types)
                shared[block] = first_with.setdefault(text, block)
                types[block] = f"module{id(shared[block])}"
        return shared


def _elaborate(top: wiring.Component, name: str, gate_clock: bool, source: SourceNames) -> Design:
    ports = {
        "_".join(map(str, path)): (
            Value.cast(value),
            PortDirection.Input if member.flow == wiring.In else PortDirection.Output,
        )
        for path, member, value in top.signature.flatten(top)
    }
    platform = Asic(Signal(name="test_en")) if gate_clock else None
    if platform:
        ports["test_en"] = (platform.test_enable, PortDirection.Input)
    with source.watching():
        fragment = Fragment.get(top, platform)
    return fragment.prepare(ports, hierarchy=(name,))


def _cell_files(used: set[str], top: str) -> dict[str, str]:
    """The cells in `used` and those that they instantiate, named for `top`."""
    texts = {path.stem: path.read_text("utf-8") for path in sorted(CELL_FOLDER.glob("*.v"))}
    mention = re.compile(rf"\b(?:{'|'.join(texts)})\b")

    def renamed(text: str) -> str:
        return mention.sub(lambda found: top + found[0].removeprefix("lanner"), text)

    used |= {inner for cell in used for inner in mention.findall(texts[cell])}
    return {f"{renamed(cell)}.v": renamed(texts[cell]) for cell in sorted(used)}
