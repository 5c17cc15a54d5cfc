"""What every loop does with an evaluation: update the best solution, the log and the trace."""

import math
from typing import TypeVar

from rofw.engine.state.best import is_improvement, set_best
from rofw.engine.state.costs import compute_static_cost
from rofw.engine.state.penalty_weights import (
    CLOSEST_ROW,
    LATEST_ROW,
    WORST_ROW,
    copy_table_row,
    get_max_constraint_value,
    update_worst_values,
)
from rofw.engine.state.run_state import (
    BEST,
    BEST_ROW,
    CURRENT,
    EVALUATIONS,
    FAILED,
    FIRST_READING,
    ITERATION,
    TARGET_REACHED,
    TARGET_ROW,
    RunState,
    SampleLog,
)
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import rarely, write_back
from rofw.jit.retention import cache_kernel_factory
from rofw.model.evaluators.values import WORST

MAX_INITIAL_FAILURES = 20
Proposal = TypeVar("Proposal")


@kernel
def handle_failure(run_state: RunState) -> float:
    """Count a failed evaluation and return its violation, or halt if the run must not skip it.

    A failure gets the worst constraint values so far, and never appears feasible.
    """
    counters, penalty_weights = run_state.counters, run_state.penalty_weights
    is_hopeless = counters.failures == counters.evaluations == MAX_INITIAL_FAILURES - 1
    if is_hopeless or not run_state.cost_rule.skips_failures:
        counters.halt = FAILED
        return 0.0
    counters.failures += 1
    state, table, violation = penalty_weights.state, penalty_weights.table, 0.0
    for i in range(state.count):
        table[LATEST_ROW, i] = table[WORST_ROW, i]
        violation += max(table[WORST_ROW, i], 0.0)
    if state.count and not violation:
        violation = table[LATEST_ROW, 0] = 1.0
    return violation


@kernel
def is_sampled(log: SampleLog, number: int) -> bool:
    """Return whether evaluation `number` is logged, whatever its value."""
    return len(log.rows) > 0 and (number - 1) & (log.state.stride - 1) == 0


@kernel
def _update_least_violation(run_state: RunState, value: float, violation: float) -> bool:
    """Return whether a candidate is the least violating so far, while none is feasible."""
    best, state = run_state.best.state, run_state.penalty_weights.state
    if best.found_at or math.isnan(value) or violation >= state.least_violation:
        return False
    state.first_best, state.least_violation, state.closest_count = value, violation, state.count
    copy_table_row(run_state.penalty_weights, CLOSEST_ROW, LATEST_ROW)
    return True


@cache_kernel_factory
def make_recorder(write: Kernel, write_best: Kernel, constrained: bool, may_log: bool) -> Kernel:
    """Return a kernel that records a counted evaluation, and returns whether it is the new best.

    `write(target, proposal)` copies the evaluated solution to `target`. `write_best` does the same
    where `target` holds the previous best solution. Only an evaluation that `is_new` is logged, and
    one that is not `is_exact` is nothing but logged.
    """

    @kernel
    def record_evaluation(
        run_state: RunState,
        proposal: Proposal,
        value: float,
        violation: float,
        is_new: bool,
        is_exact: bool,
    ) -> bool:
        counters, best, log = run_state.counters, run_state.best, run_state.log
        penalty_weights, signed_value = run_state.penalty_weights, run_state.cost_rule.sign * value
        is_best = is_exact and is_improvement(best.state, signed_value, violation)
        if may_log and is_new and len(log.rows) > 0:
            is_notable = is_best or math.isnan(value)
            if is_notable or is_sampled(log, counters.evaluations):
                row = log.rows[log.state.row_count]
                row[0], row[1], row[2] = counters.evaluations, value, violation
                row[3] = get_max_constraint_value(penalty_weights)
                write(log.solutions[log.state.row_count], proposal)
                log.state.row_count += 1
        if not is_exact:
            return False
        may_be_lowest = (
            violation <= 0 or best.state.lowest_cost > WORST or not penalty_weights.state.adapts
        )
        if (
            may_be_lowest
            if constrained
            else rarely(min(signed_value, WORST) < best.state.lowest_cost)
        ):
            cost = compute_static_cost(run_state.cost_rule, value, violation)
            best.state.lowest_cost = min(best.state.lowest_cost, cost)
        if may_log and constrained and run_state.cost_rule.skips_failures:
            update_worst_values(penalty_weights)
        if constrained and rarely(_update_least_violation(run_state, value, violation)):
            write(penalty_weights.closest, proposal)
        if rarely(is_best):
            write_best(best.solution, proposal)
            if set_best(best, counters.evaluations, value, signed_value):
                counters.halt = TARGET_REACHED
        return is_best

    return record_evaluation


@kernel
def save_progress(shared: RunState, run_state: RunState) -> None:
    """Write a loop's local state back, so that it survives an exception in a user's function."""
    write_back(shared.counters, run_state.counters)
    write_back(shared.best, run_state.best)
    write_back(shared.trace, run_state.trace)
    write_back(shared.log, run_state.log)
    if rarely(not run_state.best.state.found_at):
        write_back(shared.penalty_weights, run_state.penalty_weights)


@kernel
def set_current(run_state: RunState, value: float, violation: float, cost: float) -> None:
    """Record the current solution's value and cost, for the trace."""
    state, infeasible_value = run_state.trace.state, run_state.cost_rule.infeasible_value
    state.current = (
        infeasible_value if violation > 0 and not math.isnan(infeasible_value) else value
    )
    state.current_cost = cost


@kernel
def _write_trace_row(run_state: RunState, row: int) -> None:
    trace, rows = run_state.trace, run_state.trace.rows
    rows[row, EVALUATIONS] = run_state.counters.evaluations
    rows[row, ITERATION] = run_state.counters.iterations
    rows[row, BEST] = run_state.best.state.value
    rows[row, CURRENT] = trace.state.current
    for i in range(trace.state.reading_count):
        rows[row, FIRST_READING + i] = trace.readings[i]


@kernel
def update_trace(run_state: RunState, is_best: bool) -> None:
    """Write the trace rows that are due after the latest evaluation."""
    counters, trace, state = run_state.counters, run_state.trace, run_state.trace.state
    if rarely(is_best):
        _write_trace_row(run_state, BEST_ROW)
        if counters.halt == TARGET_REACHED and math.isnan(trace.rows[TARGET_ROW, EVALUATIONS]):
            _write_trace_row(run_state, TARGET_ROW)
    if rarely(counters.evaluations >= state.next_evaluation):
        while counters.evaluations >= trace.schedule[state.row_count]:  # compound moves skip rows
            state.row_count += 1
        _write_trace_row(run_state, state.row_count)
        state.next_evaluation = trace.schedule[state.row_count]
