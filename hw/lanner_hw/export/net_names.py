"""The names of a module's ports, instances and nets."""

from collections.abc import Collection
from dataclasses import dataclass

from lanner_hw.export import statements
from lanner_hw.export.expression import Net, Node
from lanner_hw.export.hierarchy import Block, Hierarchy, net_of
from lanner_hw.export.identifiers import Scope

_CLOCKING = ("clk", "rst", "test_en")


@dataclass(frozen=True)
class Pin:
    """A module's port, or what an instance connects to it."""

    name: str
    node: Node
    is_input: bool
    group: str = ""


class NetNames(dict[Node, str]):
    """The name of each net within one block. Those that are named first get their wishes."""

    def __init__(self, block: Block, hierarchy: Hierarchy) -> None:
        self.scope = Scope()
        self._block, self._hierarchy = block, hierarchy
        self._process_titles = {
            net_of(target): process.title
            for process in block.processes
            for target in statements.targets(process.body)
        }

    def name_ports(self) -> list[Pin]:
        """The clock and reset, then each bus, then the other inputs and outputs."""
        block = self._block
        crossing = block.inputs | block.outputs
        nets = [net for net in block.members | crossing if net in crossing]
        pins = []
        for role in _CLOCKING:
            found = [n for n in block.inputs if self._hierarchy.clocking.get(n, n.name) == role]
            for net in found:
                self[net] = self.scope.claim(role if len(found) == 1 else net.name)
                pins.append(Pin(self[net], net, True, "Clock and reset"))
        others = []
        for net in [net for net in nets if net not in self]:
            self.name_net(net)
            if net in block.members and (bus := block.members[net].bus):
                pins.append(Pin(self[net], net, net in block.inputs, f"Bus `{bus}`"))
            else:
                others.append(Pin(self[net], net, net in block.inputs, "Other signals"))
        return pins + sorted(others, key=lambda pin: not pin.is_input)

    def name_instance(self, child: Block, within: Collection[str]) -> str:
        """Linters object to an instance that has one of the names `within` it."""
        prefixed = f"u_{child.name}"
        return self.scope.claim(prefixed if child.name in within else child.name, prefixed)

    def name_net(self, net: Net) -> None:
        """A suffix tells a net from a keyword, or from another net of its name."""
        block, wish = self._block, self.wish(net) or "unnamed"
        title = self._process_titles.get(net, "")
        if net not in block.members and not wish.startswith(title):
            wish = f"{title}_{wish}"
        kinds: dict[str, Collection[Net]] = {
            "i": block.inputs,
            "o": block.outputs,
            "q": self._process_titles,
        }
        suffix = next((suffix for suffix, nets in kinds.items() if net in nets), "net")
        self[net] = self.scope.claim(wish, f"{wish}_{suffix}")

    def wish(self, net: Net) -> str:
        """The source's name for `net`; after that of its owner, if that is another block."""
        block, hierarchy = self._block, self._hierarchy
        if net in block.members:
            return block.members[net].name
        for child in block.children:
            if net in child.members:
                return f"{child.name}_{child.members[net].name}"
        owner = hierarchy.owners.get(net) or hierarchy.drivers.get(net)
        if owner and owner not in block.lineage and net not in hierarchy.clocking:
            return f"{owner.name}_{net.name}"
        return net.name
