"""The rule that no command writes over, or inside, its own input."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from lanner_spec.errors import InputError


class Guard:
    """The files and folders that a command reads.

    They are known by device and inode, so that links and other spellings of a path change nothing.
    An input may be a list of inputs. Those that are not on disk, such as a model in memory or an
    option left out, are passed over.
    """

    def __init__(self, inputs: Iterable[object]) -> None:
        paths = dict.fromkeys(_paths(inputs))
        self._inputs = {identity: path for path in paths if (identity := _identity(path))}

    def check(self, *outputs: Path) -> None:
        """Refuse an output that is one of the inputs, or lies inside one."""
        for output in outputs:
            target = Path(os.path.realpath(output))
            for place in (target, *target.parents):
                if (identity := _identity(place)) and identity in self._inputs:
                    how = "is" if place == target else "is inside"
                    raise InputError(
                        f"{output}: {how} the input {self._inputs[identity]}; write somewhere else"
                    )


def _paths(inputs: Iterable[object]) -> Iterator[Path]:
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            yield Path(given)
        elif isinstance(given, list | tuple | Iterator):
            yield from _paths(given)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino
