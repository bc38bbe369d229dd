"""The small networks of a FALCON tree, and where their outputs lead."""

from dataclasses import dataclass

from lanner_model.models.layer import Layer
from lanner_spec.neue.formats import SCORE_ONE


@dataclass(frozen=True)
class Route:
    """Where one output of a node leads: to a class, to a later group, or to either.

    With both, the class is the answer (an early exit) if the group's highest score leads its
    second highest by at least `sure`, in score units.
    """

    label: int | None = None
    child: int | None = None
    sure: int = 0

    def describe(self, classes: tuple[str, ...]) -> str:
        if self.label is None:
            return f"group {self.child}"
        if self.child is None:
            return classes[self.label]
        lead = f"{self.sure / SCORE_ONE:.3g}"
        return f"{classes[self.label]} if it leads by {lead}, else group {self.child}"


@dataclass(frozen=True, eq=False)
class Node:
    """Layers that run in order. The last is dense and gives one score for each route."""

    layers: tuple[Layer, ...]
    routes: tuple[Route, ...]

    @property
    def name(self) -> str:
        return self.layers[-1].name


Group = tuple[Node, ...]
