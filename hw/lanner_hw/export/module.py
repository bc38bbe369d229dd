"""One block, made ready to write: its expressions narrowed and shared, and everything named."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from lanner_hw.export import expression as x
from lanner_hw.export import statements
from lanner_hw.export.expression import Net, Node
from lanner_hw.export.hierarchy import Block, Hierarchy, Process, net_of
from lanner_hw.export.identifiers import Scope
from lanner_hw.export.narrowing import narrow
from lanner_hw.export.sharing import Sharing
from lanner_hw.export.statements import Assign, Rewrite

CLOCKING = "Clock and reset"
_FIRST_PORTS = ("clk", "rst", "test_en")


@dataclass(frozen=True)
class Pin:
    name: str
    node: Node
    is_input: bool
    bus: str = ""


class VerilogModule:
    """`inner` has the modules of the block's children."""

    def __init__(
        self, block: Block, hierarchy: Hierarchy, inner: Mapping[Block, "VerilogModule"]
    ) -> None:
        self.block, self._hierarchy = block, hierarchy
        self.scope = Scope()
        self.names: dict[Node, str] = {}
        self.registers = block.registers()
        self._titles = {
            net: process.title
            for process in block.processes
            for net in map(net_of, statements.targets(process.body))
            if net not in block.members
        }
        self.ports = self._ports()
        self.instances = {child: _pins(child, inner) for child in block.children}
        self.instance_names = {child: self._instance_name(child, inner) for child in block.children}
        self.assigns = _whole_nets(block.assigns)
        self.processes = list(block.processes)
        self._hints: dict[Node, str] = {}
        self.fields: list[Net] = []
        """The wires that name fields of other nets."""
        self._narrow(self._inlined())
        for node in x.walk([*self.registers, *self.assigns, *(node for node, _ in self.uses())]):
            self._name(node)
        for pins in self.instances.values():
            for pin in pins:
                self._name(x.sliced(pin.node)[0])
        self._share()

    def _ports(self) -> list[Pin]:
        """The clock and reset, then each bus, then the other inputs and outputs."""
        block, clocking = self.block, self._hierarchy.clocking
        crossing = block.inputs | block.outputs
        ordered = [net for net in block.members if net in crossing]
        ordered += [net for net in crossing if net not in block.members]
        first: list[tuple[int, Pin]] = []
        buses: list[Pin] = []
        others: list[Pin] = []
        for net in ordered:
            member, is_input = block.members.get(net), net in block.inputs
            if is_input and (net in clocking or net.name in _FIRST_PORTS):
                role = clocking.get(net, net.name)
                alone = sum(clocking.get(each) == role for each in block.inputs) == 1
                self.names[net] = self.scope.claim(role if alone else net.name)
                first.append((_FIRST_PORTS.index(role), Pin(self.names[net], net, True, CLOCKING)))
            else:
                self._name(net)
                bus = member.bus if member else ""
                pin = Pin(
                    self.names[net], net, is_input, f"Bus `{bus}`" if bus else "Other signals"
                )
                (buses if bus else others).append(pin)
        others.sort(key=lambda pin: not pin.is_input)
        return [pin for _, pin in sorted(first, key=lambda pair: pair[0])] + buses + others

    def _instance_name(self, child: Block, inner: Mapping[Block, "VerilogModule"]) -> str:
        """Linters object to an instance that has the name of a signal within it."""
        within = (
            {*child.cell_inputs, *child.cell_outputs} if child.cell else inner[child].scope.taken
        )
        return self.scope.claim(*[child.name] * (child.name not in within), f"u_{child.name}")

    def _name(self, net: Node) -> None:
        if isinstance(net, Net) and net not in self.names:
            wish = self._wish(net) or "unnamed"
            # A suffix tells it from a keyword, or from a net of the same name.
            kinds = {"i": self.block.inputs, "o": self.block.outputs, "q": self.registers}
            suffixed = [f"{wish}_{suffix}" for suffix, nets in kinds.items() if net in nets]
            titles = [self._titles[net]] if net in self._titles else []
            titled = [f"{title}_{wish}" for title in titles if not wish.startswith(title)]
            self.names[net] = self.scope.claim(*titled, wish, (*suffixed, f"{wish}_net")[0])

    def _wish(self, net: Net) -> str:
        block = self.block
        if net in block.members:
            return block.members[net].name
        for child in block.children:
            if net in child.members:
                return f"{child.name}_{child.members[net].name}"
        owner = self._hierarchy.owners.get(net) or self._hierarchy.drivers.get(net)
        if owner and owner not in block.lineage and net not in self._hierarchy.clocking:
            return f"{owner.name}_{net.name}"
        return net.name

    def _inlined(self) -> dict[Node, Node]:
        """Take out the nets that only carry a value to a child or from one, or have no name."""
        block, inlined = self.block, dict[Node, Node]()
        ports = block.inputs | block.outputs
        from_children = {p.node for pins in self.instances.values() for p in pins if not p.is_input}
        from_children -= ports.keys()
        to_children = {net for child in block.children for net in child.members}
        to_children |= self._hierarchy.clocking.keys()
        edges = {edge for process in self.processes for edge in process.edges}
        for net, value in list(self.assigns.items()):
            if not isinstance(net, Net) or (net in edges and not isinstance(value, Net)):
                continue
            if net not in ports and (net in to_children or not net.name):
                inlined[net] = self.assigns.pop(net)
            elif isinstance(value, Net) and value in from_children and value not in inlined:
                inlined[self.assigns.pop(net)] = net
                net.fields = net.fields or value.fields
        return inlined

    def uses(self) -> list[tuple[Node, str]]:
        """Every expression that is read, and the name of what it feeds."""

        def name(target: Node) -> str:
            net = net_of(target)
            field = net.field_at(x.sliced(target)[1], target.width)
            return (self.names.get(net) or self._wish(net)) + (f"_{field.name}" if field else "")

        uses = [(value, name(target)) for target, value in self.assigns.items()]
        for process in self.processes:
            uses += [(edge, "edge") for edge in process.edges]
            for each in statements.flatten(process.body):
                fed = name(statements.targets([each])[0])
                uses.append((each.value if isinstance(each, Assign) else each.test, fed))
        for child, pins in self.instances.items():
            uses += [(pin.node, f"{child.name}_{pin.name}") for pin in pins if pin.is_input]
        return uses

    def _narrow(self, inlined: Mapping[Node, Node]) -> None:
        outputs = [pin.node for pins in self.instances.values() for pin in pins if not pin.is_input]
        built = narrow([*(node for node, _ in self.uses()), *outputs], inlined)
        hints = self._hierarchy.lowering.hints
        self._hints = {new: hints[old] for old, new in built.items() if old in hints and old.args}
        for net in inlined:
            if isinstance(net, Net) and net.name and net in built:
                self._hints.setdefault(built[net], self._wish(net))
        self._apply(built.__getitem__, built.__getitem__)

    def _share(self) -> None:
        named = {
            value: net for net, value in reversed(self.assigns.items()) if isinstance(net, Net)
        }
        sharing = Sharing(self.uses(), named)
        self._apply(sharing.tree, sharing.operand, outputs=False)
        self.assigns |= sharing.definitions
        self.fields = [net for net in sharing.wires if net.name]
        for net in self.fields:
            self.names[net] = self.scope.claim(*sharing.wishes(net, "", self.names))
        hints = {n: self._hints.get(node, "") for n, node in sharing.wires.items() if not n.name}
        # A variable of a loop names many expressions, and none has more right to the name.
        wanted = Counter(w for net in hints for w in sharing.wishes(net, hints[net], self.names))
        for net, hint in hints.items():
            *wishes, last = sharing.wishes(net, hint, self.names)
            self.names[net] = self.scope.claim(*(w for w in wishes if wanted[w] <= 1), last)

    def _apply(self, value: Rewrite, operand: Rewrite, outputs: bool = True) -> None:
        """Rewrite each right-hand side with `value`, and every other expression with `operand`."""
        self.assigns = {target: value(node) for target, node in self.assigns.items()}
        self.processes = [
            Process(
                process.title,
                tuple(map(operand, process.edges)),
                statements.rewrite(process.body, value=value, test=operand),
            )
            for process in self.processes
        ]
        self.instances = {
            child: [replace(p, node=operand(p.node)) if p.is_input or outputs else p for p in pins]
            for child, pins in self.instances.items()
        }


def _whole_nets(assigns: Mapping[Node, Node]) -> dict[Node, Node]:
    """Assign a net at once where its parts are mere wiring, and no field's name would be lost."""
    runs: dict[Net, list[Node]] = defaultdict(list)
    for target in sorted(assigns, key=lambda target: x.sliced(target)[1]):
        runs[net_of(target)].append(target)
    joined: dict[Node, Node] = {}
    for net in dict.fromkeys(map(net_of, assigns)):
        whole = x.concat(assigns[run] for run in runs[net])
        wiring = all(n.op in ("net", "const", "slice", "concat") for n in x.walk([whole]))
        if wiring and whole.width == net.width and not net.fields and net not in x.walk([whole]):
            joined[net] = whole
        else:
            joined |= {run: assigns[run] for run in runs[net]}
    return joined


def _pins(child: Block, inner: Mapping[Block, VerilogModule]) -> list[Pin]:
    if not child.cell:
        return inner[child].ports
    inputs = [Pin(name, node, True) for name, node in child.cell_inputs.items()]
    return inputs + [Pin(name, node, False) for name, node in child.cell_outputs.items()]
