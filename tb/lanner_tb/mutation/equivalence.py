"""Proves that a seeded fault can never show outside the core.

The good and the faulty core start in the same state, whichever that is, and get the same inputs.
RAMs are cut out: their read data is one more input, and their pins are outputs. Every output must
agree in every cycle, but for pins that nothing looks at: a RAM's while it is not enabled, its data
while it is not written, and a trace channel's while it is not valid.

Some registers may differ, such as one that holds data while its valid bit is low. The proof finds
that set by trial, and shows that all the others, and the outputs, stay equal: by induction from any
state, or else by reachability from the cycle after a reset.
"""

import functools
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from lanner_spec.streams import TRACE_BITS
from lanner_tb.cache import cached
from lanner_tb.design import Design
from lanner_tb.mutation.aig import FALSE, TRUE, Aig
from lanner_tb.native import FAULT_SELECT
from lanner_tb.tools import run_tool
from lanner_tb.yosys import program, run_yosys

_DEEPEST = 6
"""Cycles of induction. A fault that needs more, or more differing registers, is not equivalent."""
_DEEPEST_QUICKLY = 1
_MOST_DIFFERING = 200
_NEAREST = (100, 600)
_SECONDS = 2

# A black box's ports lose their widths when they are exposed, so each has one bit.
_CELLS = """
(* blackbox, keep *) module pin_out(input value); endmodule
(* blackbox *) module pin_in(output value); endmodule
module {top}_ram #(parameter DEPTH = 1, ADDR_BITS = 1, WIDTH = 1, GRAINS = 1) (
  input clk, en, input [GRAINS-1:0] we, input [ADDR_BITS-1:0] addr, input [WIDTH-1:0] wdata,
  output [WIDTH-1:0] rdata);
  wire [WIDTH-1:0] written = |we ? wdata : 0;
  wire [GRAINS+ADDR_BITS+WIDTH:0] seen = clk && en ? {{1'b1, we, addr, written}} : 0;
  pin_out outputs[GRAINS+ADDR_BITS+WIDTH:0] (seen);
  pin_in inputs[WIDTH-1:0] (rdata);
endmodule
module {top}_clock_gate (input clk, en, test_en, output gated);
  assign gated = clk && (en || test_en);
endmodule
"""
# The core's clock is taken as always high. A gated clock is then the enable of its flip-flops.
_FLIP_FLOP = """
module \\$_DFF_P_ (input C, D, output Q);
  \\$_FF_ _TECHMAP_REPLACE_ (.D(C ? D : Q), .Q(Q));
endmodule
"""
_SCRIPT = (
    *("proc -norom", "flatten", "memory", "techmap", "dffunmap", "techmap -map flip_flop.v"),
    *("techmap", "expose -evert t:pin_*", "opt_clean -purge", "setundef -zero", "aigmap"),
    "write_aiger -ascii -map ports.txt core.aag",
)


def prepare(design: Design) -> Path:
    """The folder that `is_equivalent` needs. `design` is flat, and has the `FAULT_SELECT` port."""
    files = {"core.v": design.files[f"{design.top}.v"], "cells.v": _CELLS.format(top=design.top)}

    def write(folder: Path) -> None:
        (folder / "rams.json").write_text(json.dumps(dict(design.rams)))
        (folder / "flip_flop.v").write_text(_FLIP_FLOP)
        run_yosys(files, [f"hierarchy -top {design.top}", *_SCRIPT], folder)

    return cached("mutation", (files, _FLIP_FLOP, _SCRIPT), write)


@dataclass(frozen=True)
class _Pair:
    """Both cores in one graph, where they share all that the fault leaves alone."""

    graph: Aig
    registers: dict[int, int]
    """For the node of each register's value, its number."""
    ends: tuple[list[int], list[int]]
    """For each core, the next value of every register, and then the outputs."""
    reset: int
    """The node of `rst`."""
    rams: list[tuple[int, list[int]]]
    """For each RAM with a word at every address, the ends that are its enable and its address."""


def _read(folder: Path, fault: int) -> _Pair:
    header, *lines = (folder / "core.aag").read_text().splitlines()
    inputs, registers, outputs, gates = map(int, header.split()[2:6])
    state, ports = inputs + registers, inputs + registers + outputs
    rows = [list(map(int, line.split())) for line in lines[: ports + gates]]
    named = re.findall(
        r"^(?:in|out)put (\d+) (\d+) (\S+)$", (folder / "ports.txt").read_text(), re.M
    )

    def places(port: str) -> dict[int, int]:
        return {int(bit): int(place) for place, bit, name in named if name == port}

    graph = Aig()
    free = [FALSE, *(graph.input() for _ in range(state))]

    def core(select: int) -> list[int]:
        nodes = free + [FALSE] * gates
        for bit, place in places(FAULT_SELECT).items():
            nodes[1 + place] = select >> bit & 1
        nodes[1 + places("clk")[0]] = TRUE
        for out, a, b in rows[ports:]:
            nodes[out >> 1] = graph.both(nodes[a >> 1] ^ a & 1, nodes[b >> 1] ^ b & 1)
        wanted = [row[1] for row in rows[inputs:state]] + [row[0] for row in rows[state:ports]]
        ends = [nodes[literal >> 1] ^ literal & 1 for literal in wanted]
        valid = places("trace_valid")
        for bit, place in places("trace_data").items():
            shown = ends[registers + valid[bit // TRACE_BITS]]
            ends[registers + place] = graph.both(ends[registers + place], shown)
        return ends

    held = {free[1 + inputs + n] >> 1: n for n in range(registers)}
    rams = []
    for name, shape in json.loads((folder / "rams.json").read_text()).items():
        if shape["DEPTH"] == 1 << shape["ADDR_BITS"]:
            last = shape["WIDTH"] + shape["ADDR_BITS"]
            pins = (last + shape["GRAINS"], *range(shape["WIDTH"], last))
            enable, *address = (registers + places(f"{name}.outputs[{n}].value")[0] for n in pins)
            rams.append((enable, address))
    return _Pair(graph, held, (core(0), core(fault)), 1 + places("rst")[0], rams)


def _suspects(pair: _Pair, differing: set[int]) -> list[int]:
    """The ends that the fault, or a register that may differ, can reach within a cycle."""
    reached = {node for node, n in pair.registers.items() if n in differing}
    for node, fanins in enumerate(pair.graph.fanins):
        if fanins and (fanins[0] >> 1 in reached or fanins[1] >> 1 in reached):
            reached.add(node)
    ends = enumerate(zip(*pair.ends, strict=True))
    return [
        n for n, (good, bad) in ends if n not in differing and (good != bad or bad >> 1 in reached)
    ]


def _unproven(pair: _Pair, differing: set[int], depth: int) -> set[int]:
    """The ends for which induction over `depth` cycles fails, if only `differing` may differ."""
    unrolled = Aig()
    inputs: list[int] = []

    def value(literal: int, faulty: bool, cycle: int, from_start: bool) -> int:
        node = literal >> 1
        if node and not pair.graph.fanins[node]:
            faulty &= pair.registers.get(node) in differing and (cycle > 0 or not from_start)
        return (node and node_value(node, faulty, cycle, from_start and faulty)) ^ literal & 1

    @functools.cache
    def node_value(node: int, faulty: bool, cycle: int, from_start: bool) -> int:
        if fanins := pair.graph.fanins[node]:
            return unrolled.both(*(value(each, faulty, cycle, from_start) for each in fanins))
        if cycle and node in pair.registers:
            return value(pair.ends[faulty][pair.registers[node]], faulty, cycle - 1, from_start)
        inputs.append(unrolled.input())
        return inputs[-1]

    # The first cycles begin from equal states; the step lets `differing` begin at anything.
    claims = [
        (end, cycle, cycle < depth)
        for end in _suspects(pair, differing)
        for cycle in range(depth + 1)
    ]
    differences = [
        unrolled.differ(*(value(pair.ends[bad][end], bad, cycle, start) for bad in (False, True)))
        for end, cycle, start in claims
    ]
    return {claims[n][0] for n in _not_zero(unrolled, inputs, differences)}


def _not_zero(graph: Aig, inputs: list[int], outputs: list[int]) -> set[int]:
    """The places of the outputs that ABC cannot reduce to constant zero."""
    if not any(outputs):
        return set()
    _, reduced = _abc(graph.blif(inputs, outputs, ""), "&get -n; &fraig -x -C 2000; &put")
    zero = re.findall(r"^\.names o(\d+)\n 0$", reduced, re.M)
    return set(range(len(outputs))) - set(map(int, zero))


def _never_differ(pair: _Pair, differing: set[int], nearest: int) -> bool:
    """Whether ABC's `pdr` proves, from a reset, that only `differing` may ever differ.

    Only the `nearest` registers follow their logic. The others may hold anything in any cycle.
    """
    graph = Aig()
    free: list[int] = []
    started = graph.input()
    held: list[tuple[int, int, bool]] = []

    def anything() -> int:
        free.append(graph.input())
        return free[-1]

    def value(literal: int, faulty: bool) -> int:
        node = literal >> 1
        if node and not pair.graph.fanins[node]:
            faulty &= pair.registers.get(node) in differing
        return (node and node_value(node, faulty)) ^ literal & 1

    first_value = functools.cache(lambda node: anything())

    @functools.cache
    def node_value(node: int, faulty: bool) -> int:
        if fanins := pair.graph.fanins[node]:
            return graph.both(*(value(each, faulty) for each in fanins))
        if node == pair.reset:
            return graph.either(anything(), started ^ 1)
        if node not in pair.registers or (
            len(held) >= nearest and pair.registers[node] not in differing
        ):
            return anything()
        held.append((graph.input(), pair.registers[node], faulty))
        return graph.choose(started, first_value(node), held[-1][0])

    wrong = FALSE
    for end in _suspects(pair, differing):
        both = (value(pair.ends[faulty][end], faulty) for faulty in (False, True))
        wrong = graph.either(wrong, graph.differ(*both))
    # `held` grows as this goes, nearest first.
    following = [value(pair.ends[faulty][register], faulty) for _, register, faulty in held]
    state = [started, *(literal for literal, _, _ in held)]
    latches = "\n".join(f".latch o{1 + n} i{len(free) + n} 0" for n in range(len(state)))
    lines = graph.blif(
        [*free, *state], [graph.both(wrong, started), TRUE, *following], latches
    ).split("\n")
    lines[1:3] = [".inputs " + " ".join(f"i{n}" for n in range(len(free))), ".outputs o0"]
    return "Property proved" in _abc("\n".join(lines), f"pdr -T {_SECONDS}")[0]


def _abc(blif: str, script: str) -> tuple[str, str]:
    """What ABC prints when it runs `script` on a netlist, and the netlist afterwards."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "in.blif").write_text(blif)
        command = f"read in.blif; strash; {script}; write_blif out.blif"
        log = run_tool([program("yosys-abc"), "-c", command], cwd=Path(name))
        return log, Path(name, "out.blif").read_text()


def _renames_words(pair: _Pair) -> bool:
    """Whether all that the fault does is to invert one address pin of a RAM, always or as another
    says. That is a permutation, which a single port applies to writes and reads alike."""
    graph, (good, bad), changed = pair.graph, pair.ends, _suspects(pair, set())
    for enable, address in pair.rams:
        if len(changed) == 1 and (pin := changed[0]) in address:
            others = [good[end] ^ low for end in address if end != pin for low in (0, 1)]
            flipped = graph.differ(good[pin], bad[pin])
            wrong = [graph.differ(flipped, graph.both(good[enable], by)) for by in (TRUE, *others)]
            inputs = [2 * node for node, fanins in enumerate(graph.fanins) if node and not fanins]
            return len(_not_zero(graph, inputs, wrong)) < len(wrong)
    return False


def is_equivalent(folder: Path, fault: int, *, quickly: bool = False) -> bool:
    """Whether that is proved. To try `quickly` is to try only short inductions."""
    pair = _read(folder, fault)
    if _renames_words(pair):
        return True
    differing: set[int] = set()
    for depth in range((_DEEPEST_QUICKLY if quickly else _DEEPEST) + 1):
        if not (failed := _unproven(pair, differing, depth)):
            return True
        if not quickly and any(_never_differ(pair, differing, nearest) for nearest in _NEAREST):
            return True
        differing |= failed
        if max(failed) >= len(pair.registers) or len(differing) > _MOST_DIFFERING:
            break
    return False
