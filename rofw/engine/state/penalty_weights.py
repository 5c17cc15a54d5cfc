"""Adaptive penalty weights, which let a search cross infeasible regions without a fixed penalty.

Each constraint entry has a weight. It starts as the objective's typical change divided by the
entry's typical change, so units do not matter. The engine periodically updates the weights. If the
current solution is infeasible, those of the violated entries rise, and otherwise all fall. This
keeps the search near the boundary of the feasible region, where constrained optima lie.
"""

import math
from typing import NamedTuple

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.primitives import Struct, rarely
from rofw.model.evaluators.values import MAX_CONSTRAINT_VALUES, WORST
from rofw.model.problems.problem import Problem
from rofw.utils.containers import Array

# Rows of `PenaltyWeights.table`. These hold the constraint values of one solution each,
LATEST_ROW, CURRENT_ROW, SHORTLISTED_ROW, CHECKPOINT_ROW, CLOSEST_ROW, _PREVIOUS_ROW = range(6)
# and these the statistics of each constraint.
WEIGHT_ROW, WORST_ROW, _INITIAL_WEIGHT_ROW, _LOG_CHANGE_SUM_ROW, _CHANGE_COUNT_ROW = range(6, 11)
_ROW_COUNT = 11
_WARM_UP_EVALS = 32  # to estimate typical changes. Until then, infeasible ranks last
_UPDATE_RATE = 0.03  # the relative change of the weights in one update
_RATE_DOUBLING_STREAK = 10  # updates in one direction, after which the rate has doubled
_PERIOD_PER_VARIABLE, _MIN_UPDATE_COUNT, MIN_UPDATE_PERIOD = 3, 200, 8
# On reals, infeasible ranks last for this fraction of the budget, or until a solution is feasible.
_FEASIBILITY_FIRST_FRACTION = 0.1
_MAX_WEIGHT_RATIO = 1e9  # a weight stays within this factor of its initial value


class PenaltyState(Struct):
    adapts: bool = True
    is_lumped: bool = False  # a delta gives only the total violation, so there is one weight
    is_on_terms: bool = False
    is_on_reals: bool = False
    count: int = 0  # of the constraint values
    equality_count: int = 0
    warm_up_remaining: int = _WARM_UP_EVALS
    previous_value: float = math.nan
    log_change_sum: float = 0.0
    change_count: int = 0
    usual_change: float = 1.0  # of the objective
    period: int = 0
    next_update: int = 0
    strict_until: int = 0
    first_best: float = math.nan
    previous_violation: float = math.inf
    streak: int = 0  # consecutive updates in one direction; negative while feasible
    offset: float = 0.0
    anchor_cost: float = math.inf
    least_violation: float = math.nan
    closest_count: int = 0


class PenaltyWeights(NamedTuple):
    """The constraint values and adaptive weights of a run.

    Attributes
    ----------
    state
        The scalars of the adaptation.
    table
        One column per constraint entry, and the rows named by the `*_ROW` constants.
    closest
        The least violating solution.
    anchor
        The lowest-cost individual of a population since the last weight update.
    term_weights
        A local search treats all constraint terms as one entry. Row 0 has the terms' current
        weights within that entry, and row 1 their initial weights.
    """

    state: PenaltyState
    table: Array
    closest: Array
    anchor: Array
    term_weights: Array


def make_penalty_weights(problem: Problem, constrained: bool) -> PenaltyWeights:
    """Return the initial weights for `problem`. The table is empty unless `constrained`."""
    state = PenaltyState.create(
        adapts=problem.penalty is None,
        is_lumped=constrained and any(moves.delta for moves in problem.all_moves.values()),
        is_on_reals=problem.space.wide is np.float64,
        count=int(problem.constrained),
    )
    solutions = np.zeros((2, problem.space.n if constrained else 0), problem.space.dtype)
    constraints = problem.walked_terms and problem.walked_terms.constraints
    table = np.zeros((_ROW_COUNT, MAX_CONSTRAINT_VALUES if constrained else 0))
    weights = np.zeros((2, len(constraints.rows) if constraints else 0))
    return PenaltyWeights(state, table, solutions[0], solutions[1], weights)


