"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from lanner_model.data.photographs import write_task
from tests import command

ROOT = Path(__file__).parents[3]


def blocks(page, language):
    found = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S
    )
    assert found
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_task(folder / "images")
    return folder


def test_the_tutorial(folder):
    lines = [line for block in blocks("tutorial.md", "sh") for line in block.splitlines()]
    shown = [command.lanner(*shlex.split(line)[1:], cwd=folder).stdout for line in lines]
    assert any("00.png\tgrass" in text for text in shown)
    assert any("PASS" in text for text in shown)
    assert (folder / "ip/rtl/lanner_neue.v").is_file()
    assert list((folder / "kept").glob("*.csv"))


def test_the_python_example(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exec(*blocks("python.md", "python"), {})
    assert float(capsys.readouterr().out.split()[0]) > 0.8


def test_every_link_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
