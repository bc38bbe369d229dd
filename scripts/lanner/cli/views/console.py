"""Printing that keeps users' text as text: nothing is read as Rich markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def say(text: str = "") -> None:
    """Print a line, unwrapped."""
    Console().print(Text(text), soft_wrap=True)


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column names its rows. An empty `header` is left out."""
    table = Table(box=box.SIMPLE_HEAD, show_header=bool(header), show_edge=False)
    cells = [[Text(str(cell)) for cell in row] for row in rows]
    for n, name in enumerate(header or [""] * max(map(len, cells), default=0)):
        table.add_column(Text(name), justify="right" if n and header else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    console = Console()
    console.print(Text(title, "bold"), table, "", sep="")
