"""A table whose first row gives the numbers of vertices and edges."""

import attrs
import numpy as np

import rofw
from rofw import Array, Table
from rofw_combinatorial import tables
from rofw_combinatorial.graphs.edge_columns import EdgeColumns
from rofw_combinatorial.graphs.numbered import parse_sizes
from rofw_combinatorial.tokens import parse_number

_ADVICE = "For an edge, put the header 'from to' above it."


def read_counted_edges(cells: Table) -> tuple[EdgeColumns, Array, Array] | None:
    """Return the edges' columns, the vertex names and the pairs, if the first row is counts."""
    header = cells.get_row(0)
    if len(cells) < 2 or len(header) not in (2, 3) or any(header[2:]) or cells.comment:
        return None
    vertex_count, edge_count = (parse_number(cell.replace(",", ".")) for cell in header[:2])
    row_count = len(cells) - 1
    # With more edges than vertices, the second number cannot be one of the counted vertices.
    is_unambiguous = edge_count > vertex_count or (len(header) == 3 and all(cells.get_row(1)))
    is_counted = row_count == edge_count or (is_unambiguous and row_count == 2 * edge_count)
    could_be_miscounted = (
        vertex_count + 1 < edge_count and vertex_count < row_count < 2 * edge_count
    )
    if not (is_counted or could_be_miscounted) or (pairs := _read_pairs(cells)) is None:
        return None
    pairs, first = pairs[1:], int(pairs[1:].min() > 0)
    if pairs.max() > vertex_count:
        return None
    if not is_counted:
        cause = f"the header declares {edge_count:,.0f} edges, but the file lists {row_count:,}"
        raise cells.error(0, f"{cause}. {_ADVICE}")
    if not is_unambiguous or pairs.max() >= first + vertex_count:
        cause = "this could be an edge, or count the vertices and the edges"
        raise cells.error(0, f"{cause}. {_ADVICE} For counts, give each edge a weight.")
    vertex_count, _ = parse_sizes(cells.locate_row(0), str(vertex_count), str(edge_count))
    table = attrs.evolve(cells.below_header(), has_header=False)
    names = np.arange(first, first + vertex_count).astype("T")
    columns = EdgeColumns(table, (0, 1), 2 if len(header) == 3 else None)
    return columns, names, pairs.astype(np.int64) - first


def _read_pairs(cells: Table) -> Array | None:
    """Return the first two columns, or None unless they hold integers from 0."""
    try:
        pairs = np.column_stack(
            [tables.read_numbers(cells, end, "a vertex", low=0) for end in (0, 1)]
        )
    except rofw.InputError:
        return None
    return None if (pairs % 1).any() else pairs
