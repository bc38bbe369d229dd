"""An evaluation of any kind, for people."""

from lanner.cli.views import falcon, sapphire, system
from lanner.results.evaluate_falcon import FalconEvaluation
from lanner.results.evaluate_sapphire import SapphireEvaluation
from lanner.results.evaluate_system import SystemEvaluation
from lanner.results.evaluation import Evaluation


def show_evaluation(result: Evaluation) -> None:
    match result:
        case FalconEvaluation():
            falcon.show_evaluation(result)
        case SapphireEvaluation():
            sapphire.show_evaluation(result)
        case SystemEvaluation():
            system.show_evaluation(result)
