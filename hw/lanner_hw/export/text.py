"""The text of one module's file."""

import inspect
import itertools
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from lanner_hw.export import expression as expr
from lanner_hw.export.expression import Node
from lanner_hw.export.hierarchy import Block, Process, net_of
from lanner_hw.export.module import VerilogModule
from lanner_hw.export.statements import Assign, Branch
from lanner_hw.export.syntax import COLUMNS, INDENT, Syntax, vector, wrap

NO_TIMESCALE = "/* verilator lint_off TIMESCALEMOD */  // No delays, so any timescale will do."
_ASCII = str.maketrans(
    {"×": "x", "·": "*", "−": "-", "–": "-", "±": "+-", "≤": "<=", "≥": ">=", "≈": "~", "…": "..."}
    | {
        "⌊": "floor(",
        "⌋": ")",
        "⌈": "ceil(",
        "⌉": ")",
        "√": "sqrt ",
        "‖": "|",
        "²": "^2",
        "→": "->",
    }
    | {"Σ": "sum ", "α": "alpha", "γ": "gamma", "δ": "delta", "µ": "u", "μ": "mu", "σ": "sigma"}
)
"""Some tools read nothing else, even in a comment."""


def module_text(module: VerilogModule, name: str, types: Mapping[Block, str]) -> str:
    """`types` has the module name of each child."""
    syntax = Syntax(module.names)
    logic = _Logic(module, syntax)
    sections = [
        *logic.declarations(),
        *logic.definitions(),
        *(_always(process, syntax) for process in module.processes),
        *(_instance(module, child, types[child], syntax) for child in module.instances),
        _unused(module, syntax),
    ]
    constants = [
        f"{INDENT}localparam [{node.width - 1}:0] {label} = {node.width}'d{node.value};"
        for label, node in sorted(
            syntax.labels.items(), key=lambda item: (item[0].partition("_")[0], item[1].value)
        )
    ]
    lines = [
        *_heading(module.block),
        "",
        NO_TIMESCALE,
        f"module {name} (",
        *_ports(module, logic.variables),
        ");",
        *(line for section in (constants, *sections) if section for line in ("", *section)),
        "",
        "endmodule",
    ]
    return "\n".join(lines) + "\n"


def _heading(block: Block) -> list[str]:
    source = next(each.source for each in reversed(block.lineage) if each.source)
    if block.source:
        about = inspect.getdoc(source) if source.__doc__ else sys.modules[source.__module__].__doc__
    else:
        about = f"A part of {source.__name__}."
    if not source.__module__.startswith(
        "lanner"
    ):  # a library's docstring goes on to its Python API
        about = (about or "").partition("\n\n")[0]
    path = source.__module__.replace(".", "/")
    text = (
        f"{about or source.__name__}\n\nGenerated from {source.__name__} in {path}.py; do not edit."
    )
    lines = []
    for paragraph in text.translate(_ASCII).encode("ascii", "namereplace").decode().split("\n\n"):
        is_prose = not any(line.startswith((" ", "-")) for line in paragraph.splitlines())
        lines += [
            *(textwrap.wrap(paragraph, COLUMNS - 3) if is_prose else paragraph.split("\n")),
            "",
        ]
    return [f"// {line}".rstrip() for line in lines[:-1]]


def _note(net: Node) -> str:
    return "  // signed" if net.signed else ""


def _ports(module: VerilogModule, variables: Iterable[Node]) -> Iterator[str]:
    size = max((len(vector(port.node.width)) for port in module.ports), default=0)
    for number, (group, ports) in enumerate(
        itertools.groupby(module.ports, lambda port: port.group)
    ):
        if number:
            yield ""
        yield f"{INDENT * 2}// {group}"
        for port in ports:
            way = "input " if port.is_input else "output"
            kind = "reg " if port.node in variables else "wire"
            words = filter(None, (way, kind, vector(port.node.width).rjust(size), port.name))
            comma = "" if port is module.ports[-1] else ","
            yield f"{INDENT * 2}{' '.join(words)}{comma}{_note(port.node)}"


class _Logic:
    """The nets of a module, and the expressions of those that are not registers.

    A wire is declared where it is defined, after the wires that it reads. All logic is continuous,
    but for a choice among many, which is a `case` in an `always @*` block.
    """

    def __init__(self, module: VerilogModule, syntax: Syntax) -> None:
        self._module, self._syntax = module, syntax
        self._runs: dict[Node, list[Node]] = defaultdict(list)
        for target in module.assigns:
            self._runs[net_of(target)].append(target)
        cases = [net for net, value in module.assigns.items() if value.op == "case"]
        self.variables = {*module.registers, *cases}
        self._fields: dict[Node, list[Node]] = defaultdict(list)
        for field in sorted(module.fields, key=lambda field: expr.sliced(module.assigns[field])[1]):
            self._fields[net_of(module.assigns[field])].append(field)
            del self._runs[field]
        self._order = [net for net in expr.walk(self._runs, self._reads) if net in self._runs]
        self._declared = {port.node for port in module.ports}

    def _reads(self, node: Node) -> Sequence[Node]:
        assigns = self._module.assigns
        return [assigns[run] for run in self._runs.get(node, [node]) if run in assigns] or node.args

    def _declare(self, title: str, nets: Iterable[Node]) -> list[str]:
        new = [net for net in dict.fromkeys(nets) if net not in self._declared]
        self._declared.update(new)
        size = max((len(vector(net.width)) for net in new), default=0)
        lines = [f"{INDENT}// {title}"] if title and new else []
        for net in new:
            kind = "reg" if net in self.variables else "wire"
            words = filter(None, (kind, vector(net.width).rjust(size), self._module.names[net]))
            lines.append(f"{INDENT}{' '.join(words)};{_note(net)}")
        return lines + self._name_fields(new)

    def _name_fields(self, nets: Iterable[Node]) -> list[str]:
        fields = [field for net in nets for field in self._fields.pop(net, ())]
        return [line for field in fields for line in self._wire(field)]

    def _wire(self, net: Node) -> list[str]:
        self._declared.add(net)
        start = f"{INDENT}wire {vector(net.width)}".rstrip()
        lines = self._syntax.assignment(f"{start} ", net, "=", self._module.assigns[net])
        lines[-1] += _note(net)
        return lines + self._name_fields([net])

    def declarations(self) -> Iterator[list[str]]:
        module = self._module
        if fields := self._name_fields(port.node for port in module.ports):
            yield [f"{INDENT}// Fields of the ports", *fields]
        yield self._declare("Registers", module.registers)
        for child, pins in module.instances.items():
            outputs = (net_of(pin.node) for pin in pins if not pin.is_input)
            yield self._declare(f"From {module.instance_names[child]}", outputs)

    def definitions(self) -> Iterator[list[str]]:
        lines: list[str] = []
        for net in self._order:
            runs, assigns = (
                sorted(self._runs[net], key=lambda r: expr.sliced(r)[1]),
                self._module.assigns,
            )
            # Only where some bits of a net depend on others is a net read before its definition.
            read = expr.walk(self._reads(net), lambda n: () if n in self._runs else self._reads(n))
            lines += self._declare("", (each for each in read if each in self._runs))
            if net in self.variables:
                yield lines
                yield [*self._declare("", [net]), *self._case(net, assigns[net])]
                lines = []
            elif net not in self._declared and runs == [net]:
                lines += self._wire(net)
            else:
                lines += self._declare("", [net])
                for run in runs:
                    lines += self._syntax.assignment(f"{INDENT}assign ", run, "=", assigns[run])
        yield lines

    def _case(self, net: Node, choice: Node) -> list[str]:
        test, *values = choice.args
        default, *arms = ([Assign(net, value)] for value in values)
        body = self._syntax.body([Branch(test, arms, default, choice.keys)], INDENT * 2, "=")
        return [f"{INDENT}always @* begin", *body, f"{INDENT}end"]


def _always(process: Process, syntax: Syntax) -> list[str]:
    edges = " or ".join(f"posedge {syntax.expression(edge)}" for edge in process.edges)
    return [
        *([f"{INDENT}// {process.title}"] if process.title else []),
        f"{INDENT}always @({edges}) begin",
        *syntax.body(process.body, INDENT * 2),
        f"{INDENT}end",
    ]


def _instance(module: VerilogModule, child: Block, kind: str, syntax: Syntax) -> list[str]:
    pins, name = module.instances[child], module.instance_names[child]
    settings = ", ".join(f".{key}({value})" for key, value in child.parameters.items())
    lines = wrap(
        f"{INDENT}{kind} #({settings}) {name} (" if settings else f"{INDENT}{kind} {name} ("
    )
    size = max((len(pin.name) for pin in pins), default=0)
    for pin in pins:
        comma = "" if pin is pins[-1] else ","
        lines += wrap(f"{INDENT * 2}.{pin.name:{size}}({syntax.expression(pin.node)}){comma}")
    return [*lines, f"{INDENT});"]


def _unused(module: VerilogModule, syntax: Syntax) -> list[str]:
    """A sink for the bits that nothing reads. Linters know it by its name."""
    read: dict[Node, int] = defaultdict(int)
    roots = [node for node, _ in module.uses()]
    roots += [port.node for port in module.ports if not port.is_input]
    operands = (each for node in expr.walk(roots) if node.op != "slice" for each in node.args)
    for node in (*roots, *operands):
        net, low = expr.sliced(node)
        read[net] |= (1 << node.width) - 1 << low
    idle = [
        expr.bits(net, *run.span())
        for net in module.names
        for run in re.finditer("0+", f"{read[net]:0{net.width}b}"[::-1])
    ]
    if not idle:
        return []
    return wrap(f"{INDENT}wire unused = &{{1'b0, {', '.join(map(syntax.expression, idle))}}};")
