"""Sorting a population inside a kernel. NumPy's sorts take a second to compile."""

import numpy as np

import rofw
from rofw import Array

_MAX_RANK_SORT_SIZE = 1024


@rofw.kernel
def _sort_by_counting(order: Array, costs: Array) -> None:
    """Write the stable argsort of `costs` to `order`, in O(n²) branch-free vectorized steps."""
    for index in range(costs.size):
        cost, earlier, later, rank = costs[index], costs[:index], costs[index + 1 :], 0
        for i in range(earlier.size):
            rank += earlier[i] <= cost
        for i in range(later.size):
            rank += later[i] < cost
        order[np.uint64(rank)] = index


@rofw.kernel
def sort_by_cost(order: Array, costs: Array) -> None:
    """Sort `order`, a permutation of the indices of `costs`, by ascending cost."""
    gap = order.size
    if gap <= _MAX_RANK_SORT_SIZE:
        _sort_by_counting(order, costs)
        return
    while gap > 1:  # Shell's sort
        gap = max(1, gap * 5 // 11)
        for i in range(gap, order.size):
            index = order[i]
            while i >= gap and costs[order[i - gap]] > costs[index]:
                order[i], i = order[i - gap], i - gap
            order[i] = index
