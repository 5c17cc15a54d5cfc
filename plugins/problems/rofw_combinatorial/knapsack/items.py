"""A knapsack instance, and its exact optimum where that is cheap."""

from typing import NamedTuple

import numpy as np

from rofw import Array
from rofw_combinatorial.knapsack.core import split_copies

MAX_TABLE_CELLS = 300_000_000  # cells of the dynamic program


class Items(NamedTuple):
    """A knapsack instance. If it is multi-objective, `values` has a row for each objective."""

    values: Array
    weights: Array
    capacity: float
    optimum: float | None = None
    names: Array | None = None


def solve_by_table(values: Array, weights: Array, capacity: int, copies: int) -> int | None:
    """Return the optimum by dynamic programming over capacities, or None if that is too costly."""
    if len(values) * copies.bit_length() * (capacity + 2000) > MAX_TABLE_CELLS or capacity > 10**7:
        return None
    best = np.zeros(capacity + 1, np.int64)
    for bundle in split_copies(copies):
        for value, weight in zip(
            (values * bundle).tolist(), (weights * bundle).tolist(), strict=True
        ):
            if weight <= capacity:
                np.maximum(best[weight:], best[: len(best) - weight] + value, out=best[weight:])
    return int(best[-1])


def compute_critical_ratio(values: Array, weights: Array, capacity: float, copies: int) -> float:
    """Return the value-to-weight ratio of the first item that a greedy packing cannot fit."""
    useful = (weights > 0) & (values > 0)
    if not useful.any():
        return 1.0
    ratios = values[useful] / weights[useful]
    order = np.argsort(-ratios, kind="stable")
    break_index = np.searchsorted(np.cumsum(weights[useful][order]) * copies, capacity, "right")
    return float(ratios[order[min(int(break_index), len(order) - 1)]])
