"""Distance matrices as tables, with optional row and column labels."""

import attrs
import numpy as np

import rofw
from rofw import Array, Table
from rofw_combinatorial import tables
from rofw_combinatorial.tsp import metrics
from rofw_combinatorial.tsp.metrics import Cities

_MISSING_MARKERS = rofw.MISSING | {"-", "–", "—", "−", "x", "inf", "infinity", "∞"}


def try_read_matrix(table: Table) -> Cities | None:
    """Read `table` as a distance matrix. Return None if it does not have that shape."""
    table = tables.move_name_column_first(table, is_entry)
    first_row, first_column = table.get_row(0), table.columns[0]
    if len(first_column) == len(first_row) + 1 and not any(map(is_entry, first_row)):
        return read_square_table(table.below_header(), np.array(first_row, "T"))
    if len(first_row) == len(first_column) + 1 and not any(map(is_entry, first_column)):
        names = tables.read_labels(table, 0, "the name")
        return read_square_table(tables.drop_first_column(table), names)
    if len(first_row) != len(first_column):
        if len(first_column) == len(first_row) + 1 > 3 and tables.is_consecutive(first_row):
            below = table.below_header()
            # Or else four points in space.
            if len(first_row) > 3 or len({*_get_diagonal(below)}) == 1:
                return read_square_table(below, np.array(first_row, "T"))
        return None
    if _has_labels(table):
        return read_square_table(*tables.read_labelled_matrix(table, "cities need x and y"))
    # A comment with a word for each column names the cities, unless it reads as prose.
    is_prose = not table.comment or any(
        w.isalpha() and w[1:] and w.islower() for w in table.comment
    )
    return read_square_table(table, None if is_prose else np.array(table.comment, "T"))


def is_entry(cell: str) -> bool:
    """Return whether `cell` is a number or a missing-value marker, as opposed to a label."""
    return rofw.is_number(cell) or (cell.lower() in _MISSING_MARKERS and cell.lower() != "x")


def _get_diagonal(table: Table) -> list[str]:
    return [column[i] for i, column in enumerate(table.columns)]


def _has_labels(table: Table) -> bool:
    """Return whether the first row and column of a square `table` are labels.

    Their equality does not show it, since that also holds for an unlabelled symmetric matrix.
    """
    first_row, (corner, *diagonal) = table.get_row(0)[1:], _get_diagonal(table)
    if table.is_frame or (
        not all(map(is_entry, first_row)) and not any(map(rofw.is_number, first_row))
    ):
        return True
    if rofw.is_number(corner) or not first_row:
        return False
    is_missing = [cell.lower() in _MISSING_MARKERS for cell in diagonal]
    if all(is_missing) and corner.lower() in _MISSING_MARKERS:
        if len(first_row) == 1 or not tables.is_consecutive(first_row):
            return False
    elif tables.is_consecutive(first_row) or (
        corner.isalpha() and corner.lower() not in _MISSING_MARKERS
    ):
        return True
    cause = "this row could be names or distances. Start it with the word name, or else with 0."
    raise table.error(0, cause)


def read_square_table(table: Table, names: Array | None) -> Cities:
    """Read the entries. The diagonal may hold any one placeholder, and a triangle may be blank."""
    n, diagonal = len(table), _get_diagonal(table)
    placeholders = [cell for cell in diagonal if cell.lower() not in _MISSING_MARKERS]
    for cell in placeholders:
        if tables.normalize_name(cell) != tables.normalize_name(placeholders[0]):
            raise table.error(
                diagonal.index(cell),
                f"a city is {cell!r:.40} from itself, so this is no matrix of distances. "
                "If these are coordinates, head the columns with x and y.",
            )
    if n <= 3 and placeholders and tables.normalize_name(placeholders[0]) != 0 and names is None:
        raise table.error(0, "this could be a matrix or coordinates. Give the columns a header.")
    columns = [column.copy() for column in table.columns]
    upper_blank = all((column[:i] == "").all() for i, column in enumerate(columns))
    lower_blank = all((column[i + 1 :] == "").all() for i, column in enumerate(columns))
    for i, column in enumerate(columns):
        if upper_blank != lower_blank:
            column[slice(i) if upper_blank else slice(i + 1, n)] = "0"
        column[i] = "0"
    filled, matrix = attrs.evolve(table, columns=columns), np.empty((n, n))
    for i in range(n):
        matrix[:, i] = read_distance_column(filled, i)
    if upper_blank != lower_blank:
        matrix += matrix.T
    return Cities(metrics.get_matrix_distance, matrix, names=names)


def read_distance_column(table: Table, column: int) -> Array:
    try:
        return tables.read_numbers(
            table, column, "a distance", -metrics.MAX_DISTANCE, metrics.MAX_DISTANCE
        )
    except rofw.InputError:
        for row, cell in enumerate(table.columns[column]):
            if cell.lower() in _MISSING_MARKERS:
                cause = f"a distance must be a number, not {cell!r}. {metrics.MISSING_EDGE_ADVICE}"
                raise table.error(row, cause) from None
        raise


def reject_negative_sentinel(cities: Cities, source: str, first_number: int) -> None:
    """Raise if one negative value among positive distances seems to mark the missing edges."""
    matrix = cities.data
    lowest = matrix.min()
    if lowest < 0 < matrix.max() and (matrix[matrix < 0] == lowest).all():
        origin, destination = (
            index + first_number if cities.names is None else cities.names[index]
            for index in divmod(int(matrix.argmin()), len(matrix))
        )
        raise rofw.InputError(
            f"{source}: the distance from city {origin!r} to {destination!r} is {lowest:g}, which "
            f"could mark a missing edge. {metrics.MISSING_EDGE_ADVICE} If it is a real distance, "
            "add "
            f"{-lowest:g} to all distances."
        )
