"""Amaranth blocks as Verilog-2005 files."""

import re
from pathlib import Path

from amaranth import Value
from amaranth.back import verilog
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

CELL_FOLDER = Path(__file__).parent / "cells"
"""Modules that users replace with their own cells. `lanner_<cell>.v` holds `lanner_<cell>`."""

# Yosys gives each module one register, `dump_module`, whose initial value wakes the `always @*`
# blocks at time zero. It holds no state, so it stays.
_INITIAL_VALUE = re.compile(r"^(\s*reg (?!.*dump_module)[^=\n]*?) = [^;\n]*;$", re.MULTILINE)
_INITIAL_BLOCK = re.compile(r"^  initial begin\n.*?^  end\n", re.MULTILINE | re.DOTALL)


def export(block: wiring.Component, name: str) -> dict[str, str]:
    """The Verilog of `block` by file name, with `name` as its top module.

    Ports are flat (`i.valid` becomes `i_valid`). Every other module's name starts with `name`, so
    that several exports can share a design. No initial value is left.
    """
    ports = {
        "_".join(map(str, path)): (
            Value.cast(value),
            PortDirection.Input if member.flow == wiring.In else PortDirection.Output,
        )
        for path, member, value in block.signature.flatten(block)
    }
    text = verilog.convert(block, name, ports=ports, emit_src=False, strip_internal_attrs=True)
    text = _INITIAL_BLOCK.sub("", _INITIAL_VALUE.sub(r"\1;", text))
    text = re.sub(rf"\\({name}\.\S+) ", lambda found: _plain_name(found[1]), text)

    files = {}
    for cell in sorted(CELL_FOLDER.glob("lanner_*.v")):
        own_name = name + cell.stem.removeprefix("lanner")
        mention = re.compile(rf"^(\s*|module ){cell.stem}\b", re.MULTILINE)
        text, uses = mention.subn(rf"\1{own_name}", text)
        if uses:
            files[f"{own_name}.v"] = mention.sub(rf"\1{own_name}", cell.read_text(encoding="utf-8"))
    return {f"{name}.v": text} | files


def _plain_name(path: str) -> str:
    """`core.engine.lane` as `core__engine__lane`, which needs no escaping."""
    return re.sub(r"\W", "_", path.replace(".", "__"))
