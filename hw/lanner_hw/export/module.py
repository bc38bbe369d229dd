"""One block, made ready to write: its expressions narrowed and shared, and everything named."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from lanner_hw.export import expression as expr
from lanner_hw.export import statements
from lanner_hw.export.expression import Net, Node
from lanner_hw.export.hierarchy import Block, Hierarchy, Process, net_of
from lanner_hw.export.narrowing import narrow
from lanner_hw.export.net_names import NetNames, Pin
from lanner_hw.export.sharing import Sharing
from lanner_hw.export.statements import Assign, Rewrite


class VerilogModule:
    """`inner` has the modules of the block's children."""

    def __init__(
        self, block: Block, hierarchy: Hierarchy, inner: Mapping[Block, "VerilogModule"]
    ) -> None:
        self.block, self._hierarchy = block, hierarchy
        self.names = NetNames(block, hierarchy)
        self.ports = self.names.name_ports()
        self.registers = block.registers()
        self.assigns = _whole_nets(block.assigns)
        self.processes = list(block.processes)
        self.fields: list[Net] = []
        """The wires that name fields of other nets."""
        self.instances: dict[Block, list[Pin]] = {}
        self.instance_names: dict[Block, str] = {}
        for child in block.children:
            self.instances[child] = pins = _cell_pins(child) if child.cell else inner[child].ports
            within = {pin.name for pin in pins} if child.cell else inner[child].names.scope.taken
            self.instance_names[child] = self.names.name_instance(child, within)

        hints = self._narrow(self._inlined())
        for node in expr.walk([*self.registers, *self.assigns, *self._outputs_of_children()]):
            if isinstance(node, Net) and node not in self.names:
                self.names.name_net(node)
        self._share(hints)

    def _outputs_of_children(self) -> list[Node]:
        return [pin.node for pins in self.instances.values() for pin in pins if not pin.is_input]

    def _inlined(self) -> dict[Node, Node]:
        """Take out the nets that only carry a value to a child or from one, or have no name."""
        block, inlined = self.block, dict[Node, Node]()
        ports = block.inputs | block.outputs
        from_children = set(self._outputs_of_children()) - ports.keys()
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
            field = net.field_at(expr.sliced(target)[1], target.width)
            return (self.names.get(net) or self.names.wish(net)) + (
                f"_{field.name}" if field else ""
            )

        uses = [(value, name(target)) for target, value in self.assigns.items()]
        for process in self.processes:
            uses += [(edge, "edge") for edge in process.edges]
            for each in statements.flatten(process.body):
                fed = name(statements.targets([each])[0])
                uses.append((each.value if isinstance(each, Assign) else each.test, fed))
        for child, pins in self.instances.items():
            uses += [(pin.node, f"{child.name}_{pin.name}") for pin in pins if pin.is_input]
        return uses

    def _narrow(self, inlined: Mapping[Node, Node]) -> dict[Node, str]:
        """Returns what the source calls the new expressions."""
        built = narrow([*(node for node, _ in self.uses()), *self._outputs_of_children()], inlined)
        self._apply(built.__getitem__, built.__getitem__)
        source = self._hierarchy.lowering.hints
        hints = {new: source[old] for old, new in built.items() if old in source and old.args}
        for net in inlined:
            if isinstance(net, Net) and net.name and net in built:
                hints.setdefault(built[net], self.names.wish(net))
        return hints

    def _share(self, source_names: Mapping[Node, str]) -> None:
        named = {
            value: net for net, value in reversed(self.assigns.items()) if isinstance(net, Net)
        }
        sharing = Sharing(self.uses(), named)
        self._apply(sharing.tree, sharing.operand, outputs=False)
        self.assigns |= sharing.definitions
        self.fields = [net for net in sharing.wires if net.name]
        for net in self.fields:
            self.names[net] = self.names.scope.claim(*sharing.wishes(net, "", self.names))
        hints = {n: source_names.get(node, "") for n, node in sharing.wires.items() if not n.name}
        # A variable of a loop names many expressions, and none has more right to the name.
        wanted = Counter(w for net in hints for w in sharing.wishes(net, hints[net], self.names))
        for net, hint in hints.items():
            *wishes, last = sharing.wishes(net, hint, self.names)
            self.names[net] = self.names.scope.claim(*(w for w in wishes if wanted[w] <= 1), last)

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
    for target in sorted(assigns, key=lambda target: expr.sliced(target)[1]):
        runs[net_of(target)].append(target)
    joined: dict[Node, Node] = {}
    for net in dict.fromkeys(map(net_of, assigns)):
        whole = expr.concat(assigns[run] for run in runs[net])
        wiring = all(n.op in ("net", "const", "slice", "concat") for n in expr.walk([whole]))
        if wiring and whole.width == net.width and not net.fields and net not in expr.walk([whole]):
            joined[net] = whole
        else:
            joined |= {run: assigns[run] for run in runs[net]}
    return joined


def _cell_pins(child: Block) -> list[Pin]:
    inputs = [Pin(name, node, True) for name, node in child.cell_inputs.items()]
    return inputs + [Pin(name, node, False) for name, node in child.cell_outputs.items()]
