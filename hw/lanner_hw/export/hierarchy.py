"""An elaborated design as a tree of blocks, each with its logic and its ports."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from amaranth import ClockDomain, Fragment, Instance, Module, Signal, Value
from amaranth.hdl._ir import Design
from amaranth.hdl._xfrm import TransformedElaboratable
from amaranth.lib import wiring

from lanner_hw.export import expression as expr
from lanner_hw.export import statements
from lanner_hw.export.expression import Net, Node
from lanner_hw.export.lowering import Lowering
from lanner_hw.export.statements import Assign, Body, Branch


@dataclass
class Process:
    """An `always` block on a rising edge."""

    title: str
    edges: tuple[Node, ...]
    """The clock, and the reset if that is asynchronous."""
    body: Body


@dataclass(frozen=True)
class Member:
    """A port that a block declares."""

    bus: str
    name: str
    is_input: bool


@dataclass(eq=False)
class Block:
    """An instance of a module; or, with `cell` set, of a module that is written by hand."""

    name: str
    parent: "Block | None"
    source: type | None
    """None for a bare `Module`."""
    children: list["Block"] = field(default_factory=list)
    members: dict[Net, Member] = field(default_factory=dict)
    inputs: dict[Net, None] = field(default_factory=dict)
    outputs: dict[Net, None] = field(default_factory=dict)
    assigns: dict[Node, Node] = field(default_factory=dict)
    """The expression of each net, or run of a net's bits, that is not a register."""
    processes: list[Process] = field(default_factory=list)
    cell: str = ""
    parameters: Mapping[str, object] = field(default_factory=dict)
    cell_inputs: dict[str, Node] = field(default_factory=dict)
    cell_outputs: dict[str, Node] = field(default_factory=dict)

    @property
    def lineage(self) -> list["Block"]:
        """The blocks from the top down to this one."""
        return [*self.parent.lineage, self] if self.parent else [self]

    def descend(self) -> Iterator["Block"]:
        """Every block within this one, each after its children, and then itself."""
        for child in self.children:
            yield from child.descend()
        yield self

    def reads(self) -> list[Node]:
        """The expressions of its own logic, and of its cells' inputs."""
        read = list(self.assigns.values())
        for process in self.processes:
            read += process.edges
            for each in statements.flatten(process.body):
                read.append(each.value if isinstance(each, Assign) else each.test)
        return read + [value for child in self.children for value in child.cell_inputs.values()]

    def registers(self) -> dict[Net, None]:
        targets = (t for process in self.processes for t in statements.targets(process.body))
        return dict.fromkeys(map(net_of, targets))

    def cell_targets(self) -> list[Node]:
        return [target for child in self.children for target in child.cell_outputs.values()]


def net_of(target: Node) -> Net:
    net = expr.sliced(target)[0]
    assert isinstance(net, Net), "a cell's output must be a signal or a slice of one"
    return net


