"""SAPPHIRE in integers: the results that the hardware must equal."""

from lanner_model.golden.sapphire.frame import (
    Frame,
    back_end,
    expected,
    predict,
    run,
    run_frame,
    stage_names,
)

__all__ = ["Frame", "back_end", "expected", "predict", "run", "run_frame", "stage_names"]
