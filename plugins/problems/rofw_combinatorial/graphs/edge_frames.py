"""The parameter `edges` as a table, if it has column labels or vertex names."""

from typing import Any

import numpy as np

import rofw
from rofw import Table
from rofw_combinatorial.frames import has_labels, is_numeric, read_frame_cells, to_frame
from rofw_combinatorial.graphs.edge_columns import find_end_columns
from rofw_combinatorial.graphs.graph import MAX_EDGES


def read_edge_cells(given: Any) -> Table | None:
    """Return the cells of `edges` that have column labels or vertex names, or else None."""
    frame = to_frame(given)
    if frame is None and _has_vertex_names(given):
        frame = rofw.late_import("pandas").DataFrame(list(given))
    if frame is None:
        return None
    index, header = frame.index, [str(label) for label in (frame.index.name, *frame.columns)]
    if (
        index.nlevels == 1
        and index.is_unique
        and frame.shape[1] > 1
        and not find_end_columns(header)
    ):
        frame = frame.reset_index(drop=True)  # it identifies the edges, and holds no vertices
    if not has_labels(frame.columns) and index.nlevels == 1:
        if is_numeric(frame) or frame.shape[1] not in (2, 3):
            return None
        frame = frame.set_axis(["from", "to", "weight"][: frame.shape[1]], axis=1)
    return read_frame_cells("edges", frame, MAX_EDGES)


def _has_vertex_names(rows: Any) -> bool:
    is_sequence = isinstance(rows, list | tuple) or np.ndim(rows) == 2
    if not (is_sequence and len(rows) and isinstance(rows[0], list | tuple | np.ndarray)):
        return False
    return any(isinstance(cell, str) and not rofw.is_number(cell) for cell in rows[0][:2])
