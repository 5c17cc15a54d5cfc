"""The table reader for all plugins: delimited text, spreadsheets and pandas data frames."""

import functools
import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

import attrs
import numpy as np

from rofw.utils.containers import Array
from rofw.utils.errors import InputError
from rofw.utils.files.frames import FrameRow, format_frame
from rofw.utils.files.numbers import (
    UNIT_SYMBOL,
    DecimalMark,
    is_number,
    is_text,
    parse_column,
    parse_number,
)
from rofw.utils.files.rows import MAX_CELLS, NO_SEPARATOR, Row, make_cell_limit_error, read_rows
from rofw.utils.files.table_detection import find_table
from rofw.utils.files.text import FilePath, Line
from rofw.utils.limits import MOST_VARIABLES

if TYPE_CHECKING:
    import pandas as pd

_TEXT = np.dtypes.StringDType()
_DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")
_CELLS_PER_BLOCK = 200_000
_SUMMARY_LABEL = re.compile(
    r"(grand |sub[- ]?)?(totals?|sums?|summe|gesamt(summe)?|totale|totaal|somme|suma|average|mean)"
    r"\b.*",
    re.IGNORECASE,
)


@attrs.frozen(eq=False, slots=False)
class Table:
    """A table whose cells are stripped text, stored by column.

    Attributes
    ----------
    path
        The name of the source, for error messages.
    names
        The column names. Without a header they are "0", "1" and so on.
    columns
        One NumPy array of strings per column.
    lines
        Each row's line number in the file.
    has_header
        Whether `names` come from the source.
    separator
        The delimiter: " " for whitespace, and "" for a spreadsheet or a data frame.
    comment
        The words of a comment just above the data, if it has one per column. `numpy.savetxt`
        writes its header in this form.
    is_frame
        Whether the source is in memory, so that `lines` are row indices.
    dotted_text
        For a source with typed cells, the text cells that contain a point. In any other cell, a
        point is the decimal mark.
    """

    path: str
    names: list[str]
    columns: list[Array]
    lines: Array
    has_header: bool
    separator: str = ","
    comment: Sequence[str] = attrs.field(default=(), kw_only=True)
    is_frame: bool = attrs.field(default=False, kw_only=True)
    dotted_text: frozenset[str] | None = attrs.field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.lines)

    def locate_row(self, row: int) -> Line:
        """Return the location of this row, which counts from 0."""
        return (FrameRow if self.is_frame else Line)(self.path, int(self.lines[row]), "")

    def error(self, row: int, cause: str) -> InputError:
        """Return an `InputError` with `cause` and the location of `row`, which counts from 0."""
        return self.locate_row(row).error(cause)

    def get_row(self, row: int) -> list[str]:
        return [column[row] for column in self.columns]

    def below_header(self) -> Self:
        """Return the table with its first row used as the header."""
        if len(self) == 1:
            raise self.error(0, "there is a header, but no rows below it")
        body = [column[1:] for column in self.columns]
        return attrs.evolve(
            self, names=self.get_row(0), columns=body, lines=self.lines[1:], has_header=True
        )

    def starts_with_column_numbers(self) -> bool:
        """Return whether the first row is the default header 0, 1, 2... that pandas writes.

        Raise `InputError` if such a row could equally be data.
        """
        has_index = not self.columns[0][0]
        start, min_width = (1, 1) if has_index else (0, 2)
        first, columns = self.get_row(0)[start:], self.columns[start:]
        if len(self) < 2 or first != [str(i) for i in range(max(len(first), min_width))]:
            return False
        integer_masks = [
            np.strings.isdigit(np.strings.lstrip(column[1:], "-")) for column in columns
        ]
        has_text_below = any(is_text(column[1]) for column in columns)
        if (
            has_index
            or has_text_below
            or len(first) > 4
            or sum(not cells.any() for cells in integer_masks) > 1
        ):
            return True
        # pandas writes 3.0 beside 2.5, never 3.
        if any(cells.any() and not cells.all() for cells in integer_masks):
            return False
        raise self.error(0, "this row could number the columns, or be data. Give them names.")

    def find(self, *names: str) -> int | None:
        """Return the index of the column with the first of `names` that occurs, or None.

        Letter case and a unit in parentheses are ignored.
        """
        column_names = [name.casefold() for name in self.names]
        column_names += [name.partition(" (")[0] for name in column_names]
        found = (
            column_names.index(name.casefold()) for name in names if name.casefold() in column_names
        )
        return next((index % len(self.names) for index in found), None)

    def numbers(self, column: int, low: float = -math.inf, high: float = math.inf) -> Array | None:
        """Return `column` as floats, with NaN for missing values, or None if it holds other text.

        An ambiguous separator, as in `1.200`, is interpreted as in the rest of the file, or else
        in the only way that keeps the values between `low` and `high`. If it is still ambiguous,
        `InputError` is raised.
        """
        cells, values_by_mark = self.columns[column], self._parse_with_each_mark(column)
        if not values_by_mark:
            self._reject_mixed_decimal_marks(cells)
            return None
        self._reject_mixed_units(cells)
        if len(values_by_mark) == 1 or np.array_equal(
            values_by_mark["."], values_by_mark[","], equal_nan=True
        ):
            return next(iter(values_by_mark.values()))
        if len(self._unambiguous_marks) == 1:
            return values_by_mark[self._unambiguous_marks[0]]
        in_range = [v for v in values_by_mark.values() if not ((v < low) | (v > high)).any()]
        if len(in_range) == 1:
            return in_range[0]
        is_ambiguous = np.abs(values_by_mark["."] - values_by_mark[","]) > 0
        # A point is the decimal mark in comma-separated files and spreadsheets. With another
        # delimiter except ";", it is so only if every value has one.
        is_point_decimal = self.separator in (",", NO_SEPARATOR) or (
            self.separator != ";" and (is_ambiguous | np.isnan(values_by_mark["."])).all()
        )
        in_dollars = cells[is_ambiguous][0].lstrip("-").startswith(("$", "£"))
        if in_dollars or (is_point_decimal and (np.strings.find(cells, ",") < 0).all()):
            return values_by_mark["."]
        row = int(is_ambiguous.argmax())
        raise self.error(row, f"the mark in {cells[row]!r} could stand for decimals or thousands")

    def required_numbers(
        self, column: int, what: str, low: float = -math.inf, high: float = math.inf
    ) -> Array:
        """Return `column` as finite floats between `low` and `high`.

        Raise `InputError` at the first invalid cell. `what` names the quantity in the message.
        """
        cells, values = self.columns[column], self.numbers(column, low, high)
        if values is None:
            row = next(row for row, cell in enumerate(cells) if not is_number(cell))
        elif (is_invalid := ~(np.isfinite(values) & (values >= low) & (values <= high))).any():
            row = int(is_invalid.argmax())
            if np.isfinite(values[row]):
                limit = f"at least {low:g}" if values[row] < low else f"at most {high:g}"
                raise self.error(row, f"{what} must be {limit}, not {cells[row]:.40}")
        else:
            return values
        raise self.error(row, f"{what} must be a number, not {cells[row]!r:.60}")

    def _parse_with_each_mark(self, column: int) -> dict[DecimalMark, Array]:
        """Return the values of `column` under each decimal mark with which all its cells parse."""
        cells = np.asarray(self.columns[column], _TEXT)
        is_typed, spellings = self._find_typed_floats(cells), {_DECIMAL_MARKS[0]: cells}
        if any(((np.strings.find(cells, mark) >= 0) & ~is_typed).any() for mark in _DECIMAL_MARKS):
            spellings[","] = np.where(is_typed, np.strings.replace(cells, ".", ","), cells)
        values_by_mark = {
            mark: parse_column(spelling, mark) for mark, spelling in spellings.items()
        }
        return {mark: values for mark, values in values_by_mark.items() if values is not None}

    def _find_typed_floats(self, cells: Array) -> Array:
        """Return a mask of the cells whose point is decimal because the source typed them."""
        if self.dotted_text is None:
            return np.zeros(len(cells), bool)
        is_typed: Array = np.strings.find(cells, ".") >= 0
        if self.dotted_text:
            is_typed &= [cell not in self.dotted_text for cell in cells.tolist()]
        return is_typed

    @functools.cached_property
    def _unambiguous_marks(self) -> list[DecimalMark]:
        """The decimal marks of the columns that parse with only one mark."""
        marks = set()
        for column, cells in enumerate(self.columns):
            if (
                cells.dtype == _TEXT
                and len(values_by_mark := self._parse_with_each_mark(column)) == 1
            ):
                [mark] = values_by_mark
                text = cells[~self._find_typed_floats(cells)]
                if (np.strings.find(text, mark) >= 0).any():
                    marks.add(mark)
        return sorted(marks)

    def _reject_mixed_decimal_marks(self, cells: Array) -> None:
        """Raise `InputError` if `cells`, which no single decimal mark parses, are all numeric."""
        if not any(map(is_text, cells)):
            rows = [
                next(row for row, cell in enumerate(cells) if parse_number(cell, mark) is None)
                for mark in _DECIMAL_MARKS
            ]
            first, second = (cells[row] for row in sorted(rows))
            raise self.error(max(rows), f"{second!r} and {first!r} have different decimal marks")

    def _reject_mixed_units(self, cells: Array) -> None:
        """Raise `InputError` if `cells` mix currencies, or percentages with other numbers."""
        if not UNIT_SYMBOL.search("".join(cells[:10_000].tolist())):
            return
        found = (
            (row, UNIT_SYMBOL.search(cell)) for row, cell in enumerate(cells) if is_number(cell)
        )
        rows = {symbol[0] if symbol else "": row for row, symbol in found if cells[row] != "0"}
        if len(rows) > 1 and ("%" in rows or len(rows.keys() - {""}) > 1):
            first, second = sorted(rows.values())[:2]
            raise self.error(second, f"{cells[second]!r} and {cells[first]!r} have different units")


