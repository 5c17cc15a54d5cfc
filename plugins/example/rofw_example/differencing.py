"""A strategy for `auto`: the largest differencing method (Karmarkar and Karp, 1982)."""

import heapq

import numpy as np

import rofw
from rofw_example.partition import Partition


def is_partition(run: rofw.Run) -> bool:
    return isinstance(run.problem.family, Partition)


def partition_by_differencing(sizes: rofw.Array) -> rofw.Array:
    """Repeatedly put the two largest numbers in opposite subsets, and keep their difference."""
    heap = [(-int(size), index) for index, size in enumerate(sizes)]
    heapq.heapify(heap)
    opposite_pairs = []
    while len(heap) > 1:
        (larger, kept), (smaller, removed) = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, (larger - smaller, kept))
        opposite_pairs.append((kept, removed))
    x = np.zeros(len(sizes), int)
    for kept, removed in reversed(opposite_pairs):
        x[removed] = 1 - x[kept]
    return x


def search_by_differencing(run: rofw.Run) -> rofw.Requests:
    """Evaluate the differencing solution, refine it, and leave the rest to the next strategy."""
    run.explain("differencing and threshold, because the problem is number partitioning")
    yield partition_by_differencing(run.problem.data)[np.newaxis]
    yield rofw.make_stage(run, "threshold", 0.1)


# Enumeration, at 80, comes first if the budget covers the space.
DIFFERENCING = rofw.Strategy("differencing", 78, is_partition, search_by_differencing)
