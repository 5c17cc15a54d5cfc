"""Distances as a table with a row for each pair of cities."""

import numpy as np

import rofw
from rofw import Array, Table
from rofw_combinatorial import headers, tables
from rofw_combinatorial.graphs.edge_columns import (
    DISTANCE,
    EdgeColumns,
    find_columns,
    find_end_columns,
)
from rofw_combinatorial.graphs.edge_list import read_vertex_pairs
from rofw_combinatorial.tsp import metrics
from rofw_combinatorial.tsp.matrix import is_entry, read_distance_column
from rofw_combinatorial.tsp.metrics import Cities


def read_pairs(cells: Table) -> Cities | None:
    """Return None unless two columns hold the cities at the ends of each distance."""
    columns = _find_pair_columns(cells)
    if columns is None:
        return None
    table, ends, distance_column = columns.table, columns.ends, columns.weight
    if distance_column is None:
        raise cells.error(0, "a table of pairs needs one column of distances. Name it distance.")
    names, pairs = read_vertex_pairs(table, ends)
    city_count, rows = len(names), np.flatnonzero(pairs[:, 0] != pairs[:, 1])
    table, (origins, destinations) = tables.select_rows(table, rows), pairs[rows].T
    distances = read_distance_column(table, distance_column)
    rofw.check_memory(f"{table.path}: the distances of {city_count:,} cities", 8 * city_count**2)
    matrix = np.full((city_count, city_count), np.nan)
    matrix[origins, destinations] = distances
    if len(conflicting_rows := np.flatnonzero(matrix[origins, destinations] != distances)):
        row = conflicting_rows[0]
        pair = f"{names[origins[row]]!r} to {names[destinations[row]]!r}"
        raise table.error(row, f"another row gives a different distance from {pair}")
    return Cities(metrics.get_matrix_distance, _fill_matrix(table.path, matrix, names), names=names)


def _find_pair_columns(cells: Table) -> EdgeColumns | None:
    header = headers.get_headers(cells)
    if ends := find_end_columns(header):
        # A matrix with cities called `start` and `end` also has them in its first column.
        if {header[end] for end in ends} <= {*cells.columns[0][1 : len(header) + 1]}:
            return None
        distance = headers.find_column(cells, DISTANCE)
        others = [i for i in range(len(header)) if i not in ends and (header[i] or i)]
        numeric = [i for i in others if any(map(rofw.is_number, cells.columns[i][:100]))]
        if distance is None and len(numeric) == 1:
            distance = numeric[0]
        return EdgeColumns(headers.apply_headers(cells), ends, distance)
    if len(header) != 3 or len(cells) < 2 or not rofw.is_number(cells.columns[2][-1]):
        return None
    has_names = not any(is_entry(cell) for column in cells.columns[:2] for cell in column[:100])
    return find_columns(cells, weighted=True) if has_names else None


def _fill_matrix(path: str, matrix: Array, names: Array) -> Array:
    """Mirror the pairs that are listed one way, unless some distance depends on direction."""
    np.fill_diagonal(matrix, 0)
    if not (matrix < matrix.T).any():
        matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if (is_missing := np.isnan(matrix)).any():
        origin, destination = divmod(int(is_missing.argmax()), len(matrix))
        pair = f"{names[origin]!r} to {names[destination]!r}"
        raise rofw.InputError(
            f"{path}: no row gives the distance from {pair}. {metrics.MISSING_EDGE_ADVICE}"
        )
    return matrix
