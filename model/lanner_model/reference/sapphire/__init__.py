"""SAPPHIRE in floating point: what the golden model approximates."""

from lanner_model.reference.sapphire.frame import stage_errors

__all__ = ["stage_errors"]
