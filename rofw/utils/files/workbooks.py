"""The cells of a workbook's one visible table."""

import io
import re
import zipfile
import zlib
from typing import Any

from rofw.utils.errors import InputError
from rofw.utils.files.text import MAX_FILE_BYTES, FilePath, read_bytes

_MAX_SPARSE_AREA = 2**20  # cells in a bounding box, however few of them are filled
_MAX_AREA_PER_CELL = 100
_XLSX_CELL = re.compile(rb'(<(?:\w+:)?c\s[^>]*?\br=")([A-Z]+)(\d+)(?="[^>]*(?<!/)>)')
_ODS_EMPTY_ROWS = re.compile(
    rb'(?<=number-rows-repeated=")\d{3,}'
    rb'(?="[^>]*(?:/>|>(?:\s*<table:table-cell(?![^>]*value)[^>]*/>)*\s*</table:table-row>))'
)


def read_workbook(path: FilePath) -> dict[int, list[object]]:
    """Return the typed cells of each row that is not blank, by its number from 1."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content, row_numbers = io.BytesIO(read_bytes(path)), list[int]()
    try:
        if zipfile.is_zipfile(content):
            content, row_numbers = _compact_archive(path, content)
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        worksheets = [
            workbook.get_sheet_by_name(worksheet.name, load_merged_cells=False)
            for worksheet in workbook.sheets_metadata
            if worksheet.typ == SheetTypeEnum.WorkSheet
            and worksheet.visible == SheetVisibleEnum.Visible
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: this is not a spreadsheet that can be read: {error}") from None
    tables = [
        worksheet for worksheet in worksheets if min(worksheet.height, worksheet.width) > 1
    ] or worksheets[:1]
    if len(tables) > 1:
        names = ", ".join(repr(worksheet.name) for worksheet in tables)
        raise InputError(f"{path}: the sheets {names} each hold a table. Hide all but one.")
    if not tables or tables[0].start is None:
        return {}
    rows: list[Any] = tables[0].to_python(preserve_errors=True)
    return {
        # An error, such as #DIV/0!, has its text in `value`.
        row_numbers[index] if row_numbers else index + 1: [getattr(c, "value", c) for c in row]
        for index, row in enumerate(rows, start=tables[0].start[0])
        if row.count("") < len(row)
    }


def _compact_archive(path: FilePath, content: io.BytesIO) -> tuple[io.BytesIO, list[int]]:
    """Return the workbook without large empty areas, and its rows' original numbers if they moved.

    calamine allocates a sheet's whole bounding box, so one distant cell would cost gigabytes.
    """
    archive = zipfile.ZipFile(content)
    if sum(info.file_size for info in archive.infolist()) > MAX_FILE_BYTES:
        raise InputError(f"{path}: unpacked, the spreadsheet is over the limit of 1 GiB")
    if "content.xml" in archive.namelist():
        compacted = _ODS_EMPTY_ROWS.sub(b"100", archive.read("content.xml"))
        return _replace_archive_files(archive, {"content.xml": compacted}), []
    worksheets = {
        n: archive.read(n) for n in archive.namelist() if re.search(r"sheets/[^/]+xml$", n)
    }
    columns, rows, is_sparse = set[int](), set[int](), False
    for xml in worksheets.values():
        used_columns, used_rows, cell_count = _find_used_indices(xml)
        max_area = max(_MAX_SPARSE_AREA, _MAX_AREA_PER_CELL * cell_count)
        if len(used_columns) * len(used_rows) > max_area:
            shape = f"{len(used_rows):,} rows and {len(used_columns):,} columns"
            raise InputError(f"{path}: {cell_count:,} cells in {shape} are too sparse for a table")
        is_sparse |= max(used_columns, default=0) * max(used_rows, default=0) > max_area
        columns, rows = columns | used_columns, rows | used_rows
    if not is_sparse:
        return content, []
    column_ranks, row_ranks = ({n: i for i, n in enumerate(sorted(s), 1)} for s in (columns, rows))

    def move_cell(match: re.Match[bytes]) -> bytes:
        column = _format_column(column_ranks[_parse_column(match[2])])
        return b"%s%s%d" % (match[1], column, row_ranks[int(match[3])])

    moved = {name: _XLSX_CELL.sub(move_cell, xml) for name, xml in worksheets.items()}
    return _replace_archive_files(archive, moved), sorted(rows)


def _find_used_indices(xml: bytes) -> tuple[set[int], set[int], int]:
    """Return the numbers of the columns and rows that have a filled cell, and the cell count."""
    columns, rows, cell_count = set[bytes](), set[bytes](), 0
    for match in _XLSX_CELL.finditer(xml):
        columns.add(match[2])
        rows.add(match[3])
        cell_count += 1
    return set(map(_parse_column, columns)), set(map(int, rows)), cell_count


def _parse_column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _format_column(number: int) -> bytes:
    return _format_column((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""


def _replace_archive_files(archive: zipfile.ZipFile, replacements: dict[str, bytes]) -> io.BytesIO:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, replacements.get(name) or archive.read(name))
    return content
