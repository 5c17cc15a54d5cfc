"""The best feasible solution of a run, and the list of its improvements."""

import math
from typing import NamedTuple

from rofw.jit.decorator import kernel
from rofw.jit.primitives import Struct, rarely
from rofw.model.evaluators.values import WORST
from rofw.utils.containers import Array

# After `EXACT_IMPROVEMENTS`, record one improvement per 0.1% growth of the evaluation count.
EXACT_IMPROVEMENTS, _IMPROVEMENT_SPACING = 2**15, 1.001
_ROUNDING_ERROR = 2.0**-51  # of one addition of an inexact delta, relative to the sum


class BestState(Struct):
    value: float = math.nan
    cost: float = math.nan  # the first feasible candidate beats NaN
    found_at: int = 0  # the evaluation number, or 0 while nothing is feasible
    lowest_cost: float = math.inf  # of the current stage, whether feasible or not
    target_cost: float = math.nan  # loops pause when they reach it
    target_slack: float = 0.0  # the relative error that a sum of deltas may have
    inexact_steps: int = 0  # additions of inexact deltas since the best
    improvement_count: int = 0


class Best(NamedTuple):
    """Each row of `improvements` has the evaluation number and the value of a new best."""

    state: BestState
    solution: Array
    improvements: Array


@kernel
def is_improvement(state: BestState, cost: float, violation: float) -> bool:
    """Return whether a candidate is feasible and beats the best by more than rounding error."""
    if rarely(violation <= 0 and not cost >= state.cost):
        error = _ROUNDING_ERROR * math.sqrt(state.inexact_steps) * min(abs(cost), WORST)
        return not (math.isnan(cost) or state.cost - cost <= error)
    return False


@kernel
def set_best(best: Best, evaluation: int, value: float, cost: float) -> bool:
    """Record the value of the new `best.solution`, and return whether it reaches the target."""
    state, rows = best.state, best.improvements
    state.value, state.cost, state.found_at, state.inexact_steps = value, cost, evaluation, 0
    index = state.improvement_count
    is_dense = index >= EXACT_IMPROVEMENTS and (
        evaluation < _IMPROVEMENT_SPACING * rows[index - 2, 0]
    )
    if is_dense or index == len(rows):
        index -= 1
    rows[index, 0], rows[index, 1] = evaluation, value
    state.improvement_count = index + 1
    return cost - state.target_slack * min(abs(cost), WORST) <= state.target_cost
