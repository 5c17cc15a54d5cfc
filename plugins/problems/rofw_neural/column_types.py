"""Inference of numeric and categorical columns. A malformed numeric column is an error."""

import re
import unicodedata
from collections import Counter

import rofw
from rofw_neural.tables import is_categorical, read_feature_numbers, read_finite_numbers

_MAX_INTEGER_CATEGORIES = 10
_ERROR_MARKER = re.compile(r"#.*|Err:\d+|[-–—.]+|<NA>")  # a spreadsheet error or a placeholder
_QUANTITY = re.compile(
    r"""(?:[~≈] | (?:ca|approx|about|rs|kr|usd|eur|gbp|chf|jpy|inr|cad|aud|cny)\.? | [a-z]{1,2}\$)?
    \s* (?P<amount> [-+−]? [$€£¥₹]? [.,]? \d+ (?: [.,]\d+ | ['\s]\d{3} )* )
    \s* (?! (?:st|nd|rd|th|or|more)\b | .*\d{4} )  # 2nd, 5more and 5 Jan 2020 are categories
    (?: /? (?:[^\W\d_]|[°'"′″±*]) .{0,14} )?""",
    re.IGNORECASE | re.VERBOSE,
)


def is_numeric_column(table: rofw.Table, column: int, hint: str, is_feature: bool) -> bool:
    """Return whether `column` is numeric. Raise `InputError` if it is numeric but malformed.

    `hint` is appended to the error, and says how to use the column as categorical.
    """
    if is_categorical(table, column):
        return False
    if (read_feature_numbers if is_feature else read_finite_numbers)(table, column) is not None:
        return True
    if _is_malformed_numeric(Counter(table.columns[column].tolist())):
        raise make_non_numeric_error(table, column, hint)
    return False


def make_non_numeric_error(table: rofw.Table, column: int, hint: str = "") -> rofw.InputError:
    """Return the error that reports the first non-numeric cell of `column`."""
    cells = table.columns[column].tolist()
    row = next((row for row, c in enumerate(cells) if not (_is_missing(c) or rofw.is_number(c))), 0)
    name = table.names[column]
    cause = f"column {name!r} holds numbers, but {cells[row]!r:.60} is not a plain number."
    return table.error(row, f"{cause} {hint}".strip())


def _is_malformed_numeric(counts: Counter[str]) -> bool:
    """Return whether a column with these cell `counts` is numeric with some malformed cells.

    Categories may be numbers too, as in 1, 2 and "more", but then they are few unitless integers.
    """
    non_missing = {cell for cell in counts if not _is_missing(cell)}
    numeric_cells = {cell for cell in non_missing if rofw.is_number(cell) or _is_quantity(cell)}
    if not numeric_cells:
        return False
    text_cells = {cell for cell in non_missing - numeric_cells if not _ERROR_MARKER.fullmatch(cell)}
    non_integer_cells = [cell for cell in non_missing - text_cells if not cell.isdigit()]
    row_count, text_row_count = (
        sum(counts[cell] for cell in cells) for cells in (non_missing, text_cells)
    )
    return (
        (text_row_count <= max(1, row_count // 100) and 3 * text_row_count < row_count)
        or len(non_integer_cells) > len(text_cells)
        or len(numeric_cells) > max(_MAX_INTEGER_CATEGORIES, len(text_cells))
    )


def _is_missing(cell: str) -> bool:
    return cell.lower() in rofw.MISSING


def _is_quantity(cell: str) -> bool:
    """Return whether `cell` is a number with a unit or qualifier, such as 3 kg, USD 4.50 or ~7."""
    match = _QUANTITY.fullmatch(unicodedata.normalize("NFKC", cell))
    return match is not None and rofw.is_number(match["amount"])
