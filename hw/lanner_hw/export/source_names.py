"""What the source calls its expressions.

Amaranth keeps the names of signals only. In `push = valid & ~full`, the name is that of a Python
variable, so variables are watched while the design is elaborated.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TYPE_CHECKING

from amaranth import Signal, Value
from amaranth.lib import data

if TYPE_CHECKING:
    from _typeshed import TraceFunction

_SAYS_NOTHING = {"value", "each", "flag", "part", "result", "source", "sink"}
_SHORTEST = 3


class SourceNames:
    """Watches the code of this package, and that of `module`."""

    def __init__(self, module: str) -> None:
        self._module = module
        self.views: dict[int, data.View] = {}
        """Variables that give a value fields."""
        self._seen: dict[int, tuple[str, FrameType, Value]] = {}
        self._running: set[FrameType] = set()

    def of(self, value: Value) -> str:
        """The variable that held `value`, or an empty string."""
        return self._seen.get(_identity(value), ("",))[0]

    @contextmanager
    def watching(self) -> Iterator[None]:
        debugger = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(debugger)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> "TraceFunction | None":
        if not frame.f_globals.get("__name__", "").startswith(("lanner_hw.", self._module)):
            return None
        self._running.add(frame)
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, argument: object) -> "TraceFunction":
        code = frame.f_code
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        for name, held in frame.f_locals.items():
            if isinstance(held, data.View):
                self.views.setdefault(id(held), held)
                held = held.as_value()
            is_vague = name in _SAYS_NOTHING or len(name) < _SHORTEST
            if name in parameters or (is_vague and not isinstance(held, Signal)):
                continue
            if isinstance(held, list):
                for number, item in enumerate(held):
                    self._note(f"{name}{number}", item, frame)
            else:
                self._note(name, held, frame)
        if event == "return":
            self._running.discard(frame)
        return self._on_line

    def _note(self, name: str, held: object, frame: FrameType) -> None:
        """The first name stays, but a caller's name replaces that of a function it called."""
        if isinstance(held, Value):
            earlier = self._seen.get(_identity(held))
            if not earlier or earlier[1] not in self._running:
                self._seen[_identity(held)] = name, frame, held


def _identity(value: Value) -> int:
    """Amaranth copies expressions as it resolves clock domains. Copies share this one tuple."""
    return id(value.src_loc)  # type: ignore[attr-defined]
