"""What `evaluate` gives."""

from lanner.results.evaluate_falcon import FalconEvaluation
from lanner.results.evaluate_filter_tree import FilterTreeEvaluation
from lanner.results.evaluate_sapphire import SapphireEvaluation
from lanner.results.evaluate_system import SystemEvaluation

Evaluation = FalconEvaluation | FilterTreeEvaluation | SapphireEvaluation | SystemEvaluation
