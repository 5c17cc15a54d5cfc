"""Data frames as input. Labels mean the same as in a file, so the file readers are reused."""

from typing import TYPE_CHECKING, Any

import numpy as np

import rofw
from rofw import Array, Table
from rofw_combinatorial import tables

if TYPE_CHECKING:
    import pandas as pd


def to_frame(data: Any) -> "pd.DataFrame | None":
    """Return a pandas DataFrame for any data frame, Series or structured array, or else None."""
    names: Any = getattr(data, "columns", getattr(getattr(data, "dtype", None), "names", None))
    if names is None and not hasattr(data, "iloc"):
        return None
    pandas = rofw.late_import("pandas")
    if hasattr(data, "iloc"):
        return pandas.DataFrame(data).infer_objects()
    return pandas.DataFrame({name: np.asarray(data[name]) for name in names})


def has_labels(axis: "pd.Index") -> bool:
    """Return whether a pandas index is anything but the default 0, 1, 2..."""
    return any(label != index for index, label in enumerate(axis))


def is_numeric(frame: "pd.DataFrame") -> bool:
    return all(dtype.kind in "biuf" for dtype in frame.dtypes)


def format_labels(axis: "pd.Index") -> Array:
    return np.array([str(label).strip() for label in axis], "T")


def read_frame_cells(
    name: str, frame: "pd.DataFrame", max_rows: int = rofw.MOST_VARIABLES
) -> Table:
    """Return the cells as `tables.read_cells` does for a file. `name` is the parameter's."""
    return rofw.read_table(frame, header=False, most_rows=max_rows, name=name)


def is_numeric_matrix(frame: "pd.DataFrame") -> bool:
    return is_numeric(frame) and frame.shape[0] == frame.shape[1] > 0


def align_matrix(name: str, frame: "pd.DataFrame") -> tuple[Array, Array | None]:
    """Return a numeric square frame with its columns in the order of its rows, and their names.

    Only the labels become text, since a large matrix would take as long as a file to parse.
    """
    matrix, axes = frame.to_numpy(float, na_value=np.nan), (frame.index, frame.columns)
    labelled = [format_labels(axis) for axis in axes if has_labels(axis)]
    if not labelled:
        return matrix, None
    if len(labelled) == 1 and {*frame.index} != {*frame.columns}:
        return matrix, labelled[0]
    row_names, column_names = map(format_labels, axes)
    order = tables.match_labels(row_names.tolist(), column_names.tolist())
    if -1 in order:
        row = order.index(-1)
        raise rofw.InputError(f"{name}, row {row}: a matrix needs a column for {row_names[row]!r}")
    return matrix[:, order], row_names
