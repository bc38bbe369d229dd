"""Options that say how a recording is played."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

from lanner_spec.camera import ChangeGate
from lanner_spec.errors import InputError

SourceFps = Annotated[
    float | None,
    Option(
        "--source-fps",
        help="The recording's frame rate. Default: a video's own, or 30 for a folder.",
    ),
]
Positive = Annotated[
    list[str] | None,
    Option(
        "--positive",
        metavar="LABEL",
        help="For a classifier, the label to send. Default: send each change of label.",
    ),
]
SkipUnchanged = Annotated[
    bool, Option("--skip-unchanged", help="Repeat the last answer while the scene is still.")
]
GateThreshold = Annotated[
    int,
    Option(
        "--gate-threshold",
        metavar="LEVELS",
        help="The least change in a cell's brightness that counts.",
    ),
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