class Hierarchy:
    """The blocks of `design`, from `top` down."""

    def __init__(self, design: Design, lowering: Lowering) -> None:
        self.lowering = lowering
        self.drivers: dict[Net, Block] = {}
        self.owners: dict[Net, Block] = {}
        """The block that declares a net as its port."""
        self.clocking: dict[Net, str] = {}
        """For the nets of clock domains, "clk" or "rst"."""
        self.top = self._block(design.fragment, "", None)
        for name, signal, _ in design.ports:
            self.top.members.setdefault(lowering.net(signal), Member("", name, is_input=True))
        self._give_each_net_one_driver()
        self._route()

    def _block(self, fragment: Fragment, name: str, parent: Block | None) -> Block:
        origin = _origin(fragment)
        block = Block(name, parent, type(origin) if origin else None)
        if isinstance(origin, wiring.Component):
            for path, member, port in origin.signature.flatten(origin):
                if isinstance(signal := Value.cast(port), Signal) and len(signal):
                    self.lowering.describe(signal, member.shape)
                    bus = str(path[0]) if len(path) > 1 else ""
                    flat, is_input = "_".join(map(str, path)), member.flow == wiring.In
                    block.members[self.lowering.net(signal)] = Member(bus, flat, is_input)
                    self.owners[self.lowering.net(signal)] = block
        if isinstance(fragment, Instance):
            block.cell, block.parameters = fragment.type, fragment.parameters
            for pin, (value, way) in fragment.ports.items():
                pins = block.cell_inputs if way == "i" else block.cell_outputs
                pins[pin] = self.lowering.value(value)
        elif type(fragment) is not Fragment:
            raise NotImplementedError(f"no Verilog for {name}, a {type(fragment).__name__}")
        for domain in fragment.domains.values():
            for role, signal in (("clk", domain.clk), ("rst", domain.rst)):
                if signal is not None:
                    self.clocking[self.lowering.net(signal)] = role

        self._add_logic(block, fragment, "")
        for inner, inner_name, _ in fragment.subfragments:
            # A bare `Module` on the same clock, such as a pipeline's, is no block of its own.
            bare = type(inner) is Fragment and not _origin(inner) and not inner.subfragments
            if bare and inner.domain_renames == fragment.domain_renames:
                self._add_logic(block, inner, inner_name or "")
            else:
                block.children.append(self._block(inner, inner_name or "block", block))
        return block

    def _add_logic(self, block: Block, fragment: Fragment, title: str) -> None:
        for domain_name, source in fragment.statements.items():
            body = self.lowering.body(source)
            run_of = _runs(statements.targets(body))
            runs = {run: self.lowering.initial(run) for run in run_of.values()}
            if domain_name == "comb":
                statements.settle(body, runs, run_of.__getitem__)
                block.assigns |= runs
            elif body:
                block.processes += self._clocked(title, body, runs, fragment.domains[domain_name])

    def _clocked(
        self, title: str, body: Body, runs: Iterable[Node], domain: ClockDomain
    ) -> list[Process]:
        if domain.clk_edge != "pos":
            raise NotImplementedError("no Verilog for a falling clock edge")
        clock, signals = self.lowering.net(domain.clk), self.lowering.signals
        reset = expr.const(0, 1) if domain.rst is None else self.lowering.net(domain.rst)
        with_reset = _joined([run for run in runs if not signals[net_of(run)].reset_less])
        resets = [Assign(run, self.lowering.initial(run)) for run in with_reset]
        if not domain.async_reset or not resets:
            return [Process(title, (clock,), _with_reset(body, reset, resets))]
        nets = set(map(net_of, with_reset))
        running = statements.gather(statements.only(body, lambda target: net_of(target) in nets))
        rest = statements.gather(statements.only(body, lambda target: net_of(target) not in nets))
        processes = [Process(title, (clock, reset), [Branch(reset, [resets], running)])]
        return [*processes, Process(title, (clock,), rest)] if rest else processes

    def _give_each_net_one_driver(self) -> None:
        """Where a net's bits have several sources, a wire gathers them from nets of their own."""
        sources: dict[Net, list[tuple[Block, Process | None, Node]]] = defaultdict(list)
        for block in self.top.descend():
            for target in (*block.assigns, *block.cell_targets()):
                sources[net_of(target)].append((block, None, target))
            for process in block.processes:
                for run in _joined(list(_runs(statements.targets(process.body)).values())):
                    sources[net_of(run)].append((block, process, run))
        for net, found in sources.items():
            home, clocked, _ = min(found, key=lambda source: source[1] is not None)
            self.drivers[net] = home
            gaps = _gaps(net, [run for _, _, run in found])
            if clocked and len(found) == 1 and not gaps:
                continue
            home.assigns |= {gap: self.lowering.initial(gap) for gap in gaps}
            for block, clocked, run in found:
                if clocked or block is not home:
                    home.assigns[run] = self._split_off(block, clocked, run)

    def _split_off(self, block: Block, process: Process | None, run: Node) -> Net:
        net, low = net_of(run), expr.sliced(run)[1]
        known = net.field_at(low, run.width)
        name = known.name if known else f"from{low}" if low else "low"
        piece = Net("net", run.width, name=f"{net.name}_{name}")
        self.drivers[piece] = block

        def move(target: Node) -> Node:
            whole, start = expr.sliced(target)
            inside = whole is net and low <= start < low + run.width
            return expr.bits(piece, start - low, start - low + target.width) if inside else target

        if process:
            process.body = statements.rewrite(process.body, target=move)
        block.assigns = {move(target): value for target, value in block.assigns.items()}
        for cell in block.children:
            cell.cell_outputs = {pin: move(target) for pin, target in cell.cell_outputs.items()}
        return piece

    def _route(self) -> None:
        """Make each net a port of every block between its driver and its users."""
        users: dict[Net, list[Block]] = defaultdict(list)
        for block in self.top.descend():
            for net in block.members if not block.cell else ():
                users[net] += block.lineage[-2:]
            for node in expr.walk(block.reads()):
                if isinstance(node, Net):
                    users[node].append(block)
        for net, blocks in users.items():
            member = self.top.members.get(net)
            if net not in self.drivers and not (member and member.is_input):
                self._tie_off(net, blocks)
            inside = self.drivers[net].lineage if net in self.drivers else []
            lineages = [block.lineage for block in blocks]
            if member:  # It has a user outside every block.
                lineages.append([])
            for lineage in lineages:
                for block in lineage:
                    if block not in inside:
                        block.inputs[net] = None
                for block in inside:
                    if block not in lineage:
                        block.outputs[net] = None

    def _tie_off(self, net: Net, users: list[Block]) -> None:
        """A net that nothing drives keeps its initial value."""
        owners = (b for b in users if net in b.members and not b.members[net].is_input)
        home = next(owners, min(users, key=lambda block: len(block.lineage)))
        self.drivers[net] = home
        home.assigns[net] = self.lowering.initial(net)


