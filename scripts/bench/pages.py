"""The manual's tables of results, which the benchmarks write.

A caption marks each such table. It ends a line, and the paragraph after it is the table:

    From `bench.synthesis neue sapphire` (area):

The caption names a benchmark and its parts. The brackets choose among the tables that a part
prints; without them it is the table that has no name. One caption may stand on several pages.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lanner_model.io.files import write_file

ROOT = Path(__file__).parents[2]
NAME_LINE = "Table: "
"""Starts the line that names the table after it, in a part's output."""

_MARKED = re.compile(
    r"(?P<caption>[Ff]rom `bench\.(?P<benchmark>\w+) (?P<parts>[\w -]+)`"
    r"(?: \((?P<name>.+)\))?:\n\n)"
    r"(?P<table>(?:.+\n)+)"
)
_RULE = re.compile(r"(\|:?-+:?)+\|")
_NUMBER = re.compile(r"[-+−–]?[\d.,]*[%×]?( [kM])?")

Row = list[str]


class MissingTableError(Exception):
    """A caption names a table that its part does not print."""


@dataclass
class Table:
    titles: Row
    rows: list[Row] = field(default_factory=list)

    def over(self, earlier: "Table | None") -> "Table":
        """These rows in place of the earlier ones with the same first cell, or else after them."""
        if earlier is None or earlier.titles != self.titles:
            return self
        return Table(self.titles, list({row[0]: row for row in earlier.rows + self.rows}.values()))

    @property
    def markdown(self) -> str:
        """Columns of numbers are aligned on the right."""
        columns = list(zip(self.titles, *self.rows, strict=True))
        numeric = [all(map(_NUMBER.fullmatch, column[1:])) for column in columns]
        rule = "".join("|--:" if right else "|---" for right in numeric) + "|"
        return "\n".join([line(self.titles), rule, *map(line, self.rows), ""])


def line(cells: Row) -> str:
    return f"| {' | '.join(cells)} |"


def tables_in(text: str) -> dict[str, Table]:
    """The tables in a part's output or a piece of a page, by name. Other lines are passed over."""
    tables: dict[str, Table] = {}
    name, current = "", Table([])
    for each in text.splitlines():
        if each.startswith(NAME_LINE):
            name = each.removeprefix(NAME_LINE)
        elif _RULE.fullmatch(each):
            # The line above a rule holds the next table's titles.
            tables[name] = current = Table(current.rows.pop())
            name = ""
        elif each.startswith("|"):
            current.rows.append([cell.strip() for cell in each.split("|")[1:-1]])
    return tables


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def captions() -> Iterator[tuple[str, str]]:
    """The benchmark and the part behind each of the manual's tables."""
    for page in pages():
        for marked in _MARKED.finditer(page.read_text("utf-8")):
            yield from ((marked["benchmark"], part) for part in marked["parts"].split())


def publish(benchmark: str, part: str, output: str) -> list[Path]:
    """Put the tables of a part's `output` under their captions. Returns the pages that changed."""
    tables = tables_in(output)

    def rewritten(marked: re.Match[str]) -> str:
        parts, name = marked["parts"].split(), marked["name"] or ""
        if marked["benchmark"] != benchmark or part not in parts:
            return marked[0]
        if name not in tables:
            raise MissingTableError(f"{part} printed no table for: {marked['caption'].strip()}")
        others_rows = tables_in(marked["table"]).get("") if len(parts) > 1 else None
        return marked["caption"] + tables[name].over(others_rows).markdown

    before = {page: page.read_text("utf-8") for page in pages()}
    after = {page: _MARKED.sub(rewritten, text) for page, text in before.items()}
    changed = [page for page in after if after[page] != before[page]]
    for page in changed:
        write_file(page, after[page])
    return changed
