"""Cities from the parameters `coordinates` and `distances`: arrays, or data frames."""

import numpy as np
from numpy.typing import ArrayLike

import rofw
from rofw_combinatorial import frames, tables
from rofw_combinatorial.graphs.edge_columns import find_end_columns
from rofw_combinatorial.sources import check_magnitudes, to_finite_array, to_float_array
from rofw_combinatorial.tsp import metrics, table
from rofw_combinatorial.tsp.metrics import Cities


def read_coordinates(given: ArrayLike) -> Cities:
    frame, names = frames.to_frame(given), None
    if frame is not None:
        cells = frames.read_frame_cells("coordinates", frame)
        if cities := table.read_named_axes(cells):
            return cities
        # Under other labels, each numeric column is an axis.
        body = cells.below_header()
        first = len(body.columns) - frame.shape[1]  # after the index
        axes = [
            index
            for index in range(first, len(body.columns))
            if not tables.is_name_header(body.names[index])
            and any(map(rofw.is_number, body.columns[index][:100]))
        ]
        if not axes:
            raise cells.error(0, "no column holds coordinates")
        given, names = table.read_points(body, axes), tables.find_row_names(body, axes)
    return metrics.make_euclidean_cities(to_finite_array("coordinates", given, 2))._replace(
        names=names
    )


def read_distances(given: ArrayLike) -> Cities:
    frame, names = frames.to_frame(given), None
    if frame is not None:
        if not frames.is_numeric_matrix(frame) or find_end_columns(list(map(str, frame.columns))):
            return table.read_distance_table(frames.read_frame_cells("distances", frame))
        given, names = frames.align_matrix("distances", frame)
    matrix = to_float_array("distances", given, 2)
    if matrix.shape[0] != matrix.shape[1]:
        raise rofw.InputError(f"distances must be square, not of shape {matrix.shape}")
    # As in a file, the diagonal may hold any placeholder, and a blank triangle mirrors the other.
    np.fill_diagonal(matrix, 0)
    if (is_blank := np.isnan(matrix)).any():
        below = np.tri(len(matrix), k=-1, dtype=bool)
        if (is_blank == below).all() or (is_blank == below.T).all():
            matrix = np.where(is_blank, matrix.T, matrix)
    check_magnitudes("distances", matrix, metrics.MAX_DISTANCE, metrics.MISSING_EDGE_ADVICE)
    return Cities(metrics.get_matrix_distance, matrix, names=names)
