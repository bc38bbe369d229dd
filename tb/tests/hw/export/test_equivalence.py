"""The Verilog of each core is proved equivalent to what Amaranth's own back end writes."""

import dataclasses
import re

import pytest
from amaranth.back import verilog

from lanner_hw.cores import make_core
from lanner_hw.export import CELL_FOLDER, Export
from lanner_hw.shell.top import Top
from lanner_spec.cores import CORES, build_class
from lanner_spec.errors import CheckError
from lanner_tb.design import Design
from lanner_tb.equivalence import compare, elaborate
from tests.hw.shell.adder_engine import AdderEngine

TOP = "lanner"
"""With this name, the cells have the same names on both sides."""


def amaranths_circuit(exported):
    """The same design through Amaranth and Yosys. It takes only names from the writer.

    The proof pairs registers by name, so a signal is called by its path in the writer's modules.
    A wrong pairing could only make the proof fail.
    """
    paths, instances = {}, {}
    for block, module in exported.modules.items():
        above = [exported.modules[b.parent].instance_names[b] for b in block.lineage[1:]]
        for net, name in module.names.items():
            if exported.hierarchy.drivers.get(net) is block and net in exported.lowering.signals:
                paths[id(exported.lowering.signals[net])] = "/" + "/".join([*above, name])
        for child, name in module.instance_names.items():
            instances[".".join(each.name for each in child.lineage[1:])] = ".".join([*above, name])
    ports = {id(signal) for _, signal, _ in exported.design.ports}
    for info in exported.design.fragments.values():
        for signal in list(info.signal_names):
            if info.parent is not None or id(signal) not in ports:
                del info.signal_names[signal]
                if id(signal) in paths:
                    info.signal_names[signal] = paths[id(signal)]
        info.name = tuple(name.partition("$")[0] for name in info.name)
    text, _ = verilog.convert_fragment(exported.design, name=TOP, emit_src=False)
    cells = {path.name: path.read_text() for path in CELL_FOLDER.glob("*.v")}
    circuit = elaborate(Design(TOP, {f"{TOP}.v": text} | cells))

    def signal_name(name):
        return name.partition("/")[2].replace("/", ".") or name

    def pin_name(name):
        instance, slash, pin = name.partition("/")
        if instance not in instances and "." in instance:  # A cell inside another cell.
            outer, dot, inner = instance.rpartition(".")
            return instances.get(outer, outer) + dot + inner + slash + pin
        return instances.get(instance, instance) + slash + pin

    return dataclasses.replace(
        circuit,
        inputs={pin_name(name): net for name, net in circuit.inputs.items()},
        outputs={pin_name(name): net for name, net in circuit.outputs.items()},
        registers=[
            dataclasses.replace(each, names=tuple(map(signal_name, each.names)))
            for each in circuit.registers
        ],
        constants={signal_name(name): value for name, value in circuit.constants.items()},
    )


@pytest.mark.parametrize(
    ("core", "preset"),
    [
        pytest.param(core, preset, marks=() if preset == "default" else pytest.mark.long)
        for core in CORES
        for preset in build_class(core).named
    ],
)
def test_a_core_is_equivalent(core, preset):
    build = build_class(core).preset(preset)
    exported = Export(make_core(build), TOP, gate_clock=build.gate_clock)
    written = elaborate(Design(TOP, exported.files()))
    assert compare(amaranths_circuit(exported), written) > 1000


@pytest.fixture(scope="module")
def shell():
    exported = Export(Top(AdderEngine()), TOP, gate_clock=True)
    files, reference = exported.files(), amaranths_circuit(exported)
    compare(reference, elaborate(Design(TOP, files)))
    return files, reference


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (r"(in_flight <= in_flight) \+", r"\1 -"),
        (r"in_flight <= 6'd0;", "in_flight <= 6'd32;"),
        (r"(\.en *\().*\),", r"\g<1>1'b0),"),
    ],
)
def test_a_seeded_fault_fails_the_proof(good, bad, shell):
    files, reference = shell
    name = f"{TOP}_shell.v"
    broken, count = re.subn(good, bad, files[name], count=1)
    assert count
    with pytest.raises(CheckError, match="not equivalent"):
        compare(reference, elaborate(Design(TOP, files | {name: broken})))
