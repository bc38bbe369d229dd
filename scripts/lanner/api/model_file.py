"""Read and write model files."""

from lanner_model.models.file import load_model, save_model

__all__ = ["load_model", "save_model"]
