"""How a tree's threshold did on the images that set it."""

from lanner.cli.views.console import say, show_table
from lanner.cli.views.sapphire import with_interval
from lanner_model.evaluate.detection import Validation


def show_threshold(filtering: Validation | None, none_of_these_share: float | None) -> None:
    if filtering:
        rows = [
            ("Frames", f"{filtering.images:,}, {filtering.positives:,} of them positive"),
            ("Coverage", with_interval(filtering.coverage, filtering.coverage_interval)),
            ("Frames sent, if 5% are positive", f"{filtering.frames_transmitted:.1%}"),
        ]
        show_table("The filter, on the frames that set its threshold", (), rows)
    if none_of_these_share is not None:
        say(f'It answers "none of these" for {none_of_these_share:.1%} of its validation images.')
