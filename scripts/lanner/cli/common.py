"""What the commands share: the application, options, output and the progress display.

Nothing heavy is imported here or at the top of a command's module, so that `--help` is quick.
"""

import contextlib
import dataclasses
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from lanner_spec.errors import InputError
from lanner_spec.progress import Progress

if TYPE_CHECKING:
    from lanner_model.data import Source
    from lanner_spec.config import BuildChoice

T = TypeVar("T")
_QUIET_SECONDS = 5

app = typer.Typer(
    help="Open hardware that recognises images on very little energy.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
train_app = typer.Typer(help="Train a model on your own images.")
app.add_typer(train_app, name="train")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("lanner", version("lanner"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


CORES = "neue, sapphire or system"
CoreArgument = Annotated[str, typer.Argument(metavar="CORE", help=f"{CORES}.")]
ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model file, or the name of a shipped model.")
]
DataArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="Class folders, train/ and test/, CIFAR-10, a CSV or an .npz."
    ),
]
OutputOption = Annotated[Path, typer.Option("--output", "-o", help="Where to write.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed repeats a run.")]
SramOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--sram",
        metavar="FILE",
        help="A CSV table of SRAM banks, a macro's Liberty file, or a folder of those. Repeatable.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
BuildOption = Annotated[
    str | None,
    typer.Option(
        "--build",
        metavar="NAME",
        help="default, always_on, paper or ecp5; also NeuE's tiny and SAPPHIRE's small.",
    ),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE.toml", help="A file of changes to the build."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One change to the build. Repeatable."),
]
BitDepthOption = Annotated[
    int | None,
    typer.Option(metavar="N", help="The bits in use in 16-bit images, such as 10 or 12."),
]
FitOption = Annotated[
    Literal["crop", "stretch"] | None,
    typer.Option(
        case_sensitive=False, help="How to read frames of another shape than the model learnt."
    ),
]
BackendOption = Annotated[
    Literal["cocotb", "native"], typer.Option(case_sensitive=False, help="native is faster.")
]
SimulatorOption = Annotated[
    Literal["verilator", "icarus"],
    typer.Option(case_sensitive=False, help="icarus is slow, but shows unknown values."),
]
JobsOption = Annotated[
    int | None, typer.Option(min=1, help="Jobs at a time. Default: one for each CPU.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]


def build_choice(
    name: str | None, config: Path | None, settings: list[str] | None
) -> "BuildChoice":
    """The three build options as the API takes them."""
    from lanner_spec.config import BuildChoice

    pairs = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: expected KEY=VALUE")
        pairs[key] = value.strip()
    return BuildChoice(name, config, pairs)


def source(
    data: Path, bit_depth: int | None, fit: Literal["crop", "stretch"] | None = None
) -> "Source":
    """DATA with the options that say how to read it."""
    from lanner_model.data import Source

    return Source(data, bit_depth, fit)


def parse_size(text: str | None, option: str = "--size") -> tuple[int, int] | None:
    """`WxH` as a width and a height."""
    if text is None:
        return None
    width, _, height = text.lower().replace("×", "x").partition("x")
    try:
        return int(width), int(height)
    except ValueError:
        raise InputError(f"{option} {text}: expected WIDTHxHEIGHT, such as 640x480") from None


def emit(result: T, as_json: bool, show: Callable[[T], None]) -> None:
    """Print a result as JSON, or let `show` print it for people."""
    if as_json:
        print(json.dumps(result, default=_plain, indent=2, allow_nan=False))
    else:
        show(result)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str(value) if isinstance(value, Path) else value.tolist()


@contextlib.contextmanager
def progress_display() -> Iterator[Progress]:
    """Progress on standard error: a bar on a terminal; elsewhere a line per task of a long job."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    live = console.is_terminal
    with bars.Progress(*columns, console=console, transient=True, disable=not live) as display:
        bar = display.add_task("", total=None)
        seen: set[str] = set()
        began = time.monotonic()

        def report(task: str, done: int, total: int) -> None:
            if not live and task not in seen and time.monotonic() - began > _QUIET_SECONDS:
                console.print(task)
                seen.add(task)
            display.update(bar, description=task, completed=done, total=max(total, 1))

        yield report
