"""The results of `train falcon`, `extend` and `merge`."""

from typing import Any

from lanner.cli.views.classes import show_classes
from lanner.cli.views.console import say, show_table
from lanner.cli.views.threshold import show_threshold
from lanner.results.train_falcon import ChooserTraining, Extension, FalconTraining, Merger


def show_training(result: FalconTraining) -> None:
    _show_nodes(result.tree)
    reached, asked = result.validation_accuracy, result.asked_accuracy
    if result.validation:
        show_classes(result.classes, result.val_images)
    else:
        _show_validation(result)
    show_threshold(result.validation, result.none_of_these_share)
    if asked is not None and reached < asked:
        say(f"No tree reached the {asked:.1%} asked for; this is the most accurate.")
    say(f"Wrote {result.path} after {result.seconds:.0f} s")


def show_extension(result: Extension) -> None:
    rows = [
        (o.group, o.action, f"{o.accuracy:.1%}", f"{o.energy_uj:.3f}", "yes" if o.chosen else "")
        for o in result.options
    ]
    show_table("Options, on validation data", ("Node", "Option", "Accuracy", "µJ", "Chosen"), rows)
    _show_regrown(result)
    say(f"Added {', '.join(result.new_classes)} in {result.seconds:.0f} s.")
    say(f"Reused: {', '.join(result.reused_nodes) or 'nothing'}")
    say(f"Trained: {', '.join(result.trained_nodes)}")
    say(f"Wrote {result.path}")


def show_merger(result: Merger) -> None:
    if result.chooser:
        _show_regrown(result.chooser)
        if unused := result.chooser.unused_classes:
            say(f"Left out, as no tree has them: {', '.join(unused)}")
    say(f"Wrote {result.path}: a {result.model.kind} model of {len(result.model.classes)} classes")


def _show_validation(result: FalconTraining | Extension | ChooserTraining) -> None:
    show_classes(result.classes, result.val_images)
    say(f"Validation accuracy {result.validation_accuracy:.1%}: the mean of the classes' recalls.")


def _show_regrown(result: Extension | ChooserTraining) -> None:
    _show_validation(result)
    if not result.val_images:
        say("That is on the high side if the reused nodes learnt from these images.")


def _show_nodes(tree: dict[str, Any]) -> None:
    rows = [
        (
            node["name"],
            ", ".join(node["layers"][0]["inputs"]),
            "-".join(str(layer["shape"][2]) for layer in node["layers"]),
            f"{sum(layer['weights'] for layer in node['layers']):,}",
        )
        for node in tree["nodes"]
    ]
    title = "{} classes at {}x{}".format(len(tree["classes"]), *tree["size"])
    show_table(f"{title}, δ = {tree['delta']:.3g}", ("Node", "Inputs", "Layers", "Weights"), rows)
