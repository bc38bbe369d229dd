"""The names that people give to the parts of a data set."""

import functools
import re
from collections.abc import Sequence
from typing import Literal

Part = Literal["train", "validation", "test"]

_WORDS: dict[str, Part] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout"), "test"),
}
_FILLER = "set|data|dataset|images?|imgs?|split|part|files|list|labels|public|private"
_PLAIN = re.compile(rf"(?:{_FILLER})*({'|'.join(_WORDS)})(?:{_FILLER})*")


class UnknownPartError(ValueError):
    """The entry at `row` of a split names no part."""

    def __init__(self, row: int, name: str) -> None:
        super().__init__(f"is {name!r}; it needs train, val or test")
        self.row = row


@functools.lru_cache(maxsize=64)
def part_named(name: str) -> Part | None:
    """The part that a name means and nothing more: `val`, `Training Set`, `test2017`."""
    match = _PLAIN.fullmatch("".join(filter(str.isalpha, name.casefold())))
    return _WORDS[match[1]] if match else None


def part_mentioned(name: str) -> tuple[Part, list[str]] | None:
    """The part that one word of a name means, and its other words: `seg_train`, `test tube`."""
    words = [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    for word in words:
        if part := part_named(word):
            return part, [other for other in words if other != word]
    return None


def rows_by_part(names: Sequence[str]) -> dict[Part, list[int]]:
    """Where each part's name stands in `names`."""
    rows: dict[Part, list[int]] = {}
    for row, name in enumerate(names):
        if (part := part_named(name)) is None:
            raise UnknownPartError(row, name)
        rows.setdefault(part, []).append(row)
    return rows
