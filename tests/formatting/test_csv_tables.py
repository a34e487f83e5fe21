import csv

import pytest

from dsh_vision.formatting.csv_tables import format_csv


@pytest.mark.parametrize("cell", ["=1+1", "@SUM(A1)", "-2+3", "＝1", " +A1"])
def test_formulas_are_escaped(cell):
    assert format_csv([[cell]]) == f"'{cell}"


def test_formula_after_a_semicolon_is_escaped():
    assert format_csv([["a;=1"]]) == "a;'=1"


def test_other_cells_round_trip():
    rows = [["-5.20", "+3%", "-"], ['a,"b"', "", "上传"]]
    assert list(csv.reader(format_csv(rows).splitlines())) == rows
