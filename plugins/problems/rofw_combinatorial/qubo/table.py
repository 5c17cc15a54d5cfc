"""Q as a plain table: a square matrix, or a row for each entry."""

import attrs
import numpy as np

import rofw
from rofw import Array, Table
from rofw_combinatorial import headers, tables
from rofw_combinatorial.graphs.edge_columns import find_columns, find_end_columns
from rofw_combinatorial.graphs.edge_list import read_vertex_pairs, read_weights
from rofw_combinatorial.qubo.entries import QuboEntries, from_matrix, from_rows
from rofw_combinatorial.tokens import parse_number

_SYNONYMS = {
    **dict.fromkeys(["i", "row"], "from"),
    **dict.fromkeys(["j", "col", "column"], "to"),
    **dict.fromkeys(["q", "qij", "value", "bias", "coefficient", "coef", "data"], "weight"),
}
_LIST_FORMAT_HINT = "a list of entries needs the header i, j, weight"


def read_table(cells: Table) -> QuboEntries:
    """Read `cells` as a square matrix or as a list of entries, whichever its shape implies."""
    labelled = tables.move_name_column_first(cells)
    first_row, first_column = labelled.get_row(0), labelled.columns[0]
    if (
        len(first_row) == len(first_column) > 1
        and not rofw.is_number(first_row[0])
        and {*first_row[1:]} == {*first_column[1:]}
    ):
        return _read_matrix(*tables.read_labelled_matrix(labelled, _LIST_FORMAT_HINT))
    if find_end_columns(_normalize_header(cells)):
        return read_entry_list(cells)
    if found := _detect_square_matrix(cells):
        return _read_matrix(*found)
    width, has_index = len(cells.columns), not cells.columns[0][0]
    # Negative or fractional cells distinguish a matrix with a missing column from an entry list.
    index_width = 1 if has_index else 0
    if width == 3 + index_width and all(
        map(_is_variable, _sample_variable_cells(cells, index_width))
    ):
        return _read_entry_rows(cells)
    shape = f"{len(cells):,} rows of {width:,} cells"
    raise cells.error(0, f"{shape} are no square matrix, and {_LIST_FORMAT_HINT}")


def read_entry_list(cells: Table) -> QuboEntries:
    """Read a table that is known to have a row for each entry."""
    return _read_entry_rows(_replace_header(cells, _normalize_header(cells)))


def read_coo(cells: Table) -> QuboEntries:
    """Read dimod's COO text: rows of i, j and a weight, with no header."""
    if len(cells.columns) != 3:
        raise cells.error(0, "an entry is two variables and a weight")
    return _read_entry_rows(attrs.evolve(cells, comment=["from", "to", "weight"]))


def _normalize_header(cells: Table) -> list[str]:
    return [_SYNONYMS.get(label.casefold(), label) for label in headers.get_headers(cells)]


def _sample_variable_cells(cells: Table, first: int = 0) -> list[str]:
    """Return a sample of the cells that would be variables in a list of entries."""
    return [cell for column in cells.columns[first : first + 2] for cell in column[:100]]


def _is_variable(cell: str) -> bool:
    """Return whether `cell` is a name or a non-negative integer."""
    value = parse_number(cell.replace(",", ".").replace("−", "-"))
    return not rofw.is_number(cell) or (value >= 0 and value.is_integer())


def _replace_header(cells: Table, header: list[str]) -> Table:
    if cells.comment:
        return attrs.evolve(cells, comment=header)
    columns = [column.copy() for column in cells.columns]
    for column, label in zip(columns, header, strict=True):
        column[0] = label
    return attrs.evolve(cells, columns=columns)


def _detect_square_matrix(cells: Table) -> tuple[Table, Array | None] | None:
    """Return the entries and names if `cells` has the shape of a matrix, or else None."""
    first_row, first_column = cells.get_row(0), cells.columns[0]
    width, height = len(first_row), len(first_column)
    if width == 3 and not any(map(rofw.is_number, cells.columns[1][1:5])):
        return None  # entries between names
    if width == height and not rofw.is_number(first_row[0]) and width > 1:
        is_list = width == 3 and first_row[0] and all(map(rofw.is_number, first_column[1:]))
        return None if is_list else tables.read_labelled_matrix(cells, _LIST_FORMAT_HINT)
    if width == height + 1:
        if not any(map(rofw.is_number, first_column)) or (
            width > 3 and tables.is_consecutive(first_column)
        ):
            return tables.drop_first_column(cells), tables.read_labels(cells, 0, "the name")
        return None
    if width == height:
        table, names = cells, None
    elif height == width + 1 and (
        tables.is_consecutive(first_row) or not any(map(rofw.is_number, first_row))
    ):
        table, names = cells.below_header(), np.array(first_row, "T")
    else:
        return None
    if width == 3 and all(
        rofw.is_number(end) and _is_variable(end) for end in _sample_variable_cells(table)
    ):
        raise cells.error(
            0,
            "this could be a matrix or three entries. "
            f"A matrix needs names above it and beside it, and {_LIST_FORMAT_HINT}.",
        )
    return table, names


def _read_matrix(table: Table, names: Array | None) -> QuboEntries:
    for column in table.columns:
        if len(blank_rows := np.flatnonzero(column == "")):
            cause = "a blank could be 0, or mirror the other triangle. Fill it in."
            raise table.error(blank_rows[0], cause)
    columns = [tables.read_numbers(table, i, "an entry") for i in range(len(table))]
    return from_matrix(np.column_stack(columns))._replace(names=names)


def _read_entry_rows(cells: Table) -> QuboEntries:
    columns = find_columns(cells, weighted=True)
    table, weight = columns.table, columns.weight
    if weight is None:
        raise cells.error(0, "an entry is two variables and a weight")
    names, pairs = read_vertex_pairs(table, columns.ends)
    entries = from_rows(len(names), pairs, read_weights(table, weight), table.locate_row)
    return entries._replace(names=names)
