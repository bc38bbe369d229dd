"""The results of `train falcon` and `extend`."""

from typing import TYPE_CHECKING, Any

from lanner.cli.views.console import say, show_table

if TYPE_CHECKING:
    from lanner.api.extend import Extension
    from lanner.api.train_falcon import FalconTraining


def show_training(result: "FalconTraining") -> None:
    _show_nodes(result.tree)
    reached, asked = result.validation_accuracy, result.asked_accuracy
    say(f"Validation accuracy {reached:.1%}, from {result.images:,} images.")
    if asked is not None and reached < asked:
        say(f"No tree reached the {asked:.1%} asked for; this is the most accurate.")
    say(f"Wrote {result.path} after {result.seconds:.0f} s")


def show_extension(result: "Extension") -> None:
    rows = [
        (o.group, o.action, f"{o.accuracy:.1%}", f"{o.energy_uj:.3f}", "yes" if o.chosen else "")
        for o in result.options
    ]
    show_table("Options, on validation data", ("Node", "Option", "Accuracy", "µJ", "Chosen"), rows)
    say(f"Added {', '.join(result.new_classes)} in {result.seconds:.0f} s.")
    say(f"Reused: {', '.join(result.reused_nodes) or 'nothing'}")
    say(f"Trained: {', '.join(result.trained_nodes)}")
    say(f"Wrote {result.path}")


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
