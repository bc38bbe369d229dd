"""The result of `train sapphire`."""

from lanner.cli.views.classes import show_classes
from lanner.cli.views.console import say, show_table
from lanner.cli.views.sapphire import title, with_interval
from lanner.results.train_sapphire import SapphireTraining


def show_training(result: SapphireTraining) -> None:
    frames = f"{result.images_used:,}, {result.positives:,} of them positive"
    if result.images_used < result.images:
        frames += f" (a sample of {result.images:,}: see --max-frames)"
    vectors = f", {result.support_vectors} support vectors" if result.support_vectors else ""
    held_out = result.validation
    rows = [
        ("Frames", frames),
        ("Position in the frame", "used" if result.position else "not used"),
        ("Kernel", result.kernel + vectors),
        ("Validation coverage", with_interval(held_out.coverage, result.coverage_interval)),
        ("Frames sent, if 5% are positive", f"{held_out.frames_transmitted:.1%}"),
    ]
    show_classes(result.classes, result.val_images)
    show_table(title("Detector", result.objects), (), rows)
    if len(result.objects) > 1:
        show_table(
            "Each object, in validation",
            ("Object", "Frames", "Coverage", "Frames sent"),
            [
                (
                    name,
                    f"{own.positives:,}",
                    with_interval(own.validation.coverage, own.coverage_interval),
                    f"{own.validation.frames_transmitted:.1%}",
                )
                for name, own in result.objects.items()
            ],
        )
    say(f"Wrote {result.model}")
