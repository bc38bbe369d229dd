"""Options that give a tree a threshold."""

from typing import Annotated

from typer import Option

from lanner_spec.errors import InputError

Positive = Annotated[
    list[str] | None,
    Option("--positive", metavar="LABEL", help="Make a filter for the frames with this label."),
]
NoneOfThese = Annotated[
    bool, Option("--none-of-these", help='Answer "none of these" where no class scores well.')
]
Coverage = Annotated[
    float | None,
    Option(
        "--coverage",
        metavar="SHARE",
        help="The share of positive frames to pass, or of known images to name. Default: 0.9.",
    ),
]


def one_label(positive: list[str] | None) -> str | None:
    """`train sapphire` takes several, so a second must not quietly replace the first."""
    if positive and len(positive) > 1:
        raise InputError("a tree filters for one label; give --positive once")
    return positive[0] if positive else None
