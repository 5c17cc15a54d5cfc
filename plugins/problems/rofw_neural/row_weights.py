"""Sample weights of the data rows. None represents uniform weights."""

import attrs
import numpy as np

import rofw
from rofw import Array


def drop_zero_weight_rows(
    table: rofw.Table, sample_weight: object
) -> tuple[rofw.Table, Array | None]:
    """Return `table` without its zero-weight rows, and the remaining rows' weights."""
    if sample_weight is None:
        return table, None
    weights = _validate_weights(sample_weight, len(table))
    if not (kept := weights > 0).all():
        columns = [cells[kept] for cells in table.columns]
        table = attrs.evolve(table, columns=columns, lines=table.lines[kept])
    return table, weights[kept]


def take_weights(row_weights: Array | None, rows: Array) -> Array | None:
    return None if row_weights is None else row_weights[rows]


def normalize_weights(row_weights: Array | None) -> Array | None:
    """Scale `row_weights` to mean 1, so that `(values * weights).mean()` is the weighted mean."""
    return None if row_weights is None else row_weights / row_weights.mean()


def compute_mean_and_variance(values: Array, row_weights: Array | None) -> tuple[float, float]:
    normalized_weights = normalize_weights(row_weights)
    mean = np.average(values, weights=normalized_weights)
    return float(mean), float(np.average((values - mean) ** 2, weights=normalized_weights))


def _validate_weights(sample_weight: object, row_count: int) -> Array:
    """Return `sample_weight` as `row_count` non-negative floats, or raise `InputError`."""
    weights = np.asarray(sample_weight, object if isinstance(sample_weight, list | tuple) else None)
    try:
        weights = weights.astype(
            float, casting="unsafe" if weights.dtype == object else "same_kind"
        )
    except (TypeError, ValueError):
        raise rofw.InputError(
            f"sample_weight must hold numbers, not {sample_weight!r:.60}"
        ) from None
    if weights.shape not in ((), (row_count,)):
        cause = (
            f"must hold one number for each of {row_count:,} rows, but its shape is {weights.shape}"
        )
        raise rofw.InputError(f"sample_weight {cause}")
    weights = np.broadcast_to(weights, row_count)
    if (is_invalid := ~((weights >= 0) & (weights <= 1e150))).any():
        cause = (
            f"must be from 0 to 1e150, but row {is_invalid.argmax()} has {weights[is_invalid][0]:g}"
        )
        raise rofw.InputError(f"sample_weight {cause}")
    if not weights.any():
        raise rofw.InputError("sample_weight is zero for every row")
    return weights
