"""Helpers for the table readers: labels, numeric columns, and the indices of pandas and R."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable
from pathlib import Path

import attrs

import rofw
from rofw import Array, Table
from rofw_combinatorial.tokens import MAX_MAGNITUDE, parse_number

_NAME_HEADERS = ("name", "city", "town", "place", "item", "label", "id", "")


def get_extension(path: Path) -> str:
    return rofw.uncompressed_name(path).suffix.lower()


def has_table_extension(path: Path) -> bool:
    return get_extension(path) in (".csv", ".tsv", *rofw.SPREADSHEETS)


def normalize_name(name: str) -> str | float:
    """Return a key for `name` that ignores case, spacing, a final period and number format."""
    value = parse_number(name.replace(",", ".").replace("−", "-"))
    if abs(value) < MAX_MAGNITUDE:  # larger numbers would be rounded
        return value
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def is_consecutive(cells: Iterable[str]) -> bool:
    """Return whether `cells` are consecutive integers that start at 0 or 1."""
    values = map(parse_number, cells)
    start = next(values, math.nan)
    return start in (0, 1) and all(value == start + i for i, value in enumerate(values, 1))


def has_r_default_header(cells: Table) -> bool:
    """Return whether the first row is R's default header: V1, V2... or X1, X2..."""
    first = cells.get_row(0)
    if not first[0]:  # the empty header of the index column
        first = first[1:]
    return len(first) > 1 and all(re.fullmatch(f"[VX]{i}", c) for i, c in enumerate(first, 1))


def drop_first_column(table: Table) -> Table:
    return attrs.evolve(table, names=table.names[1:], columns=table.columns[1:], comment=())


def select_rows(table: Table, rows: Array) -> Table:
    return attrs.evolve(table, columns=[c[rows] for c in table.columns], lines=table.lines[rows])


def is_name_header(header: str) -> bool:
    return header.casefold() in _NAME_HEADERS


def read_numbers(
    table: Table,
    column: int,
    description: str,
    low: float = -MAX_MAGNITUDE,
    high: float = MAX_MAGNITUDE,
) -> Array:
    return table.required_numbers(column, description, low, high)


def read_labels(table: Table, column: int, description: str) -> Array:
    """Return a copy of `column`, so that the table can be freed. Reject empty cells."""
    cells: Array = table.columns[column].copy()
    if (missing := cells == "").any():
        raise table.error(int(missing.argmax()), f"{description} is missing")
    return cells


def find_row_names(table: Table, used: Collection[int | None]) -> Array | None:
    """Return the row names from a column that is not in `used`, or None.

    Prefer a header such as `name`, and then the first text column with mostly distinct values.
    """
    filled = {i: cells != "" for i, cells in enumerate(table.columns) if i not in used}
    free = [i for i in filled if filled[i].any()]
    by_header = [i for word in _NAME_HEADERS for i in free if table.names[i].casefold() == word]
    by_header = [i for i in by_header if table.names[i] or filled[i].all()]
    text = [i for i in free if filled[i].all() and not rofw.is_number(table.columns[i][0])]
    # Prefer a text column to a numeric one, regardless of their headers.
    varied = [i for i in text if _is_mostly_distinct(table.columns[i][:100])]
    ranked = [i for i in by_header if i in text] or varied or by_header
    return read_labels(table, ranked[0], "the name") if ranked else None


def _is_mostly_distinct(cells: Array) -> bool:
    return 2 * len(set(cells)) > len(cells)


def move_name_column_first(table: Table, is_entry: Callable[[str], bool] = rofw.is_number) -> Table:
    """If a column repeats the labels of the first row, return `table` with that column first.

    Text columns whose header is not among those labels are dropped as notes.
    """
    first_row = table.get_row(0)
    if not 2 < len(table) <= len(first_row):
        return table
    headers = set(first_row)
    for i, column in enumerate(table.columns):
        if column[1] in headers and not is_entry(column[1]) and {*column[1:]} <= headers:
            names = {*column[1:]}
            kept = [
                other
                for j, other in enumerate(table.columns)
                if j != i and (first_row[j] in names or any(map(rofw.is_number, other[1:])))
            ]
            return attrs.evolve(table, columns=[column, *kept])
    return table


def read_labelled_matrix(cells: Table, alternative: str) -> tuple[Table, Array]:
    """Return the entries of a matrix, with its columns in row order, and the row labels.

    `alternative` describes the other accepted layout, for the error message.
    """
    table = cells.below_header()
    names = read_labels(table, 0, "the name")
    order = match_labels(names.tolist(), table.names[1:])
    if -1 in order:
        row = order.index(-1)
        raise table.error(row, f"a matrix needs a column for {names[row]!r}, and {alternative}")
    return attrs.evolve(table, columns=[table.columns[1 + index] for index in order]), names


def match_labels(labels: list[str], candidates: list[str]) -> list[int]:
    """Return each label's index in `candidates`, or -1. No index is used twice."""
    normalizers: list[Callable[[str], Hashable]] = [str, normalize_name, _normalize_r_name]
    for normalize in normalizers:
        keys, candidate_keys = (list(map(normalize, group)) for group in (labels, candidates))
        if set(keys) == set(candidate_keys):
            break
    unused = {key: index for index, key in enumerate(candidate_keys)}
    return [unused.pop(key, -1) for key in keys]


def _normalize_r_name(name: str) -> str:
    """Return a key that ignores R's header mangling: `New York` to `New.York`, `1` to `X1`."""
    return re.sub(r"^X(?=\d)|\W", "", name).casefold()


def read_cells(path: Path, max_rows: int = rofw.MOST_VARIABLES) -> Table:
    """Read `path` without header detection, which differs for each kind of table."""
    return rofw.read_table(path, header=False, most_rows=max_rows)
