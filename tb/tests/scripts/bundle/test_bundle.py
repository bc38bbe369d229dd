"""A bundle, used as an engineer would use it: in an empty folder, by its README."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lanner.api.generate import generate
from lanner.bundle.bench_files import self_test
from lanner.bundle.render import write_files
from lanner_model import kinds
from lanner_model.data import open_data
from lanner_model.models.file import load_model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_tb.user_rtl import folder_design
from tests.support.bundles import passes, readme_command
from tests.support.manual import ROOT, blocks
from tests.support.small_builds import SMALL

CORES = ["neue", "sapphire", pytest.param("system", marks=pytest.mark.long)]


@pytest.mark.parametrize("core", CORES)
def test_fusesoc_lints_and_simulates(core, bundle):
    folder = bundle(core)
    passes(readme_command(folder, "fusesoc .* lint"), folder)
    assert "PASS" in passes(readme_command(folder, "fusesoc .* sim"), folder)


@pytest.mark.long
def test_fusesoc_synthesises(bundle):
    folder = bundle("neue")
    passes(readme_command(folder, "fusesoc .* synth"), folder)
    (netlist,) = folder.glob("build/*/synth/*.v")
    cells = "rtl/*_ram.v rtl/*_clock_gate.v"
    passes(f"iverilog -s lanner_neue {netlist} {cells}", folder)


def labels_printed(output):
    return re.findall(r"^frames/\d\.ppm: (.*) \(\d+ cycles\)$", output, re.MULTILINE)


def labels_wanted(model, frames):
    labels, _ = kinds.kind_of(model).predict(model, frames)
    return [model.classes[label] if label >= 0 else "NOT FOUND" for label in labels]


@pytest.mark.parametrize("core", ["neue", pytest.param("sapphire", marks=pytest.mark.long)])
def test_the_c_example_and_the_guides_give_the_golden_models_labels(core, bundle):
    folder = bundle(core)
    output = passes(readme_command(folder, "make -C example"), folder)
    assert labels_printed(output) == labels_wanted(*self_test(core)[0])
    check_the_programmers_guide(folder / "example", *self_test(core)[0])


@pytest.mark.data
def test_the_c_example_classifies_real_images_in_a_folder_with_spaces(cifar10, tmp_path):
    folder = generate("neue", tmp_path / "ma puce é", model="cifar10-small", data=cifar10).folder
    model = load_model("cifar10-small")
    frames = open_data(cifar10, "test").load(model.size, [0, 3333, 6666])
    assert labels_printed(passes("make -C example", folder)) == labels_wanted(model, frames)


def test_the_same_parameters_give_the_same_bytes(bundle, tmp_path, monkeypatch):
    def contents(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    first = contents(bundle("neue"))
    options = [f"--set={key}={value}" for key, value in SMALL["neue"].settings.items()]
    env = os.environ | {"LANNER_CACHE": str(tmp_path / "cache"), "PYTHONHASHSEED": "7"}
    command = [sys.executable, "-m", "lanner", "generate", "neue", "-o", "again", "--json"]
    printed = subprocess.check_output([*command, *options], cwd=tmp_path, env=env)
    assert contents(tmp_path / "again") == first
    assert json.loads(printed)["parameters"]["lanes"] == 4
    assert not any(str(ROOT).encode() in data for data in first.values())


def test_the_bundle_states_its_build_and_lists_its_memories(bundle):
    folder = bundle("neue")
    _, build = folder_design(folder)
    assert build == SMALL["neue"].resolve("neue")
    assert "//   lanes = 4\n" in (folder / "rtl/lanner_neue.v").read_text()[:1000]
    with (folder / "memories.csv").open() as file:
        rows = list(csv.DictReader(file))
    # Each path leads to a RAM of that shape.
    shown = "".join(
        f'$display("%0d %0d", {path}.DEPTH, {path}.WIDTH);'
        for path in (
            re.sub(r"[^.]+", r"\\\g<0> ", "lanner_neue." + row["instance"]) for row in rows
        )
    )
    (folder / "list.v").write_text(f"module list; initial begin {shown} end endmodule")
    output = passes("iverilog -g2005 -f lanner_neue.f list.v && vvp a.out", folder)
    elaborated = re.findall(
        r'\.scope module, "[^"]*" "lanner_neue_ram"', (folder / "a.out").read_text()
    )
    assert len(elaborated) == len(rows) > 0
    assert output.splitlines() == [f"{row['depth']} {row['width']}" for row in rows]


def test_both_cores_and_two_builds_of_one_share_a_design(bundle, tmp_path):
    bundle("neue"), bundle("sapphire")
    wider = BuildChoice(settings={**SMALL["neue"].settings, "lanes": 8})
    generate("neue", tmp_path / "wider", top="neue_wider", build=wider)
    texts = [path.read_text() for path in tmp_path.glob("*/*/*.v") if path.parent.name != "synth"]
    modules = re.findall(r"^module (\w+)", "\n".join(texts), re.MULTILINE)
    assert len(modules) == len(set(modules))
    passes("iverilog -g2005 */rtl/*.v */tb/*.v", tmp_path)
    for name in ("lanner.c", "lanner.h", "lanner_system_regs.h"):
        assert len({path.read_bytes() for path in tmp_path.glob(f"*/driver/{name}")}) == 1


@pytest.mark.parametrize(
    "top", ["", "9lives", "a b", "a;b", "a__b", "a_", "lanner_neue_ram", "wire"]
)
def test_a_bad_top_name_is_refused(top, bundle, tmp_path):
    with pytest.raises(InputError, match="--top"):
        bundle("neue", top=top)
    assert not (tmp_path / "neue").exists()


def test_the_integration_guides_instance_connects_every_port(bundle):
    folder = bundle("neue")
    (folder / "soc.v").write_text(blocks("integration.md", "verilog")[0])
    lint = "verilator --lint-only -Wall -Wno-DECLFILENAME lanner_neue.vlt -f lanner_neue.f soc.v"
    passes(lint, folder)


@pytest.mark.long
def test_the_integration_guides_commands_run(tmp_path):
    assert "PASS" in passes(blocks("integration.md", "sh")[0], tmp_path)


def check_the_programmers_guide(example, model, frames):
    """Its programs are compiled as they stand, and then run with the shim as their bus."""
    program, callbacks, no_dma, always_on = programs = blocks("programming.md", "c")
    write_files(example, {f"guide{number}.c": text for number, text in enumerate(programs)})
    strict = "cc -std=c99 -pedantic -Wall -Wextra -Werror -I../driver -Imodel"
    passes(f"{strict} -c guide*.c", example)
    text = (example / "classify.c").read_text()
    main = Path(__file__).with_name("guide_main.c").read_text()
    on_shim = "#define lanner_open_mapped(device, base) open_behind((void *)base, device)\n"
    head = text[: text.index("int main")]
    (example / "classify.c").write_text(
        head + callbacks + on_shim + program + no_dma + always_on + main
    )
    label = labels_wanted(model, frames)[0]
    printed = passes("make", example)
    assert f"label: {label}\nstalled: 1\nlabel: {label}\nloads: 1\n" in printed
    assert f"by registers: {label}\ncamera: this core or build has no such register\n" in printed
