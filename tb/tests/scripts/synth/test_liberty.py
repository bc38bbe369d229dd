"""Reading Liberty files."""

import gzip

import numpy as np
import pytest

from lanner.synth.liberty import Library
from lanner_model.io import liberty
from lanner_model.io.liberty_syntax import evaluate, expression
from lanner_spec.errors import InputError
from tests.scripts.synth.blocks import TINY, split_library

A, B, C = 0b10101010, 0b11001100, 0b11110000
ODD_WIRES = b'wire_load ("[puts x]") { } default_wire_load : "[puts x]"; '


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("a b + c", A & B | C),
        ("a + b * c", A | B & C),
        ("a & b ^ c", A & (B ^ C)),
        ("(a | b)' !c", ~(A | B) & ~C),
        ("!a (b + 0) 1", ~A & B),
    ],
)
def test_expressions_follow_libertys_precedence(text, wanted):
    assert evaluate(expression(text), {"a": A, "b": B, "c": C}, 0) == wanted


@pytest.mark.parametrize("text", ["", "(a", "a)", "a +", "a.b", "a[0]", "f(a, b)"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="expression"):
        expression(text)


def test_units_are_converted_and_tables_interpolated(tmp_path):
    (packed := tmp_path / "cells").write_bytes(gzip.compress(TINY.read_bytes()))
    library = Library(packed)
    nand = library.cells[library.index["nand2"]]
    assert (library.gate_area, library.voltage) == (3, 1)
    assert nand.capacitance_ff == [2, 2]
    assert nand.leakage_mw == pytest.approx(30e-6)
    # 10 ps, and 2 ps per fF, and a fifth of the slew above 10 ps; also beyond the table's edge.
    slews, loads = np.array([0.01, 0.06, 0.21]), np.array([1.0, 7.0, 50.0])
    delays = library.tables.at(np.array([nand.arcs[0].delay]), slews, loads)
    assert delays == pytest.approx([0.012, 0.034, 0.150])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no library group"),
        (bytes(range(256)), "no library group"),
        (TINY.read_bytes()[:3000], "breaks off"),
        (gzip.compress(TINY.read_bytes())[:300], "ended before"),
        (
            TINY.read_bytes().replace(b"cell (flop) {", b"cell (flop) { dont_use : true;"),
            "flip-flop",
        ),
        (TINY.read_bytes().replace(b'"1ps"', b'"1 day"'), "unit"),
        (TINY.read_bytes().replace(b'"!(a b)"', b'"!(a c)"'), "'c'"),
        (TINY.read_bytes().replace(b"cell (nand2)", b'cell ("nand2 x; y")'), "NAND"),
        (TINY.read_bytes().replace(b"nom_voltage", ODD_WIRES + b"nom_voltage"), "odd name"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_with_its_cause(content, cause, tmp_path):
    (path := tmp_path / "bad.lib").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.lib: .*{cause}"):
        Library(path)


def test_a_library_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(liberty, "MAX_BYTES", 1 << 20)
    (path := tmp_path / "big.lib.gz").write_bytes(gzip.compress(bytes(2 << 20)))
    with pytest.raises(InputError, match=r"big\.lib\.gz: .* limit of 1 MiB"):
        Library(path)


def test_a_formula_is_never_run_as_python():
    with pytest.raises(ValueError, match="expression"):
        evaluate("a.bit_length()", {"a": 5}, 0)
    assert evaluate(expression("in & !or"), {"in": A, "or": B}, 0) == A & ~B


def test_files_in_different_units_make_one_library(tmp_path):
    logic, clocked = split_library(tmp_path)
    clocked.write_text(clocked.read_text().replace('"1pW"', '"1nW"'))
    library = Library(logic, clocked)
    leakage = {cell.name: cell.leakage_mw for cell in library.cells}
    assert (leakage["nand2"], leakage["flop"]) == pytest.approx((30e-6, 0.16))
    assert library.for_scripts("gate").files == ("cells.lib", "cells2.lib")


def test_files_that_do_not_belong_together_are_refused(tmp_path):
    logic, clocked = split_library(tmp_path)
    with pytest.raises(InputError, match=r"tiny\.lib: .*not1 is defined twice"):
        Library(logic, TINY)
    clocked.write_text(clocked.read_text().replace("nom_voltage : 1.0", "nom_voltage : 0.9"))
    with pytest.raises(InputError, match=r"clocked\.lib: .*0\.9 V, and the first for 1 V"):
        Library(logic, clocked)


def test_a_library_with_no_clock_gate_to_use_is_refused(tmp_path):
    library = Library(*split_library(tmp_path))
    with pytest.raises(InputError, match="dont_use; choose one with --clock-gate: gate"):
        library.clock_gate()
    with pytest.raises(InputError, match="--clock-gate nand2: the library's clock gates are gate"):
        library.clock_gate("nand2")
    (path := tmp_path / "none.lib").write_text(TINY.read_text().replace("latch_pos", "latch_neg"))
    with pytest.raises(InputError, match=r"none\.lib: has no clock gate"):
        Library(path).clock_gate()
