"""The Verilog of a bundle as the user has it: all that its file list leads to, as one text.

The simulator's own preprocessor makes that text. Builds are cached by it, so that a change to any
source, include or define shows.
"""

import re
import tempfile
from collections import Counter
from pathlib import Path

from lanner_spec.build import Build
from lanner_spec.config import read_record
from lanner_spec.errors import InputError, ToolError
from lanner_tb import outline
from lanner_tb.design import Design
from lanner_tb.file_list import FileList, read_file_list
from lanner_tb.tools import run_tool, tool


def folder_design(folder: Path, simulator: str = "verilator") -> tuple[Design, Build]:
    """The design and the build of a folder from `lanner generate`, or of its `rtl` folder."""
    if folder.name == "rtl" and not (folder / "rtl").is_dir():
        folder = folder.parent
    build, top = read_record(folder)
    listing = folder / f"{top}.f"
    listed = read_file_list(listing)
    try:
        text = _preprocess(listed, folder, simulator)
        while more := _from_libraries(listed, text):
            listed.sources += more
            text = _preprocess(listed, folder, simulator)
    except ToolError as error:
        raise InputError(f"{listing}: {error}") from error
    # Verilator would take the first, and so might never simulate the user's own.
    for name, count in Counter(name for name, _ in outline.modules(text)).items():
        if count > 1:
            raise InputError(f"{listing}: leads to {count} modules named {name}; keep one")
    return Design(top, {"listed.sv": text}), build


def _from_libraries(listed: FileList, text: str) -> list[Path]:
    """The library files that are named after a word of `text`, and that it has not yet taken in."""
    if not listed.library_folders:
        return []
    modules = dict(outline.modules(text))
    names = {name for module in modules.values() for name in re.findall(r"\w+", module)}
    files = map(listed.library_file, sorted(names - modules.keys()))
    return [file for file in files if file and file not in listed.sources]


def _preprocess(listed: FileList, folder: Path, simulator: str) -> str:
    options = [f"-I{path}" for path in listed.include_folders]
    options += [f"-D{define}" for define in listed.defines]
    with tempfile.TemporaryDirectory() as scratch:
        whole = Path(scratch, "whole.sv")
        command: list[str | Path]
        if simulator == "verilator":
            program = tool("verilator")
            command = [program.path, "-E", "-Wno-fatal", "--relative-includes", *options]
            run_tool([*command, *listed.sources], cwd=folder, env=program.environment, to=whole)
        else:
            # Given the files themselves, it would join one that ends with no newline to the next.
            includes = Path(scratch, "includes.sv")
            lines = (f'`include "{source}"\n\n' for source in listed.sources)
            includes.write_text("".join(lines), "utf-8", "surrogateescape")
            program = tool("iverilog")
            command = [program.path, "-g2012", "-grelative-include", *options, includes]
            # Its preprocessor marks no lines, so errors are looked for while files have names.
            run_tool([*command, "-t", "null", "-i"], cwd=folder, env=program.environment)
            run_tool([*command, "-E", "-o", whole], cwd=folder, env=program.environment)
        return whole.read_text("utf-8", "replace")
