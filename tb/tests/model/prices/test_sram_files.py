"""Tables of banks, and macros' Liberty files."""

import gzip
from dataclasses import astuple

import pytest

from lanner_model.prices.sram import LOW_LEAKAGE, Bank
from lanner_model.prices.sram_files import read_sram
from lanner_spec.errors import InputError
from tests.support.sram import TABLE, macro_files, macro_text, table_file

MACRO = macro_text(8, 16)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n") + ",,,,,,,\r\n",
        TABLE.upper().replace(",", ", "),
        TABLE.replace(",", ";").replace(".", ","),
    ],
    ids=["clean", "spreadsheet", "capitals", "decimal commas"],
)
def test_a_table_is_read_however_it_was_saved(text, tmp_path):
    (path := tmp_path / "banks.csv").write_bytes(text.encode())
    assert read_sram([path]).bank(200, 24) == Bank(10.5, 12.5, 0.001, 0.02, 1.5, 2.0)


def test_with_no_access_time_the_data_takes_a_cycle(tmp_path):
    (path := tmp_path / "banks.csv").write_text(TABLE.replace("access_ns", "remarks"))
    assert read_sram([path]).bank(2048, 32).access_ns == 2.5


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", TABLE.replace("read_pj", "read"), "no column 'read_pj'"),
        ("a.csv", TABLE.replace("30.0", "30 pJ"), "line 3: column 'read_pj' .* needs a number"),
        ("a.csv", TABLE.replace("0.12", "-0.12"), "line 3: column 'area_mm2' .* above 0"),
        ("a.csv", TABLE.replace("35.0", "nan"), "line 3: column 'write_pj'"),
        ("a.csv", TABLE.replace("8,32", "1,32"), "line 3: a second bank of 1 KiB"),
        ("a.csv", TABLE.replace("8,32", "0.5,32"), "line 3: .* whole numbers"),
        ("a.csv", TABLE.splitlines()[0], "has no banks"),
        ("a.lib", MACRO[:-200], "breaks off"),
        ("a.lib", MACRO.replace("type : ram", "type : rom"), "holds no SRAM macro"),
        ("a.lib", MACRO.replace("internal_power", "other"), "lacks .* the energy of an access"),
        ("a.lib", MACRO.replace("address_width : 8", "address_width : 80"), "address of 80 bits"),
        ("a.lib", MACRO.replace("cell (sram", "cell (../sram"), "no plain Verilog name"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_named_with_its_cause(name, text, cause, tmp_path):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_sram([path])


def test_files_that_do_not_go_together_are_refused(tmp_path):
    (first,) = macro_files(tmp_path, (8, 16))
    (slow := tmp_path / "slow.lib").write_text(MACRO.replace('"3.5"', '"4"'))
    with pytest.raises(InputError, match="sram_256x16 is defined twice"):
        read_sram([first, slow])
    with pytest.raises(InputError, match="one table, or else only macros"):
        read_sram([first, table_file(tmp_path)])


def test_a_macros_figures_are_those_of_a_plain_read_and_write(tmp_path):
    (tmp_path / "a.lib.gz").write_bytes(gzip.compress(MACRO.encode()))
    (tmp_path / "cells.lib").write_text("library (cells) { cell (inverter) { } }")
    (macro,) = read_sram([tmp_path]).macros
    assert astuple(macro.bank) == pytest.approx((16, 32, 50e-6, 5096e-6, 3.5, 3.5))
    assert (macro.toggle_pj["A_DIN"], macro.pin_load_ff) == pytest.approx((0.25, 2))
    assert macro.pinout.ties == {"A_DLY": 1, "A_BIST_EN": 0}


def test_with_unknown_pins_every_access_costs_the_most(tmp_path):
    (path := tmp_path / "a.lib").write_text(MACRO.replace("A_WEN", "WEB"))
    (macro,) = read_sram([path]).macros
    assert (macro.pinout, macro.bank.read_pj, macro.bank.write_pj) == (None, 48, 48)


@pytest.mark.parametrize(
    ("shape", "rows", "names"),
    [
        ((100, 5), 1, ["sram_256x8"]),
        ((256, 40), 1, ["sram_256x32", "sram_256x8"]),
        ((257, 32), 2, ["sram_256x32"]),
        ((2000, 64), 2, ["sram_1024x32", "sram_1024x32"]),
    ],
)
def test_the_tiling_of_least_area_is_chosen(shape, rows, names, tmp_path):
    macros = read_sram(macro_files(tmp_path, (8, 8), (8, 32), (10, 32)))
    tiling = macros.tile(*shape)
    assert (tiling.rows, sorted(column.macro.name for column in tiling.columns)) == (rows, names)
    # One row wakes, and all leak.
    assert tiling.bank.read_pj == pytest.approx(sum(c.macro.width for c in tiling.columns))
    assert tiling.bank.leakage_mw == pytest.approx(rows * len(names) * 50e-6)


@pytest.mark.data
def test_the_default_figures_are_those_of_the_technology_table(shared):
    assert read_sram([shared / "tech/sram45-low-leakage.csv"]).banks == LOW_LEAKAGE.banks


@pytest.mark.data
def test_ihps_macros_are_all_known(shared):
    macros = read_sram([shared / "tech/ihp-sg13g2"])
    assert len(macros.macros) == 18 and all(macro.pinout for macro in macros.macros)
    bank = macros.bank(2048, 64)
    figures = bank.area_mm2, bank.access_ns, bank.read_pj, bank.leakage_mw
    assert figures == pytest.approx((0.49, 5.4, 122, 0.0016), rel=0.01)
