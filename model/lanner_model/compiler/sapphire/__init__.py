"""A SAPPHIRE model as a memory image."""

from lanner_model.compiler.sapphire.image import compile_model, enlarge, needs

__all__ = ["compile_model", "enlarge", "needs"]
