"""The result of `train sapphire`."""

from typing import TYPE_CHECKING

from lanner.cli.views.console import say, show_table

if TYPE_CHECKING:
    from lanner.api.train_sapphire import SapphireTraining


def show_training(result: "SapphireTraining") -> None:
    frames = f"{result.images_used:,}, {result.positives:,} of them positive"
    if result.images_used < result.images:
        frames += f" (a sample of {result.images:,}: see --max-frames)"
    vectors = f", {result.support_vectors} support vectors" if result.support_vectors else ""
    held_out = result.validation
    rows = [
        ("Frames", frames),
        ("Kernel", result.kernel + vectors),
        ("Coverage on held-out folds", f"{held_out.coverage:.1%}"),
        ("Frames sent, if 5% are positive", f"{held_out.frames_transmitted:.1%}"),
    ]
    show_table(f"Detector for {result.positive}", (), rows)
    say(f"Wrote {result.model}")