def read_table(
    path: "FilePath | pd.DataFrame",
    header: bool | None = None,
    most_rows: int = MOST_VARIABLES,
    gaps: bool = False,
    name: str = "data frame",
) -> Table:
    """Read a table from a text file, which may be compressed, a spreadsheet or a DataFrame.

    Titles, comments, units, footnotes, a last row of totals, and blank rows and columns are
    omitted.

    Parameters
    ----------
    path
        The file, or a pandas DataFrame, whose column labels count as its first row.
    header
        Whether the first row is a header. By default it is one if it is unlike the rows below.
    most_rows
        The maximum number of rows. A larger table raises `InputError`.
    gaps
        Whether to keep the blank columns of a text file, except trailing ones.
    name
        What error messages call a DataFrame.
    """
    if hasattr(path, "columns"):
        table = _drop_summary_row(_read_frame(path, name, most_rows))
        return table if header is False else table.below_header()
    rows, separator, dotted_text = read_rows(path, most_rows)
    detected = find_table(path, rows, separator)
    lines, cells = _collect_cells(path, detected.rows)
    if len(lines) > most_rows + 1:
        raise InputError(f"{path}: the file is over the limit of {most_rows:,} rows")
    filled_columns = np.flatnonzero([(column != "").any() for column in cells])
    columns = [
        cells[i]
        for i in (
            range(filled_columns[-1] + 1) if gaps and separator != NO_SEPARATOR else filled_columns
        )
    ]
    names = [str(i) for i in range(len(columns))]
    comment = detected.comment if len(detected.comment) == len(columns) else []
    table = Table(os.fspath(path), names, columns, lines, False, separator, comment=comment)
    table = _drop_summary_row(attrs.evolve(table, dotted_text=dotted_text))
    if header is not False and comment:
        return attrs.evolve(table, names=comment, has_header=True)
    return table.below_header() if (_has_header(table) if header is None else header) else table