def restart_adaptation(penalty_weights: PenaltyWeights, evals: int, keeps_weights: bool) -> None:
    """Reset the adaptation for a new algorithm that will make about `evals` evaluations."""
    # A local search needs a few moves per variable to respond to the weights, if the budget allows.
    period = min(_PERIOD_PER_VARIABLE * len(penalty_weights.anchor), evals // _MIN_UPDATE_COUNT)
    penalty_weights.state.period = max(period, MIN_UPDATE_PERIOD)
    if penalty_weights.state.is_on_reals and not penalty_weights.state.strict_until:
        penalty_weights.state.strict_until = int(_FEASIBILITY_FIRST_FRACTION * evals)
    penalty_weights.state.offset = 0.0
    penalty_weights.state.anchor_cost = math.inf
    penalty_weights.state.streak = 0
    if not keeps_weights:
        penalty_weights.table[WEIGHT_ROW] = penalty_weights.table[_INITIAL_WEIGHT_ROW]
        penalty_weights.term_weights[0] = penalty_weights.term_weights[1]


def set_term_mode(penalty_weights: PenaltyWeights, uses_terms: bool) -> None:
    """Set whether the next request is a local search on constraint terms.

    That mode has one aggregate entry in place of one per constraint, so a switch clears the table
    and repeats the warm-up.
    """
    state = penalty_weights.state
    if state.is_on_terms != uses_terms:
        state.is_on_terms, state.warm_up_remaining, state.count = uses_terms, _WARM_UP_EVALS, 1
        penalty_weights.table[:] = 0


@kernel
def compute_violation(penalty_weights: PenaltyWeights, count: int, equalities: int) -> float:
    """Return the sum of the `count` latest constraint values that are positive. NaN propagates."""
    state, constraint_values, total = penalty_weights.state, penalty_weights.table[LATEST_ROW], 0.0
    for i in range(count):
        total += 0.0 if constraint_values[i] <= 0 else constraint_values[i]
    if state.is_lumped:
        constraint_values[0], count, equalities = total, 1, 0
    for i in range(count, state.count):  # a constraint may list only its violated entries
        constraint_values[i] = 0.0
    state.count, state.equality_count = max(state.count, count), equalities
    return total


@kernel
def _compute_geometric_mean(log_sum: float, count: float) -> float:
    """Return `exp(log_sum / count)` to six digits, so that rescaled units do not break ties."""
    mantissa, exponent = math.frexp(math.exp(log_sum / count))
    return math.ldexp(math.floor(mantissa * 2.0**20 + 0.5), exponent - 20)


@kernel
def update_warm_up(penalty_weights: PenaltyWeights, value: float) -> None:
    """During the warm-up, measure typical changes, and at its end set the initial weights.

    Call this for each evaluation, before computing its cost.
    """
    state, table = penalty_weights.state, penalty_weights.table
    if not rarely(state.warm_up_remaining > 0):
        return
    # Geometric means are robust to a huge value that marks an invalid solution.
    if 0 < abs(value - state.previous_value) < math.inf:
        state.log_change_sum += math.log(abs(value - state.previous_value))
        state.change_count += 1
        state.usual_change = _compute_geometric_mean(state.log_change_sum, state.change_count)
    state.previous_value = value
    state.warm_up_remaining -= 1
    for i in range(state.count):
        change = abs(table[LATEST_ROW, i] - table[_PREVIOUS_ROW, i])
        if state.warm_up_remaining < _WARM_UP_EVALS - 1 and 0 < change < math.inf:
            table[_LOG_CHANGE_SUM_ROW, i] += math.log(change)
            table[_CHANGE_COUNT_ROW, i] += 1
        table[_PREVIOUS_ROW, i] = table[LATEST_ROW, i]
        if not state.warm_up_remaining and table[_CHANGE_COUNT_ROW, i]:
            typical_change = _compute_geometric_mean(
                table[_LOG_CHANGE_SUM_ROW, i], table[_CHANGE_COUNT_ROW, i]
            )
            table[WEIGHT_ROW, i] = table[_INITIAL_WEIGHT_ROW, i] = (
                state.usual_change / typical_change
            )


@kernel
def compute_penalty(penalty_weights: PenaltyWeights, row: int) -> float:
    """Return the weighted violation of the constraint values in `row` of the table."""
    table, total = penalty_weights.table, 0.0
    for i in range(penalty_weights.state.count):
        violation = min(max(table[row, i], 0.0), WORST)
        if rarely(table[WEIGHT_ROW, i] == 0) and 0 < violation < WORST:  # first violation
            table[WEIGHT_ROW, i] = table[_INITIAL_WEIGHT_ROW, i] = (
                penalty_weights.state.usual_change / violation
            )
        total += table[WEIGHT_ROW, i] * violation if violation < WORST else WORST
    return min(total, WORST)


@kernel
def copy_table_row(penalty_weights: PenaltyWeights, target: int, source: int) -> None:
    """Copy row `source` of the table to row `target`."""
    for i in range(penalty_weights.state.count):
        penalty_weights.table[target, i] = penalty_weights.table[source, i]


@kernel
def compute_weight_factor(state: PenaltyState, violation: float) -> float:
    """Return the factor by which to multiply the weights, given the current `violation`.

    It is above 1 if infeasible, below 1 if feasible, and 1 while the violation is falling. It moves
    further from 1 with each consecutive update in the same direction.
    """
    is_violation_falling, state.previous_violation = (
        0 < violation < state.previous_violation,
        violation,
    )
    if is_violation_falling:  # the weights are high enough, and the search only needs time
        return 1.0
    state.streak = max(state.streak, 0) + 1 if violation else min(state.streak, 0) - 1
    factor: float = 1 + min(_UPDATE_RATE * (1 + abs(state.streak) / _RATE_DOUBLING_STREAK), 1.0)
    return factor if violation else 1 / factor


@kernel
def update_penalty_weights(penalty_weights: PenaltyWeights) -> None:
    """Raise the weights of the entries that the current solution violates, or else lower all."""
    state, table, violation = penalty_weights.state, penalty_weights.table, 0.0
    for i in range(state.count):
        violation += min(max(table[CURRENT_ROW, i], 0.0), WORST) * table[_INITIAL_WEIGHT_ROW, i]
    factor = compute_weight_factor(state, violation)
    for i in range(state.count):
        if table[CURRENT_ROW, i] > 0 or not violation:
            weight, initial_weight = table[WEIGHT_ROW, i] * factor, table[_INITIAL_WEIGHT_ROW, i]
            table[WEIGHT_ROW, i] = min(
                max(weight, initial_weight / _MAX_WEIGHT_RATIO), initial_weight * _MAX_WEIGHT_RATIO
            )


@kernel
def get_max_constraint_value(penalty_weights: PenaltyWeights) -> float:
    """Return the largest of the latest constraint values. It is negative if all have slack."""
    maximum = -math.inf
    for i in range(penalty_weights.state.count):
        maximum = max(maximum, penalty_weights.table[LATEST_ROW, i])
    return maximum


@kernel
def update_worst_values(penalty_weights: PenaltyWeights) -> None:
    """Track the largest value of each constraint, which failed evaluations then receive."""
    table = penalty_weights.table
    for i in range(penalty_weights.state.count):
        table[WORST_ROW, i] = max(table[WORST_ROW, i], table[LATEST_ROW, i])
