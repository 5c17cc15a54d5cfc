"""Selection of the feature columns, and detection of id, index and empty columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

import rofw
from rofw_neural.tables import format_cell, format_column, read_feature_numbers

ColumnKey = str | int

_ID_NAME = re.compile(r"(?i:|index|unnamed: 0|(.*[\W_])?id)|.*[a-z]I[Dd]")
_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?)?")  # the name that pandas gives a blank header
_MIN_ID_ROWS = 8  # with fewer rows, values may be unique by coincidence


def find_column(table: rofw.Table, name: ColumnKey, role: str) -> int:
    """Return the index of the column `name`: a case-insensitive name, or a Python-style index.

    `role`, such as "target", describes the column in error messages.
    """
    if isinstance(name, int) and not (table.has_header and str(name) in table.names):
        if not -len(table.names) <= name < len(table.names):
            count = f"{len(table.names)} columns, numbered from 0"
            raise rofw.InputError(f"{table.path}: {role} is {name}, but there are {count}")
        return name % len(table.names)
    name_text = str(name)
    if table.names.count(name_text) > 1:
        raise rofw.InputError(f"{table.path}: more than one column is named {name_text!r}")
    column = table.names.index(name_text) if name_text in table.names else table.find(name_text)
    if column is None:
        hint = "" if table.has_header else " There is no header, so identify columns by index."
        raise rofw.InputError(
            f"{table.path}: {rofw.make_unknown_name_error(role, name_text, table.names)}{hint}"
        )
    return column


def choose_features(
    table: rofw.Table,
    target: int,
    features: Sequence[ColumnKey] | None,
    ignore: Sequence[ColumnKey] | None,
    non_data_columns: set[int],
) -> list[int]:
    """Return the indices of `features`, or by default of all usable columns not in `ignore`."""
    if features is None:
        ignored = (find_column(table, name, "column to ignore") for name in ignore or ())
        excluded = {target, *non_data_columns, *ignored}
        chosen = [column for column in range(len(table.names)) if column not in excluded]
    else:
        chosen = [find_column(table, name, "feature") for name in features]
    if target in chosen:
        raise rofw.InputError(f"the target {table.names[target]!r} cannot also be a feature")
    if not chosen:
        raise rofw.InputError(f"{table.path}: there is no feature column besides the target")
    name, count = Counter(table.names[column] for column in [*chosen, target]).most_common(1)[0]
    if count > 1:
        raise rofw.InputError(f"{table.path}: {count} of the columns in use are named {name!r}")
    return chosen


def reject_id_column(table: rofw.Table, column: int, check_numeric: bool) -> None:
    """Raise `InputError` if `column` holds unique ids, which a network could only memorize.

    A numeric column is checked only if `check_numeric` is set.
    """
    name, values = table.names[column], read_feature_numbers(table, column)
    if values is None:
        is_id_column = is_id_like(format_column(table, column))
    elif is_id_column := check_numeric and len(values) >= _MIN_ID_ROWS:
        consecutive = values[0] in (0, 1) and (np.diff(values) == 1).all()
        unique = (values % 1 == 0).all() and len(np.unique(values)) == len(values)
        is_id_column = bool(consecutive or (unique and _ID_NAME.fullmatch(name)))
    if is_id_column:
        hint = "" if values is None else ", or list it in features to use it anyway"
        raise rofw.InputError(
            f"{table.path}: column {name!r} holds unique ids, from which nothing can be learned. "
            f'Exclude it with ignore=["{name}"]{hint}.'
        )


def is_id_like(cells: list[str]) -> bool:
    """Return whether over 95% of the non-missing `cells` are distinct, given enough rows."""
    non_missing = [cell for cell in cells if cell]
    return len(non_missing) >= _MIN_ID_ROWS and len(set(non_missing)) > 0.95 * len(non_missing)


def has_column_names(table: rofw.Table) -> bool:
    """Return whether the columns have names. A header of 0, 1, 2... holds only indices."""
    names = table.names[count_index_columns(table) :]
    return table.has_header and names != [str(i) for i in range(len(names))]


def find_non_data_columns(table: rofw.Table) -> set[int]:
    """Return the indices of the index columns and of the columns with only missing values."""
    empty = (column for column in range(len(table.names)) if is_empty(table, column))
    return {*range(count_index_columns(table)), *empty}


def count_index_columns(table: rofw.Table) -> int:
    """Return the number of leading unnamed columns of row labels, as pandas and R write them."""
    for column, name in enumerate(table.names[:-1]):
        if not _UNNAMED.fullmatch(name):
            return column
        cells = format_column(table, column)
        are_integers = all(cell.isdigit() for cell in cells)
        are_unique_strings = len(set(cells)) == len(cells) and not any(map(rofw.is_number, cells))
        if not (are_integers or are_unique_strings):
            return column
    return len(table.names) - 1


def is_empty(table: rofw.Table, column: int) -> bool:
    return not any(map(format_cell, table.columns[column]))


def is_row_number_column(table: rofw.Table, column: int) -> bool:
    """Return whether `column` holds consecutive integers that start at 0 or 1."""
    first, row_count = format_cell(table.columns[column][0]), len(table)
    if row_count < 3 or first not in ("0", "1"):
        return False
    return format_column(table, column) == [str(int(first) + row) for row in range(row_count)]
