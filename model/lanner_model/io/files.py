"""Writing results so that a failure never costs the user anything they had before."""

import contextlib
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from lanner_model.io.guard import Guard
from lanner_spec.errors import InputError
from lanner_spec.folders import cache_folder

MANIFEST = ".lanner-{job}.json"
"""Lists, in an output folder, the files that one job wrote and the digests they may have."""

_STAGING = ".lanner-staging"
_DRAFT = ".lanner-draft"

StrPath = str | os.PathLike[str]
StrPaths = StrPath | Sequence[StrPath]


def as_paths(given: StrPaths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def check_writable(path: StrPath, inputs: Iterable[object]) -> None:
    """Refuse an output file that cannot be written, before a long job and not after it."""
    path = Path(path)
    Guard(inputs).check(path)
    with _reported(path):
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file to write")
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a regular file; name a file to write")
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not parent.is_dir():
            raise InputError(f"{path}: cannot be written: {parent} is not a folder")
        if not os.access(parent, os.W_OK):
            raise InputError(f"{path}: cannot be written: no permission to write in {parent}")


@contextlib.contextmanager
def atomic_file(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` when the block ends well, and vanishes otherwise."""
    check_writable(path, inputs=())
    target = Path(path).resolve()
    draft = target.with_name(f"{_DRAFT}-{secrets.token_hex(8)}.tmp")
    with _reported(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_file(path: StrPath, content: bytes | str) -> None:
    """Replace `path` with `content` in one step. Text is written as UTF-8."""
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def output_folder(
    path: StrPath, job: str, inputs: Iterable[object], expected: Iterable[str] = ()
) -> Iterator[Path]:
    """An empty folder whose files replace `job`'s earlier output in `path` when the block ends.

    If the block fails, `path` stays as it was. Other files in `path`, those of other jobs too, are
    left alone: where one is in the way, or where the user has edited a file that would go,
    `InputError` names it. The names in `expected` are checked before the block, so that a long job
    is not run in vain.
    """
    from filelock import FileLock, Timeout  # Slow to import, and only folder writers need it.

    folder = Path(path).absolute()
    manifest = folder / MANIFEST.format(job=job)
    guard = Guard(inputs)
    guard.check(Path(path))
    with _reported(path):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{path}: is a file; name a folder to write")
        lock_name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()
        try:
            lock = FileLock(cache_folder("locks") / lock_name).acquire(blocking=False)
        except Timeout:
            raise InputError(f"{path}: another Lanner command is writing this folder") from None
        with lock:
            earlier = _own_files(manifest).keys()
            guard.check(*(folder / name for name in {*expected, *earlier}))
            _check_free(folder, set(expected) - earlier)
            is_new, staging = not folder.exists(), folder / _STAGING
            shutil.rmtree(staging, ignore_errors=True)  # Left by a run that was killed.
            try:
                (staging / "new").mkdir(parents=True)
                yield staging / "new"
                _publish(staging, manifest, guard)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                if is_new:
                    with contextlib.suppress(OSError):
                        folder.rmdir()


def csv_cell(text: str) -> str:
    """`text` as a CSV cell that a spreadsheet shows, and does not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


@contextlib.contextmanager
def _reported(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        if isinstance(error.filename, str | os.PathLike) and not _concerns(error.filename, path):
            raise InputError(f"{error.filename}: {cause}") from error
        raise InputError(f"{path}: cannot be written: {cause}") from error


def _concerns(file: StrPath, output: StrPath) -> bool:
    """Whether `file` is the output, its draft, or a place above or inside it."""
    failed, target = Path(os.path.realpath(file)), Path(os.path.realpath(output))
    return failed.is_relative_to(target) or failed in target.parents or _DRAFT in failed.name


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _own_files(manifest: Path) -> dict[str, str]:
    """The digest of each file that an earlier run of the manifest's job wrote."""
    folder = manifest.parent
    if not manifest.exists():
        return {}
    try:
        listed = {name: list(known) for name, known in json.loads(manifest.read_bytes()).items()}
    except (ValueError, AttributeError, TypeError):
        raise InputError(f"{manifest}: is damaged; write to another folder") from None
    own = {}
    for name, known in listed.items():
        file = folder / name
        if file.is_file() and file.resolve().is_relative_to(folder.resolve()):
            own[name] = _digest(file)
            if own[name] not in known:
                raise InputError(
                    f"{file}: has been edited since Lanner wrote it; "
                    "move it away, or write to another folder"
                )
    return own


def _check_free(folder: Path, names: Iterable[str]) -> None:
    for name in sorted(names):
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name}: was not written by this command and would be overwritten; "
                "move it away, or write to another folder"
            )


def _publish(staging: Path, manifest: Path, guard: Guard) -> None:
    """Swap the old output for the new by renames alone, and undo them if interrupted."""
    folder, fresh = manifest.parent, staging / "new"
    files = sorted(file for file in fresh.rglob("*") if file.is_file())
    new = {file.relative_to(fresh).as_posix(): _digest(file) for file in files}
    old = _own_files(manifest)
    guard.check(*(folder / name for name in new))
    _check_free(folder, new.keys() - old.keys())

    def record(*versions: dict[str, str]) -> None:
        names = sorted({name for version in versions for name in version})
        listed = {name: [each[name] for each in versions if name in each] for name in names}
        write_file(manifest, json.dumps(listed, indent=1) + "\n")

    # Both versions count as Lanner's during the swap, so that a rerun can follow a power cut.
    record(old, new)
    moves = [(folder / name, staging / "old" / name) for name in old]
    moves += [(fresh / name, folder / name) for name in new]
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        record(old)
        raise
    record(new)
    emptied = {parent for name in old for parent in Path(name).parents[:-1]}
    for parent in sorted(emptied, reverse=True):
        with contextlib.suppress(OSError):  # Still in use.
            (folder / parent).rmdir()
