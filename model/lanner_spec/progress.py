"""How long jobs report their progress, without knowing who listens."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a task's name, the steps done and the steps in all (0 when unknown)."""


def quiet(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
