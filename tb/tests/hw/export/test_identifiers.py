import pytest

from lanner_hw.export.identifiers import Scope


@pytest.mark.parametrize(
    ("wish", "names"),
    [
        ("count", ["count", "count_b"]),
        ("wire", ["wire_b", "wire_c"]),
        ("24_below_in", ["value_24_below_in", "value_24_below_in_b"]),
        ("$", ["value", "value_b"]),
    ],
)
def test_any_wish_gives_a_legal_name_and_then_another(wish, names):
    scope = Scope()
    assert [scope.claim(wish), scope.claim(wish)] == names
