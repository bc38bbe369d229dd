"""The classes that a training command found, and how each fared."""

from collections.abc import Mapping, Sequence

from lanner.cli.views.console import say, show_table
from lanner.results.classes import ClassResult


def show_found(counts: Mapping[str, int]) -> None:
    each = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
    say(f"Found {len(counts)} classes: {each}")


def show_classes(classes: Sequence[ClassResult], val_images: int) -> None:
    rows = [
        (each.name, f"{each.images:,}", "-" if each.recall is None else f"{each.recall:.1%}")
        for each in classes
    ]
    where = f"the {val_images:,} images of the val part" if val_images else "held-out images"
    show_table(f"Classes, validated on {where}", ("Class", "Training images", "Recall"), rows)
