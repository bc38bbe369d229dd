"""Lanner's Python API: one typed function per command. See docs/python.md.

`__init__.pyi` lists the names. Each is imported when first used, so that the command line starts
quickly.
"""

import ast
import functools
import importlib
from pathlib import Path
from typing import Any


@functools.cache
def _modules() -> dict[str, str]:
    stub = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
    imports = (line for line in stub.body if isinstance(line, ast.ImportFrom))
    return {alias.name: str(line.module) for line in imports for alias in line.names}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name not in _modules():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_modules()[name]), name)


def __dir__() -> list[str]:
    return sorted(_modules())
