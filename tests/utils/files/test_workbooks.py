"""Typed cells keep their values, and a distant cell costs no memory."""

import zipfile

import openpyxl
import pytest
import python_calamine

import rofw


def save_workbook(rows, **cells):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for reference, value in cells.items():
        workbook.active[reference] = value
    workbook.save("t.xlsx")
    return "t.xlsx"


@pytest.fixture
def loaded_areas(monkeypatch):
    """The number of cells that calamine allocates for each sheet."""
    areas, get_sheet = [], python_calamine.CalamineWorkbook.get_sheet_by_name

    def record_area(*args, **kwargs):
        worksheet = get_sheet(*args, **kwargs)
        areas.append(worksheet.height * worksheet.width)
        assert areas[-1] < 10**5
        return worksheet

    monkeypatch.setattr(python_calamine.CalamineWorkbook, "get_sheet_by_name", record_area)
    return areas


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["1,5", 2, 3], [1.5, 2, 3]), (["1,5", 1.125, "1.200"], [1.5, 1.125, 1200])],
)
def test_typed_number_ignores_the_decimal_mark_of_text(cells, expected):
    rows = [("weight", "value"), *zip([3.125, 2, 1.375], cells, strict=True)]
    table = rofw.read_table(save_workbook(rows))
    assert [table.numbers(i).tolist() for i in (0, 1)] == [[3.125, 2, 1.375], expected]


def test_distant_note_in_xlsx_is_not_loaded_as_a_dense_area(loaded_areas):
    rows = [("x", "y"), (0, 0), (3, 0), (), (3, 4)]
    table = rofw.read_table(save_workbook(rows, ZZ2000="checked by Ann"))
    assert (table.names, table.lines.tolist()) == (["x", "y"], [2, 3, 5])
    assert (table.numbers(1).tolist(), loaded_areas) == ([0, 0, 4], [15])


def test_distant_note_in_ods_is_not_loaded_as_a_dense_area(loaded_areas):
    def format_row(*cells, prefix=""):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{prefix}{''.join(map(cell.format, cells))}</table:table-row>"

    gap = '<table:table-cell table:number-columns-repeated="700"/>'
    rows = [format_row("x", "y"), format_row(1, 2), format_row(3, 5)]
    rows += [f'<table:table-row table:number-rows-repeated="2000">{gap}</table:table-row>']
    rows += [format_row("a note", prefix=gap)]
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="a">{"".join(rows)}</table:table>'
        )
    assert rofw.read_table("t.ods").numbers(1).tolist() == [2, 5]
