"""Splitting a delimited text file or a spreadsheet into rows of cells."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rofw.utils.errors import InputError
from rofw.utils.files.cells import find_dotted_text, format_cell
from rofw.utils.files.numbers import is_number, is_text
from rofw.utils.files.text import FilePath, read_text, split_lines, uncompressed_name
from rofw.utils.files.workbooks import read_workbook

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# The separators of aligned text, and of a file that needs none.
WHITESPACE_SEPARATOR = " "
NO_SEPARATOR = ""
MAX_CELLS = 150_000_000
_SEPARATORS = "\t;,|" + WHITESPACE_SEPARATOR  # in order of preference
_SAMPLED_LINES = 200
_SAMPLED_CHARACTERS, _MAX_LINE_LENGTH = 2**14, 2**26
# A spreadsheet's errors and a column headed "#" start with a comment mark too.
_COMMENT_MARK = re.compile(
    r" *(?!#(N/A|REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!))(?P<mark>[#%]+(?![#%;,|\t]) ?)"
)
# Braces hold networkx's attributes of an edge, which are one cell.
_QUOTED = re.compile(r'"(?:[^"]|"")*"|\{[^}]*\}')
_RECORD = re.compile(r' *[#%].*|(?:(?<![^,;|\s])"(?:[^"]|"")*+"(?![^,;|\s])|.)+')
_BRACES_AT_END = re.compile(r"(?<=[,;|\t])\{[^{}\"]*\}(?=\s*$)")
_COMMENT_AT_END = re.compile(r"(?<=[\d}])\s+#[^,;|\t\"\r\n]*(?=\s*$)")
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\{[^}]*\}|\S+)')


class Row(NamedTuple):
    """One row of cells. `comment_marker` is the `#` or `%` prefix removed from its line, if any.

    The marker includes a space that follows it.
    """

    line: int
    cells: list[str]
    comment_marker: str = ""


def read_rows(path: FilePath, max_rows: int) -> tuple[Iterator[Row], str, frozenset[str] | None]:
    """Return the rows that are not blank, the file's separator, and its `Table.dotted_text`."""
    dotted_text = None
    if uncompressed_name(path).suffix.lower() in SPREADSHEETS:
        cells_by_row, separator = read_workbook(path), NO_SEPARATOR
        dotted_text = find_dotted_text(itertools.chain.from_iterable(cells_by_row.values()))
        rows: Iterator[Row] = (
            Row(n, list(map(format_cell, cells))) for n, cells in cells_by_row.items()
        )
    else:
        text = read_text(path, max_rows)
        sample = _sample_records(text)
        separator = _choose_separator([s for s in sample if not _COMMENT_MARK.match(s)] or sample)
        if separator != WHITESPACE_SEPARATOR and text.count(separator) > MAX_CELLS:
            raise make_cell_limit_error(path)
        rows = _parse_text_rows(path, split_lines(text), separator)
    return (row for row in rows if any(row.cells)), separator, dotted_text


def _sample_records(text: str) -> list[str]:
    """Return the first records. One spans several lines if a quoted cell does (RFC 4180)."""
    lines = itertools.islice((line for line in split_lines(text) if line.strip()), _SAMPLED_LINES)
    return _RECORD.findall("\n".join(line[:_SAMPLED_CHARACTERS].rstrip("\r\n") for line in lines))


def make_cell_limit_error(path: FilePath) -> InputError:
    return InputError(f"{path}: the table is over the limit of {MAX_CELLS:,} cells")


def _parse_text_rows(path: FilePath, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Yield the rows that `lines` hold, split at `separator` and without trailing comments."""
    line_number, comment_marker, starts_row = 0, "", True

    def strip_comment_markers() -> Iterator[str]:
        """Yield lines without comment markers. Lines that continue a quoted cell are unchanged."""
        nonlocal line_number, comment_marker, starts_row
        for line in lines:
            line_number += 1
            if len(line) > _MAX_LINE_LENGTH:
                raise InputError(
                    f"{path}, line {line_number}: a line may have 64 million characters"
                )
            if starts_row:
                found = line[0] in " #%" and _COMMENT_MARK.match(line)
                comment_marker, starts_row = found["mark"] if found else "", False
                if found:  # the quotes in a comment need not be paired
                    line = line[found.end() :].replace('"', "")
                elif ("#" in line or "{" in line) and line.count('"') % 2 == 0:
                    line = _BRACES_AT_END.sub(r'"\g<0>"', _COMMENT_AT_END.sub("", line))
            yield line

    split: Iterator[list[str]] = map(_split_at_spaces, strip_comment_markers())
    if separator != WHITESPACE_SEPARATOR:
        split = csv.reader(
            strip_comment_markers(), delimiter=separator, skipinitialspace=True, strict=True
        )
    try:
        for cells in split:
            starts_row = True
            yield Row(line_number, [cell.strip() for cell in cells], comment_marker)
    except csv.Error as error:
        raise InputError(f"{path}, line {line_number}: {error}. Check its quotes.") from None


def _split_at_spaces(line: str) -> list[str]:
    if '"' not in line and "{" not in line:
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _SPACED_CELL.findall(line)]


def _choose_separator(sample: list[str]) -> str:
    """Return the separator that splits most of `sample` and gives the most numeric cells."""
    body = [_QUOTED.sub(lambda m: "0" if is_number(m[0][1:-1]) else "a", s) for s in sample]
    body = body[len(body) // 3 :]  # skip any title
    rows_by_separator: dict[str, list[list[str]]] = {}
    for separator in _SEPARATORS:
        rows = [
            _split_at_spaces(line)
            if separator == WHITESPACE_SEPARATOR
            else line.strip("\r\n").split(separator)
            for line in body
        ]
        split_rows = [[cell.strip() for cell in cells] for cells in rows if len(cells) > 1]
        if split_rows and 2 * len(split_rows) > len(rows):
            width = Counter(map(len, split_rows)).most_common(1)[0][0]
            rows_by_separator[separator] = [cells for cells in split_rows if len(cells) == width]
    whitespace_rows = rows_by_separator.pop(WHITESPACE_SEPARATOR, None)
    if not rows_by_separator:
        return WHITESPACE_SEPARATOR if whitespace_rows else ","
    best = max(
        rows_by_separator,
        key=lambda separator: _compute_numeric_fraction(rows_by_separator[separator]),
    )
    # Names contain spaces, so choose whitespace only if `best` leaves multiple numbers in a cell.
    unsplit_row_count = sum(
        any(map(_has_multiple_numbers, cells)) for cells in rows_by_separator[best]
    )
    is_whitespace_valid = whitespace_rows and not any(
        best in c and not is_number(c) for cells in whitespace_rows for c in cells
    )
    return (
        WHITESPACE_SEPARATOR if is_whitespace_valid and 2 * unsplit_row_count > len(body) else best
    )


def _compute_numeric_fraction(rows: list[list[str]]) -> float:
    cells = [cell for cells in rows for cell in cells[:50] if cell]
    return sum(map(is_number, cells)) / max(len(cells), 1)


def _has_multiple_numbers(cell: str) -> bool:
    return " " in cell and not is_number(cell) and not any(map(is_text, cell.split()))
