"""The compiler from a FALCON tree to NeuE's memory image."""

from lanner_model.compiler.neue.emit import compile_model
from lanner_model.compiler.neue.plan import Plan, enlarge, make_plan, smallest_build

__all__ = ["Plan", "compile_model", "enlarge", "make_plan", "smallest_build"]
