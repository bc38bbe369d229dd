"""The manual's examples run, its links lead somewhere, and its tables agree with the code."""

import re
import shlex

import pytest
import typer.main

import lanner
from lanner.cli import app
from lanner_model.data.photographs import write_task
from lanner_model.importer.graph import SUPPORTED
from lanner_model.models.file import VERSION, shipped_models
from lanner_spec.build import SHELL_PARAMETERS
from lanner_spec.cores import build_class
from lanner_tb.cores.table import CORES
from lanner_tb.regress import suite
from tests.support import command
from tests.support.manual import PAGES, ROOT, blocks, text


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_task(folder / "images")
    return folder


def test_the_tutorial(folder):
    _install, *steps = blocks("tutorial.md", "sh")
    lines = [line for block in steps for line in block.splitlines()]
    shown = [command.lanner(*shlex.split(line)[1:], cwd=folder).stdout for line in lines]
    assert any("00.png\tgrass" in output for output in shown)
    assert any("PASS" in output for output in shown)
    assert (folder / "ip/rtl/lanner_neue.v").is_file()
    assert list((folder / "kept").glob("*.csv"))


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in text(p)], ids=name)
def test_python_examples(page, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    for block in blocks(page, "python"):
        exec(block, {"__name__": "__main__"})
    if page.name == "python.md":
        assert float(capsys.readouterr().out.split()[0]) > 0.8


def test_the_build_file_suits_a_core_and_a_system(tmp_path):
    (config := tmp_path / "build.toml").write_text(*blocks("integration.md", "toml"))
    choice = lanner.BuildChoice(config=config)
    assert choice.resolve("neue").lanes == choice.resolve("system").neue.lanes == 32


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_command_and_its_options_exist(page):
    for line in re.findall(r"(?:^|`)lanner ([^`#\n]*)", text(page).replace("\\\n", ""), re.M):
        found, words = typer.main.get_command(app), line.split()
        while hasattr(found, "commands") and words and words[0].isalpha():
            found = found.commands[words.pop(0)]
        known = {flag for option in found.params for flag in option.opts + option.secondary_opts}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", line)) <= {*known, "--help"}, line


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(linked).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_test_plan_names_every_test_and_real_files():
    plan = text("verification.md").split("## Test plan")[1]
    named = set(re.findall(r"`([\w/.]+)`", plan))
    assert {test for core in CORES.values() for test in suite.tests(core)} <= named
    paths = [each for each in named - {"tb/tests/"} if "/" in each]
    assert [path for path in paths if not (ROOT / "tb/tests" / path).exists()] == []


def test_make_runs_every_benchmark():
    makefile = (ROOT / "Makefile").read_text().replace("\\\n", "")
    scripts = [
        path for path in ROOT.glob("scripts/bench/**/*.py") if "__main__" in path.read_text()
    ]
    names = {
        path.relative_to(ROOT / "scripts/bench").parts[0].removesuffix(".py") for path in scripts
    }
    assert set(re.findall(r"BENCHMARKS := (.*)", makefile)[0].split()) == names - {"common"}


def test_the_readme_lists_every_page():
    readme = text(ROOT / "README.md")
    assert [name(page) for page in PAGES if f"({name(page)})" not in readme] == ["README.md"]


def test_the_readmes_tables_of_figures_are_those_of_the_results():
    marked = re.findall(r"rom `bench\..*:\n\n(?:.+\n)+", text(ROOT / "README.md"))
    assert marked and all(each in text("results.md") for each in marked)


@pytest.mark.parametrize(
    ("core", "pages"), [("neue", ["neue.md"]), ("sapphire", ["sapphire.md", "sapphire-front.md"])]
)
def test_the_tables_of_build_parameters(core, pages):
    stated = {"default": {}, "paper": {}}
    for page in pages:
        section = text(page).split("## Build parameters")[1].split("\n## ")[0]
        for names, *columns in re.findall(r"^\| (`.*?) \| (.*?) \| (.*?) \|", section, re.M):
            for build, column in zip(stated.values(), columns, strict=True):
                build.update(zip(re.findall(r"\w+", names), column.split(", "), strict=True))
    for build, values in stated.items():
        actual = build_class(core).preset(build).model_dump(exclude={"trace", *SHELL_PARAMETERS})
        assert values == {key: str(value).lower() for key, value in actual.items()}


@pytest.mark.parametrize(
    ("page", "names"),
    [("python.md", lanner.__all__), ("networks.md", shipped_models())],
    ids=["functions", "models"],
)
def test_a_list_is_complete(page, names):
    assert not [each for each in names if f"`{each}" not in text(page)]


def test_the_importers_operators_are_listed():
    in_files = {*SUPPORTED, "QuantizeLinear"} - {"Saturate"}  # The graph's own name for it.
    plain = {operator.removeprefix("Global") for operator in in_files}
    assert not [operator for operator in plain if f"`{operator}`" not in text("networks.md")]


def test_the_format_version_is_stated():
    assert f"## Format, version {VERSION}\n" in text("model-file.md")