def _origin(fragment: Fragment) -> object:
    """The object whose `elaborate` made `fragment`."""
    origins = fragment.origins or ()
    return next((o for o in origins if not isinstance(o, Module | TransformedElaboratable)), None)


def _runs(targets: list[Node], slack: int = 0) -> dict[Node, Node]:
    """For each target, the run of bits that it makes up with all those that it overlaps."""
    by_net: dict[Node, list[Node]] = defaultdict(list)
    for target in dict.fromkeys(targets):
        by_net[net_of(target)].append(target)
    run_of: dict[Node, Node] = {}
    for net, parts in by_net.items():
        groups: list[tuple[int, int, list[Node]]] = []
        for part in sorted(parts, key=lambda part: expr.sliced(part)[1]):
            low = expr.sliced(part)[1]
            start, stop, group = (
                groups.pop() if groups and low < groups[-1][1] + slack else (low, low, [])
            )
            groups.append((start, max(stop, low + part.width), [*group, part]))
        run_of |= {part: expr.bits(net, low, high) for low, high, group in groups for part in group}
    return run_of


def _joined(runs: list[Node]) -> list[Node]:
    """The runs, with those that touch made one."""
    return list(dict.fromkeys(_runs(runs, slack=1).values()))


def _gaps(net: Net, runs: list[Node]) -> list[Node]:
    """The runs of `net` that are none of `runs`."""
    gaps, reached = [], 0
    for low, width in [*sorted((expr.sliced(run)[1], run.width) for run in runs), (net.width, 0)]:
        if low < reached:
            raise ValueError(f"bit {low} of {net.name} has two drivers")
        if low > reached:
            gaps.append(expr.bits(net, reached, low))
        reached = low + width
    return gaps


def _with_reset(body: Body, reset: Node, resets: Body) -> Body:
    """The reset comes last, so it wins. A `ResetInserter` before it shares its `if`."""
    while body and isinstance(last := body[-1], Branch):
        same = len(last.arms[0]) == len(resets) and all(each in last.arms[0] for each in resets)
        if last.keys or last.otherwise or not same:
            break
        body, reset = body[:-1], expr.binary("|", reset, last.test)
    return [*statements.gather(body), *statements.when(reset, resets)]
