"""Conversion of a value and a violation to the one cost that algorithms minimize."""

import math
from typing import TypeVar

import numpy as np

from rofw.engine.state.penalty_weights import compute_penalty
from rofw.engine.state.run_state import CostRule, RunState
from rofw.jit.decorator import kernel
from rofw.jit.primitives import rarely
from rofw.model.evaluators.values import WORST
from rofw.utils.containers import Array

Numbers = TypeVar("Numbers", float, Array)
_LOG_OFFSET = 750.0  # exceeds the magnitude of every double's logarithm


@kernel
def encode_violation(violation: Numbers) -> Numbers:
    """Return a cost above `WORST` that increases with a positive `violation`."""
    cost: Numbers = WORST * (_LOG_OFFSET + np.log(np.minimum(violation, WORST)))
    return cost


@kernel
def decode_violation(cost: float) -> float:
    return math.exp(cost / WORST - _LOG_OFFSET)


@kernel
def compute_static_cost(rule: CostRule, value: float, violation: float) -> float:
    """Return the cost without adaptive weights. NaN, which marks a failure, costs `WORST`."""
    cost = rule.sign * value
    if violation > 0:
        if rule.penalty < 0:
            return encode_violation(violation)
        cost = (-WORST if cost < -WORST else cost) + rule.penalty * min(violation, WORST)
    if rarely(not abs(cost) <= WORST):
        return -WORST if cost < 0 else WORST
    return cost


@kernel
def is_feasibility_first(run_state: RunState) -> bool:
    """Return whether infeasible candidates still rank last, as they do early in a run."""
    state = run_state.penalty_weights.state
    return state.warm_up_remaining > 0 or (
        run_state.counters.evaluations < state.strict_until and not run_state.best.state.found_at
    )


@kernel
def compute_penalized_cost(run_state: RunState, value: float, violation: float, row: int) -> float:
    """Return the cost of `value`, penalized by the constraint values in `row` of the table."""
    rule, best, state = run_state.cost_rule, run_state.best.state, run_state.penalty_weights.state
    if not state.adapts or rarely(is_feasibility_first(run_state)):
        return compute_static_cost(rule, value, violation)
    cost = compute_static_cost(rule, value, 0.0)
    if violation > 0:
        cost += compute_penalty(run_state.penalty_weights, row)
        # The objective may have poles in the infeasible region, which no reasonable weight can
        # offset. So rank an implausibly low cost as infeasible.
        if state.is_on_reals and best.found_at:
            total_gain = max(state.usual_change, abs(state.first_best - best.value))
            if cost < best.cost - 2 * total_gain:
                return encode_violation(violation)
    return cost - state.offset if cost < WORST else WORST
