"""Options that say how a recording is played."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

from lanner_spec.camera import ChangeGate
from lanner_spec.errors import InputError

SourceFps = Annotated[
    float | None, Option("--source-fps", help="A video's frame rate: its own, or 30 for a folder.")
]
Positive = Annotated[
    list[str] | None,
    Option(
        "--positive",
        metavar="LABEL",
        help="The frames that a tree that is no filter sends. Default: each change.",
    ),
]
SkipUnchanged = Annotated[
    bool, Option("--skip-unchanged", help="Repeat the last answer while the scene is still.")
]
GateThreshold = Annotated[
    int,
    Option("--gate-threshold", metavar="LEVELS", help="The change in a cell's luma that counts."),
]
GateRefresh = Annotated[
    int, Option("--gate-refresh", metavar="N", help="Compute at least one frame in so many.")
]
Labels = Annotated[
    Path | None,
    Option("--labels", metavar="FILE.csv", help="A video's true events, to count those caught."),
]


def gate_of(skip_unchanged: bool, threshold: int, refresh: int) -> ChangeGate | bool:
    gate = ChangeGate(threshold, refresh)
    if gate != ChangeGate() and not skip_unchanged:
        raise InputError("--gate-threshold and --gate-refresh need --skip-unchanged")
    return skip_unchanged and gate


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"lanner: warning: {warning}", file=sys.stderr)
