"""FALCON in integers. NeuE must equal it bit for bit."""

from lanner_model.golden.falcon.layer import run_layer
from lanner_model.golden.falcon.tree import checksums, expected, predict, run, stage_names

__all__ = ["checksums", "expected", "predict", "run", "run_layer", "stage_names"]
