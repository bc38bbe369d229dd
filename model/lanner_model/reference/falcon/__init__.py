"""FALCON in floating point: what the golden model approximates."""

from lanner_model.reference.falcon.layer import run_layer
from lanner_model.reference.falcon.tree import predict, stage_errors

__all__ = ["predict", "run_layer", "stage_errors"]
