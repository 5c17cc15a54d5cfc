"""A quoted cell may span lines (RFC 4180)."""

import csv
from pathlib import Path

import pytest

import rofw


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "template", ["Shop {0}\n{0} Example Street", 'Shop {0} #2\r\n#{0} "Old" Street, Leeds\n\nUK']
)
def test_cells_with_line_breaks_are_read(separator, template):
    names = [template.format(number) for number in range(1, 5)]
    with Path("t.csv").open("w", newline="") as file:
        rows = zip(names, [3, 0, 1, 9], [0, 4, 7, 2], strict=True)
        csv.writer(file, delimiter=separator).writerows([("name", "x", "y"), *rows])
    table = rofw.read_table("t.csv")
    assert (table.columns[0].tolist(), table.numbers(2).tolist()) == (names, [0, 4, 7, 2])
