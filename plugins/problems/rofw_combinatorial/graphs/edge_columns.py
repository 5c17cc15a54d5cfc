"""Detection of an edge list's header, endpoint columns and weight column."""

import re
from typing import NamedTuple

import attrs
import numpy as np

import rofw
from rofw import Array, Table
from rofw_combinatorial import headers, tables

_END_HEADERS = [
    ("from", "to"),
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("origin", "destination"),
    ("start", "end"),
    ("node1", "node2"),
    ("vertex1", "vertex2"),
    ("u", "v"),
]
_WEIGHT = headers.ColumnSpec("weight weights w", f"{headers.MASSES} {headers.LENGTHS}")
DISTANCE = headers.ColumnSpec("distance distances dist length cost", headers.LENGTHS)
_UNKNOWN_WEIGHTS = "if {!r} holds the weights, call it weight, or drop it"
_SAMPLED_ROWS = 1000


class EdgeColumns(NamedTuple):
    table: Table  # without any header
    ends: tuple[int, int]
    weight: int | None


def find_columns(cells: Table, weighted: bool) -> EdgeColumns:
    """Identify the columns of an edge list. Look for weights only if `weighted`."""
    if ends := find_end_columns(headers.get_headers(cells)):
        weight = _find_weight_column(cells, ends) if weighted else None
        return EdgeColumns(headers.apply_headers(cells), ends, weight)
    _reject_adjacency_matrix(cells)
    has_index = len(cells.columns) > 2 and _is_index_column(cells.columns[0])
    if has_index and cells.columns[0][0] and len(cells.columns) == 3:
        cause = f"{cells.columns[0][0]!r} could number the rows. Call the ends from and to."
        raise cells.error(0, cause)
    if has_index:
        cells = tables.drop_first_column(cells)
    if len(cells.columns) not in (2, 3):
        cause = "an edge is two vertices and maybe a weight, or is in columns called from and to"
        raise cells.error(0, cause)
    has_header = (
        cells.is_frame or has_index or _has_default_header(cells) or _has_text_header(cells)
    )
    table = cells.below_header() if has_header else cells
    if len(table.columns) == 2 or (table.columns[2] == "").all():
        return EdgeColumns(table, (0, 1), None)
    if has_header and any("weight" in name.casefold() for name in table.names):
        weight = headers.find_column(attrs.evolve(cells, comment=()), _WEIGHT)
        first, second, *_ = (i for i in range(3) if i != weight)
        if weight is not None:
            return EdgeColumns(table, (first, second), weight if weighted else None)
        if weighted:
            raise cells.error(0, _UNKNOWN_WEIGHTS.format(table.names[2]))
    third = table.columns[2][:_SAMPLED_ROWS]
    if not weighted and not any(rofw.is_number(cell) or cell.startswith("{") for cell in third):
        raise cells.error(0, "there are three columns of names. Call the ends from and to.")
    return EdgeColumns(table, (0, 1), 2 if weighted else None)


def _is_index_column(column: Array) -> bool:
    """Return whether `column` is a row index. An `id` column is one only if it is consecutive."""
    has_index_header = re.fullmatch(r"(?i)#|no\.?|index|row|edge|(edge.?)?id", column[0])
    return not column[0] or bool(has_index_header and tables.is_consecutive(column[1:]))


def find_end_columns(header: list[str]) -> tuple[int, int] | None:
    """Return the indices of the two endpoint columns, or None. `FromNodeId` matches `from`."""
    plain = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    for names in (plain, [re.sub(r"(node|vertex|city)?(id|name)?$", "", n) for n in plain]):
        for start, end in _END_HEADERS:
            if start in names and end in names:
                return names.index(start), names.index(end)
    return None


def _find_weight_column(cells: Table, ends: tuple[int, int]) -> int | None:
    """Return the index of the weight column, or None. Reject an unidentified numeric column."""
    for spec in (_WEIGHT, DISTANCE):
        if (weight := headers.find_column(cells, spec)) is not None:
            return weight
    for i, header in enumerate(headers.get_headers(cells)):
        sample = cells.columns[i][:_SAMPLED_ROWS]
        if i not in ends and sample[-1].startswith("{"):
            return i
        # A first column with an empty header is a row index.
        if i not in ends and (header or i) and any(map(rofw.is_number, sample)):
            raise cells.error(0, _UNKNOWN_WEIGHTS.format(header))
    return None


def _reject_adjacency_matrix(cells: Table) -> None:
    n = len(cells)
    if n == len(cells.columns) > 2:
        symmetric = all(cells.get_row(i) == cells.columns[i].tolist() for i in range(min(n, 3)))
        has_zero_diagonal = all(cells.columns[i][i] == "0" for i in range(1, n))
        if (symmetric and has_zero_diagonal) or all(
            {*column} <= {"0", "1"} for column in cells.columns
        ):
            raise cells.error(0, "this looks like an adjacency matrix. List one edge in each row.")


def _has_default_header(cells: Table) -> bool:
    """Return whether the first row is R's V1, V2 or pandas's 0, 1, and cannot be an edge."""
    if len(cells) == 1:
        return False
    starts, ends, *weights = (column[1:] for column in cells.columns)
    if tables.has_r_default_header(cells):
        return not any(((starts == name) | (ends == name)).any() for name in cells.get_row(0)[:2])
    if cells.get_row(0) != ["0", "1", "2"][: len(cells.columns)]:
        return False
    if ((starts == "0") & (ends == "1")).any():
        return True
    if not (np.strings.isdigit(starts).any() or np.strings.isdigit(ends).any()):
        return True
    # pandas writes 2.0 in a float column, so a bare 2 above floats is a header, not a weight.
    return any(
        (np.strings.find(column, ".") >= 0).all()
        and (len(column) >= 10 or np.strings.endswith(column, ".0").any())
        for column in weights
    )


def _has_text_header(table: Table) -> bool:
    """Return whether the first row is a header. Raise if it could also be an edge."""
    first, below = table.get_row(0), [column[1:] for column in table.columns[:2]]
    if len(table) == 1 or any(map(rofw.is_number, first)) or first[-1].startswith("{"):
        return False
    if any((column == name).any() for column in below for name in first[:2]):
        return False
    if len(first) == 3 or all(
        rofw.is_number(c) for column in below for c in column[:_SAMPLED_ROWS]
    ):
        return True
    raise table.error(
        0,
        f"{first[0]!r:.40} and {first[1]!r:.40} could be an edge or a header. "
        "Head the columns with from and to.",
    )
