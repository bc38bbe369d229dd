"""An imported network, and how well it agrees with its source."""

from lanner.cli.views.threshold import show_threshold
from lanner.results.import_network import Imported


def show_imported(result: Imported) -> None:
    width, height = result.size
    print(f"Wrote {result.model}")
    print(f"Network: {result.layers} layers, {result.weights:,} weights, {width}x{height} images")
    print(f"Pixels:  {result.scaling}" + " (inferred)" * result.scaling_guessed)
    print(f"Classes: {', '.join(result.classes)}")
    if result.economised:
        print("Some precision was traded for cycles and energy; --tolerance 0 keeps it")
    print(f"On {result.images:,} calibration images:")
    shares = f"{result.agreement:.1%}, and on {result.clear_agreement:.1%} of the clear cases"
    print(f"  it agrees with {result.runtime} on {shares}")
    if result.accuracy is None:
        print("  no image is labelled with these classes, so accuracy was not measured")
    else:
        print(f"  accuracy {result.accuracy:.1%}, against the source's {result.float_accuracy:.1%}")
    if result.tree_accuracy is not None:
        print(f"The tree: {result.tree_accuracy:.1%}, falling back on {result.fallback_share:.1%}")
    show_threshold(result.validation, result.none_of_these_share)
