"""The exact optimum by dynamic programming on an expanding core (Pisinger, 1997).

A state is the total weight and value of one packing, as integers. A MILP solver's tolerances are
too coarse for these: it accepts overweight packings, and misses better ones.
"""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

_MIN_STATES_TO_PAIR, _MAX_STATES = 2**10, 2**23
_BOUND_TOLERANCE = 2.0**-50  # relative to the total value: ratios and bounds are floats
_FLOAT_TOLERANCE = 2.0**-47


class ParetoStates(NamedTuple):
    """Undominated packings: `weights` and `values` both increase."""

    weights: Array
    values: Array

    def add_branch(self, weight: int, value: int) -> "ParetoStates":
        """Return the undominated states among these, with and without one more change."""
        if len(self.weights) > _MAX_STATES:
            raise rofw.InputError(
                f"solve=True needs more than {_MAX_STATES:,} states to prove an optimum for "
                "these items. Round the weights to fewer digits, or omit solve."
            )
        weights = np.append(self.weights, self.weights + weight)
        values = np.append(self.values, self.values + value)
        order = weights.argsort(kind="stable")
        weights, values = weights[order], values[order]
        improves = np.append(True, values[1:] > np.maximum.accumulate(values)[:-1])
        weights, values = weights[improves], values[improves]
        is_last_of_weight = np.append(weights[1:] > weights[:-1], True)
        return ParetoStates(weights[is_last_of_weight], values[is_last_of_weight])


def split_copies(copies: int) -> list[int]:
    """Return bundle sizes 1, 2, 4, ... whose subsets sum to every count from 0 to `copies`."""
    sizes = [2**power for power in range(copies.bit_length() - 1)]
    return [*sizes, copies - sum(sizes)]


def solve_by_core(values: Array, weights: Array, capacity: int, copies: int) -> int:
    """Return the largest total value within `capacity`."""
    values, weights = (np.outer(a, split_copies(copies)).ravel() for a in (values, weights))
    weightless_value = int(values[weights == 0].sum())
    is_candidate = (values > 0) & (weights > 0) & (weights <= capacity)
    values, weights = values[is_candidate], weights[is_candidate]
    order = np.argsort(-values / weights, kind="stable")
    return weightless_value + _search_core(values[order], weights[order], capacity)


def _search_core(values: Array, weights: Array, capacity: int) -> int:
    """Start at the greedy packing of items sorted by ratio, and expand around its break item."""
    item_count, ratios = len(values), np.append(values / weights, 0.0)
    total = float(values.sum())
    # Past 2**53 the values are truncated floats, whose sums differ by rounding alone.
    min_gain = 1 - _BOUND_TOLERANCE * total if total <= 2**53 else _FLOAT_TOLERANCE * total
    break_index = int(np.searchsorted(weights.cumsum(), capacity, "right"))
    signs = np.where(np.arange(item_count) < break_index, -1, 1)  # remove, or add
    states = ParetoStates(
        weights[:break_index].sum(keepdims=True), values[:break_index].sum()[None]
    )
    best = int(states.values[0])
    start = stop = break_index  # the core is items[start:stop]
    while len(states.weights) and stop - start < item_count:
        if len(states.weights) > _MIN_STATES_TO_PAIR:
            count = len(states.weights).bit_length() - 1
            rest = np.r_[max(start - count, 0) : start, stop : min(stop + count, item_count)]
            rest = rest[np.abs(rest - break_index).argsort(kind="stable")[:count]]
            changes = signs[rest] * values[rest], signs[rest] * weights[rest]
            best = max(best, _find_best_pair(states, *changes, capacity))
            if stop - start + len(rest) == item_count:
                break
        if stop < item_count and (not start or (stop - start) % 2 == 0):
            index, stop = stop, stop + 1
        else:
            index = start = start - 1
        states = states.add_branch(signs[index] * weights[index], signs[index] * values[index])
        slack = capacity - states.weights
        best = int(states.values.max(where=slack >= 0, initial=best))
        # The linear relaxation fills slack at the next ratio, and sheds excess at the previous one.
        rates = np.where(slack >= 0, ratios[stop], ratios[start - 1] if start else np.inf)
        can_improve = (states.values - best) + slack * rates >= min_gain
        states = ParetoStates(states.weights[can_improve], states.values[can_improve])
    return best


def _find_best_pair(states: ParetoStates, values: Array, weights: Array, capacity: int) -> int:
    """Return the best feasible sum of a state and a subset of changes (meet in the middle)."""
    changes = ParetoStates(np.zeros(1, np.int64), np.zeros(1, np.int64))
    for value, weight in zip(values, weights, strict=True):
        changes = changes.add_branch(weight, value)
    indices = np.searchsorted(changes.weights, capacity - states.weights, "right") - 1
    return int((states.values + changes.values[indices]).max(where=indices >= 0, initial=0))
