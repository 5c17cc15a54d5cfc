"""Parent selection. Each method gives a weight to each rank, so one kernel samples for all."""

import functools
from typing import Literal

import numpy as np

import rofw

Selection = Literal["tournament", "rank", "roulette"]
_SLOTS_PER_INDIVIDUAL = 64


def build_wheel(selection: Selection, sorted_costs: rofw.Array, tournament_size: int) -> rofw.Array:
    """Return a table of ranks, each repeated in proportion to its selection probability."""
    if selection == "roulette":
        return _allocate_slots(_compute_fitness(sorted_costs))
    return _build_rank_wheel(len(sorted_costs), tournament_size if selection == "tournament" else 0)


@functools.lru_cache(maxsize=16)
def _build_rank_wheel(size: int, tournament_size: int) -> rofw.Array:
    """Return the wheel of tournament selection, or of linear ranking if `tournament_size` is 0."""
    if not tournament_size:
        return _allocate_slots(np.arange(size, 0, -1.0))
    # A rank wins if no contestant is better, and not all are worse.
    at_or_below = np.linspace(1, 0, size + 1) ** tournament_size
    return _allocate_slots(-np.diff(at_or_below))


def _compute_fitness(sorted_costs: rofw.Array) -> rofw.Array:
    """Return each cost's margin over the worst (windowing), which works for any sign and sense."""
    is_finite = sorted_costs < rofw.WORST
    if not is_finite.any():
        return np.arange(len(sorted_costs), 0, -1.0)
    fitness = np.where(is_finite, sorted_costs[is_finite][-1] - sorted_costs, 0.0)
    return fitness / fitness[0] if fitness[0] > 0 else is_finite.astype(float)


def _allocate_slots(weights: rofw.Array) -> rofw.Array:
    """Return the indices of `weights`, each repeated in proportion to its weight."""
    size = len(weights)
    edges = np.rint(np.cumsum(weights) * (size * _SLOTS_PER_INDIVIDUAL / weights.sum()))
    return np.repeat(np.arange(size, dtype=np.int32), np.diff(edges, prepend=0).astype(np.int64))
