"""Assignments under conditions. The last one that applies wins."""

import functools
from collections import ChainMap
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass

from lanner_hw.export import expression as expr
from lanner_hw.export.expression import Keys, Node


@dataclass(frozen=True)
class Assign:
    target: Node
    """A net, or a slice of one."""
    value: Node


@dataclass(frozen=True)
class Branch:
    """A `case` on `test`; or, with no `keys`, an `if` with one arm."""

    test: Node
    arms: Sequence["Body"]
    otherwise: "Body" = ()
    keys: Sequence[Keys] = ()


Body = Sequence[Assign | Branch]
Rewrite = Callable[[Node], Node]


def same(node: Node) -> Node:
    return node


def when(test: Node, then: Body, otherwise: Body = ()) -> Body:
    """An `if`, in its plainest form."""
    if test.op == "const":
        return then if test.value else otherwise
    if not then:
        return when(expr.invert(test), otherwise) if otherwise else []
    match then:
        case [Branch(inner, [body], [], [])] if not otherwise:
            return [Branch(expr.binary("&", test, inner), [body])]
    return [Branch(test, [then], otherwise)]


def flatten(body: Body) -> Iterator[Assign | Branch]:
    for statement in body:
        yield statement
        if isinstance(statement, Branch):
            for arm in (*statement.arms, statement.otherwise):
                yield from flatten(arm)


def targets(body: Body) -> list[Node]:
    return [each.target for each in flatten(body) if isinstance(each, Assign)]


def only(body: Body, wanted: Callable[[Node], bool]) -> Body:
    """`body` with no assignments but those to `wanted` targets."""
    kept: list[Assign | Branch] = []
    for each in body:
        if isinstance(each, Assign):
            kept += [each] if wanted(each.target) else []
        elif any(map(wanted, targets([each]))):
            *arms, otherwise = (only(arm, wanted) for arm in (*each.arms, each.otherwise))
            case = [Branch(each.test, arms, otherwise, each.keys)]
            kept += case if each.keys else when(each.test, arms[0], otherwise)
    return kept


def gather(body: Body) -> Body:
    """`body` with each plain `if` moved into an earlier one on the same test, where it can be."""
    gathered: list[Assign | Branch] = []
    open_ifs: dict[Node, int] = {}
    last_write: dict[Node, int] = {}
    for each in body:
        written = [expr.sliced(target)[0] for target in targets([each])]
        place = len(gathered)
        if isinstance(each, Branch) and not each.keys and not each.otherwise:
            if open_ifs.get(each.test, -1) >= max(last_write.get(net, 0) for net in written):
                place = open_ifs[each.test]
                earlier = gathered[place]
                assert isinstance(earlier, Branch)
                each = Branch(each.test, [gather([*earlier.arms[0], *each.arms[0]])])
            open_ifs[each.test] = place
        gathered[place : place + 1] = [each]
        last_write |= dict.fromkeys(written, place)
    return gathered


def rewrite(
    body: Body, *, target: Rewrite = same, value: Rewrite = same, test: Rewrite = same
) -> Body:
    inner = functools.partial(rewrite, target=target, value=value, test=test)
    return [
        Assign(target(each.target), value(each.value))
        if isinstance(each, Assign)
        else Branch(test(each.test), list(map(inner, each.arms)), inner(each.otherwise), each.keys)
        for each in body
    ]


def settle(body: Body, values: MutableMapping[Node, Node], run_of: Rewrite) -> None:
    """Apply combinational statements to `values`, which has an expression for each run of bits."""
    for statement in body:
        if isinstance(statement, Assign):
            run = run_of(statement.target)
            low = expr.sliced(statement.target)[1] - expr.sliced(run)[1]
            above = expr.bits(values[run], low + statement.value.width, run.width)
            values[run] = expr.concat([expr.bits(values[run], 0, low), statement.value, above])
            continue
        bodies = [*statement.arms, statement.otherwise]
        outcomes = [ChainMap({}, values) for _ in bodies]
        for arm, outcome in zip(bodies, outcomes, strict=True):
            settle(arm, outcome, run_of)
        for run in dict.fromkeys(run for outcome in outcomes for run in outcome.maps[0]):
            *arms, otherwise = (outcome[run] for outcome in outcomes)
            if statement.keys:
                keyed = zip(statement.keys, arms, strict=True)
                values[run] = expr.case(statement.test, keyed, otherwise)
            else:
                values[run] = expr.mux(statement.test, arms[0], otherwise)
