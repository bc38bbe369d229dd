"""Reads a simulator's file list (`.f`), in the dialect that the simulators share."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lanner_spec.errors import InputError

_COMMENT = re.compile(r"(?<!\S)(?:(?://|#)[^\n]*|/\*.*?\*/)", re.S)
_VARIABLE = re.compile(r"\$(?:\((\w+)\)|\{(\w+)\}|(\w+))")
_HARMLESS = re.compile(r"-W\S+|-sv|-sverilog|\+v2k|\+timescale\+\S+|-timescale=\S+|.*\.vlt")
"""Words that change no function: warnings, lint waivers, and the language and unit of time."""


@dataclass
class FileList:
    """What a list names, with the lists inside it. The paths are absolute."""

    sources: list[Path] = field(default_factory=list)
    include_folders: list[Path] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    """Each is NAME or NAME=VALUE."""
    library_folders: list[Path] = field(default_factory=list)
    library_suffixes: list[str] = field(default_factory=list)

    def library_file(self, module: str) -> Path | None:
        """The file that `-y` offers for a module that no source holds."""
        suffixes = self.library_suffixes or [".v", ".sv"]
        files = (folder / f"{module}{end}" for folder in self.library_folders for end in suffixes)
        return next((file for file in files if file.is_file()), None)


def read_file_list(path: Path) -> FileList:
    """The list at `path`, as a simulator that starts in its folder would read it."""
    found, start = FileList(), path.absolute().parent

    def read(listing: Path, base: Path, outer: tuple[Path, ...]) -> None:
        if listing.resolve() in outer:
            raise InputError(f"{listing}: the file list includes itself")
        words = _words(listing, base)

        def place(name: str) -> Path:
            if not name:
                raise InputError(f"{listing}: its last option needs a path")
            if not (base / name).exists():
                raise InputError(f"{listing}: names {name}, which does not exist")
            return base / name

        for word in words:
            option, *values = filter(None, word.split("+")) if word[0] == "+" else [word]
            if word in ("-f", "-F", "-c"):
                inner = place(next(words, ""))
                read(inner, inner.parent if word == "-F" else start, (*outer, listing.resolve()))
            elif word in ("-v", "-l"):
                found.sources.append(place(next(words, "")))
            elif word == "-y" or option == "libdir":
                found.library_folders += map(place, values or [next(words, "")])
            elif option == "libext":
                found.library_suffixes += values
            elif option == "incdir" or word.startswith("-I"):
                found.include_folders += map(place, values or [word[2:] or next(words, "")])
            elif option == "define" or word.startswith("-D"):
                found.defines += values or [word[2:]]
            elif _HARMLESS.fullmatch(word):
                continue
            elif word[0] in "+-":
                raise InputError(f"{listing}: the option {word} is not supported; take it out")
            else:
                found.sources.append(place(word))

    read(path, start, ())
    found.sources = list({source.resolve(): source for source in found.sources}.values())
    return found


def _words(listing: Path, base: Path) -> Iterator[str]:
    def variable(use: re.Match[str]) -> str:
        name = use[1] or use[2] or use[3]
        if name not in os.environ:
            raise InputError(f"{listing}: uses the environment variable {name}, which is not set")
        return os.environ[name]

    try:
        text = listing.read_text("utf-8-sig", "surrogateescape")
        for line in map(str.strip, _COMMENT.sub(" ", text).splitlines()):
            # Icarus takes a whole line as a path, spaces and all.
            words = [line] if os.path.isfile(base / line) else shlex.split(line)  # noqa: PTH113
            yield from filter(None, (_VARIABLE.sub(variable, word) for word in words))
    except OSError as error:
        raise InputError(f"{listing}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{listing}: {error}") from None
