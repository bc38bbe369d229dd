"""An evaluation of any kind, for people."""

from lanner.cli.views import falcon, sapphire, system
from lanner.cli.views.console import say
from lanner.results.evaluate_falcon import FalconEvaluation
from lanner.results.evaluate_filter_tree import FilterTreeEvaluation
from lanner.results.evaluate_sapphire import SapphireEvaluation
from lanner.results.evaluate_system import SystemEvaluation
from lanner.results.evaluation import Evaluation
from lanner_model.prices.sram import LOW_LEAKAGE


def show_evaluation(result: Evaluation) -> None:
    if result.on_training_set:
        say("Training score: the model was trained on these images. New ones will score lower.")
    if result.training_copies:
        say(f"Left out {result.training_copies:,} image(s) that are copies of training images.")
    match result:
        case FalconEvaluation():
            falcon.show_evaluation(result)
        case SapphireEvaluation():
            sapphire.show_evaluation(result, "Polynomial", result.polynomial_share)
        case FilterTreeEvaluation():
            sapphire.show_evaluation(result, "Fallback", result.fallback_share)
        case SystemEvaluation():
            system.show_evaluation(result)
    priced = result.priced_in
    say(f"Logic is priced in {priced.logic}, and SRAM from {priced.sram}.")
    if priced.sram != LOW_LEAKAGE.name:
        say("For the logic and the clock of another process, run `lanner synth` in its library.")
