"""The command line. Each module here adds its commands to `common.app`."""

import io
import signal
import sys

import typer

from lanner.cli import (  # noqa: F401
    compile,
    demo,
    doctor,
    evaluate,
    explore,
    extend,
    filter,
    generate,
    import_network,
    inspect,
    merge,
    predict,
    regress,
    report,
    soc,
    synth,
    train_falcon,
    train_sapphire,
    verify,
)
from lanner.cli.common import app
from lanner_spec.errors import InputError, LannerError


def main() -> None:
    """Run a command, and turn every failure that is not a bug into one line."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as after Ctrl-C.
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack δ, or a class's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="lanner", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except LannerError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}", InputError.exit_code)


def _fail(cause: str, code: int) -> None:
    print("lanner:", " ".join(cause.splitlines()), file=sys.stderr)
    sys.exit(code)
