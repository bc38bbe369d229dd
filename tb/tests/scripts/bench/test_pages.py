"""A part replaces its own tables in the manual, and nothing else."""

import runpy
from unittest import mock

import pytest

from bench import common, pages

PAGE = """# Results

Areas are before layout. From `bench.chip small large` (area):

| Core | µm² |
|---|--:|
| small | 10 |
| large | 20 |

From `bench.chip small`:

| Block | µJ |
|---|--:|
| gone | 1 |

From `bench.other small`:

| Block | µJ |
|---|--:|
| kept | 2 |
"""
OUTPUT = """A remark.

Table: area

| Core | µm² |
|---|---|
| small | 1,100 |

| Block | µJ | Note |
|---|---|---|
A remark between rows.
| lanes | 0.5 | \\1 |
"""


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "ROOT", tmp_path)
    (tmp_path / "README.md").write_text("No table.\n")
    (tmp_path / "docs").mkdir()
    (page := tmp_path / "docs/results.md").write_text(PAGE, "utf-8")
    return page


def test_own_tables_and_own_rows_of_shared_ones_are_replaced(page):
    assert pages.publish("chip", "small", OUTPUT) == [page]
    assert page.read_text("utf-8") == PAGE.replace("| small | 10 |", "| small | 1,100 |").replace(
        "| Block | µJ |\n|---|--:|\n| gone | 1 |",
        "| Block | µJ | Note |\n|---|--:|---|\n| lanes | 0.5 | \\1 |",
    )
    assert pages.publish("chip", "small", OUTPUT) == []


def test_rows_under_other_titles_are_not_kept(page):
    pages.publish("chip", "large", "Table: area\n| Core | mm² |\n|---|---|\n| large | 2 |")
    assert "| Core | mm² |\n|---|--:|\n| large | 2 |\n\n" in page.read_text("utf-8")


def test_a_missing_table_leaves_the_page_alone(page):
    with pytest.raises(pages.MissingTableError, match=r"\(area\)"):
        pages.publish("chip", "small", OUTPUT.replace("area", "size"))
    assert page.read_text("utf-8") == PAGE


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_the_manuals_captions_name_real_parts():
    captions = set(pages.captions())
    assert captions
    for benchmark in {name for name, _ in captions}:
        with mock.patch.object(common, "main") as main:
            runpy.run_module(f"bench.{benchmark}", run_name="__main__")
        names = [part.__name__ for part in main.call_args.args] + [*main.call_args.kwargs]
        real = {(benchmark, name.replace("_", "-")) for name in names}
        assert {each for each in captions if each[0] == benchmark} <= real