def _read_frame(frame: "pd.DataFrame", name: str, max_rows: int) -> Table:
    if frame.empty or len(frame) > max_rows:
        raise InputError(f"{name} must have 1 to {max_rows:,} rows, but has shape {frame.shape}")
    columns, dotted_text = format_frame(frame)
    names, lines = [str(i) for i in range(len(columns))], np.arange(-1, len(frame))
    table = Table(name, names, columns, lines, False, NO_SEPARATOR, is_frame=True)
    return attrs.evolve(table, dotted_text=dotted_text)


def _collect_cells(path: FilePath, rows: Iterator[Row]) -> tuple[Array, Array]:
    """Return the line numbers of `rows`, and their cells as a matrix indexed by column first.

    Rows are converted in blocks, to bound the memory that Python lists take.
    """
    first = next(rows, None)
    if first is None:
        raise InputError(f"{path}: the file holds no table")
    width, lines, blocks = len(first.cells), [], []
    rows = itertools.chain([first], rows)
    while block := list(itertools.islice(rows, _CELLS_PER_BLOCK // width + 1)):
        lines.append(np.array([row.line for row in block]))
        blocks.append(np.array([row.cells for row in block], _TEXT))
        if len(blocks) * _CELLS_PER_BLOCK > MAX_CELLS:
            raise make_cell_limit_error(path)
    return np.concatenate(lines), np.concatenate(blocks).T


def _drop_summary_row(table: Table) -> Table:
    """Drop a last row that is the sum or mean of the others. Raise `InputError` if ambiguous."""
    last = table.get_row(-1)
    numeric_columns = [i for i, cell in enumerate(last) if is_number(cell)]
    other_columns = [i for i in range(len(last)) if i not in numeric_columns]
    label_column = next((i for i in other_columns if _SUMMARY_LABEL.fullmatch(last[i])), None)
    if label_column is None:
        # In a short table or a symmetric matrix, a row can equal the sum by coincidence.
        has_own_label = (
            len(table) > 4
            and other_columns
            and all(_has_distinct_last_label(table.columns[i]) for i in other_columns)
        )
        if len(numeric_columns) < 2 or not has_own_label:
            return table
    row_masks = [np.ones(len(table), bool)]
    if label_column is not None:  # a label such as "Total so far" may be a subtotal's, or an item's
        labels = table.columns[label_column][:-1]
        row_masks.append(
            np.array([*(not _SUMMARY_LABEL.fullmatch(label) for label in labels), True])
        )
    matches = (
        all(_is_summary(table.columns[i][rows], label_column) for i in numeric_columns)
        for rows in row_masks
    )
    label = (
        last[label_column]
        if label_column is not None
        else next((last[i] for i in other_columns if last[i]), "")
    )
    if not numeric_columns or not any(matches):
        if numeric_columns and re.fullmatch(r"(?i)(grand )?(totals?|sum):?", label):
            raise table.error(-1, f"{label!r} could be a name or a sum. Rename it, or drop it.")
        return table
    if label and label_column is None:
        raise table.error(-1, f"{label!r:.40} is the sum of the rows above. Drop it, or move it.")
    return attrs.evolve(table, columns=[c[:-1] for c in table.columns], lines=table.lines[:-1])


def _has_distinct_last_label(cells: Array) -> bool:
    """Return whether `cells` is a text column whose last cell differs from all the others."""
    return is_text(cells[-2]) and not (cells[:-1] == cells[-1]).any()


def _is_summary(cells: Array, label_column: int | None) -> bool:
    """Return whether the last cell is the others' sum or, given a `label_column`, their mean."""
    for mark in _DECIMAL_MARKS:
        values = parse_column(cells[int(is_text(cells[0])) :], mark)
        if values is not None and np.count_nonzero(values[:-1]) > 1:
            decimals = len(re.sub(r"\D.*", "", cells[-1].partition(mark)[2]))
            rounding = math.sqrt(len(values)) * 10.0**-decimals / 2 if decimals else 0.0
            aggregates = [np.nansum(values[:-1])]
            if label_column is not None:
                aggregates.append(np.nanmean(values[:-1]))
            if any(
                math.isclose(aggregate, values[-1], abs_tol=rounding) for aggregate in aggregates
            ):
                return True
    return False


def _has_header(table: Table) -> bool:
    """Infer whether the first row of `table` is a header, by comparing it with the rows below."""
    if table.starts_with_column_numbers():
        return True
    if len(table) == 1:
        return not any(map(is_number, table.get_row(0)))
    first, below = table.get_row(0), [column[1:100].tolist() for column in table.columns]
    numeric = [i for i, cells in enumerate(below) if 2 * sum(map(is_text, cells)) < len(cells)]
    labelled_columns = [i for i in numeric if first[i] and any(below[i])]
    if 2 * sum(is_text(first[i]) for i in labelled_columns) > len(labelled_columns):
        return True
    text_columns = [column for column in table.columns if is_text(column[0])]
    has_recurring_text = any((column[1:] == column[0]).any() for column in text_columns)
    has_recurring_text |= any(
        word in cells for word in first if is_text(word) for cells in below[:3]
    )
    if not text_columns or has_recurring_text or any(not first[i] for i in numeric if i):
        return False
    # Next to text headers, numbers are headers if they are consecutive, as years are, and the data
    # below them has another number of digits.
    numbered_columns = [i for i in labelled_columns if not is_text(first[i])]
    if not all(
        first[i].isdigit()
        and int(first[i]) - i == int(first[numbered_columns[0]]) - numbered_columns[0]
        for i in numbered_columns
    ):
        return False
    return len(numbered_columns) != 1 and all(
        not any(cell.isdigit() and len(cell) == len(first[i]) for cell in below[i])
        for i in numbered_columns
    )
