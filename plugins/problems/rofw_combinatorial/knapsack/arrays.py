"""Items from the parameters `weights` and `values`: arrays, Series or data frames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial import frames, tables
from rofw_combinatorial.knapsack.items import Items
from rofw_combinatorial.knapsack.table import read_table_items
from rofw_combinatorial.sources import to_finite_array

if TYPE_CHECKING:
    import pandas as pd


def read_array_items(
    weights: Any, values: Any, capacity: float | None, objective_names: Sequence[str]
) -> Items:
    """Return the items. If `values` is None, `weights` may be a data frame of whole items."""
    weight_frame, value_frame = frames.to_frame(weights), frames.to_frame(values)
    if values is None and weight_frame is not None and weight_frame.shape[1] > 1:
        cells = frames.read_frame_cells("weights", weight_frame)
        return read_table_items(cells, capacity, objective_names)
    if values is None or capacity is None:
        raise rofw.InputError("weights need values and a capacity")
    names = None
    if weight_frame is not None:
        weights = weight_frame.squeeze(axis=1)
        if weight_frame.index.dtype.kind not in "iu":
            names = frames.format_labels(weight_frame.index)
    weights = to_finite_array("weights", weights, 1)
    if value_frame is not None:
        values = _align_values(value_frame, weight_frame, len(weights), objective_names)
    is_nested = (
        np.iterable(values) and not isinstance(values, str) and any(map(np.iterable, values))
    )
    values = to_finite_array("values", values, 2 if is_nested else 1)
    if values.shape[-1] != len(weights):
        raise rofw.InputError(f"there are {len(weights)} weights but {values.shape[-1]} values")
    if min(values.min(), weights.min()) < 0:
        raise rofw.InputError("weights and values must not be negative")
    values = values.ravel() if values.size == len(weights) else values
    return Items(values, weights, capacity, names=names)


def _align_values(
    frame: "pd.DataFrame",
    weight_frame: "pd.DataFrame | None",
    item_count: int,
    objective_names: Sequence[str],
) -> Array:
    """Return a row for each objective, with the items in the order of the weights."""
    if frame.shape[0] != item_count == frame.shape[1]:  # it has a row for each objective
        frame = frame.T
    if objective_names and {*objective_names} <= {*frame.columns}:
        frame = frame[list(objective_names)]
    if weight_frame is not None and not frame.index.equals(weight_frame.index):
        indices = weight_frame.index, frame.index
        item_names, value_names = (frames.format_labels(index).tolist() for index in indices)
        order = tables.match_labels(item_names, value_names)
        if -1 not in order and len(frame) == item_count:
            frame = frame.iloc[order]
        elif -1 in order and all(map(frames.has_labels, indices)):
            raise rofw.InputError(f"values has no row for the item {item_names[order.index(-1)]!r}")
    return np.asarray(frame).T
