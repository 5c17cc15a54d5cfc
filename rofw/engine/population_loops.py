"""The compiled loops that evaluate populations and update the run state."""

import math
from typing import NamedTuple

import numpy as np

from rofw.engine.state.costs import (
    compute_penalized_cost,
    compute_static_cost,
    is_feasibility_first,
)
from rofw.engine.state.evaluation_timer import begin_timed_pass, stop_timer
from rofw.engine.state.penalty_weights import (
    CURRENT_ROW,
    LATEST_ROW,
    MIN_UPDATE_PERIOD,
    compute_penalty,
    compute_violation,
    copy_table_row,
    update_penalty_weights,
    update_warm_up,
)
from rofw.engine.state.recording import (
    handle_failure,
    make_recorder,
    save_progress,
    set_current,
    update_trace,
)
from rofw.engine.state.run_state import FAILED, RunState
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import call_by_pointer, copy, local, rarely, write_back
from rofw.jit.random import Rng
from rofw.jit.retention import cache_kernel_factory
from rofw.model.evaluators.base import EvaluationKernel, EvaluationTuple
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.evaluators.values import WORST
from rofw.model.spaces.space import Space
from rofw.utils.containers import Array

NO_BREEDING = np.zeros(0, np.int64), 0
# Values of `cost_mode`: for a plain batch, a `ConstraintRequest`, and `Batch.estimates`.
PENALIZED_COSTS, UNPENALIZED_COSTS, ESTIMATED_COSTS = range(3)


@kernel
def _compute_population_cost(
    run_state: RunState, x: Array, row: int, value: float, violation: float
) -> float:
    """Return the penalized cost of `x`, after updating the weights if a generation begins.

    An algorithm may store older costs. So an update shifts `offset` to keep the anchor's cost
    unchanged, which keeps the costs of individuals near the anchor comparable.
    """
    weights, state = run_state.penalty_weights, run_state.penalty_weights.state
    update_warm_up(weights, value)
    is_due = row == 0 and state.adapts and run_state.counters.evaluations >= state.next_update
    if is_due and state.anchor_cost < WORST and not is_feasibility_first(run_state):
        previous_penalty = compute_penalty(weights, CURRENT_ROW)
        update_penalty_weights(weights)
        state.offset += compute_penalty(weights, CURRENT_ROW) - previous_penalty
        state.next_update = run_state.counters.evaluations + MIN_UPDATE_PERIOD
        state.anchor_cost = math.inf
    cost = compute_penalized_cost(run_state, value, violation, LATEST_ROW)
    if cost <= state.anchor_cost:
        state.anchor_cost = cost
        copy_table_row(weights, CURRENT_ROW, LATEST_ROW)
        copy(weights.anchor, x)
    return cost


@cache_kernel_factory
def make_batch_loop(evaluate: Kernel, may_raise: bool, constrained: bool, may_log: bool) -> Kernel:
    """Return a kernel that evaluates populations with the function of an `EvaluationKernel`."""
    record_evaluation = make_recorder(copy, copy, constrained, may_log)

    @kernel
    def evaluate_rows(
        shared: tuple[RunState, object],
        rows: Array,
        costs: Array,
        span: tuple[int, int],
        options: tuple[int, int, bool],
    ) -> int:
        """Evaluate a `span` of `rows` into `costs`, and return the first row not evaluated."""
        frame, candidates = local(shared), local(rows)
        (run_state, data), (row, end) = frame, span
        counters, weights = run_state.counters, run_state.penalty_weights
        counters.iterations, cost_mode, is_new = options
        while row < end:
            if may_raise:
                save_progress(shared[0], run_state)
            x, violation = candidates[row], 0.0
            begin_timed_pass(run_state.timer)
            value, count, equality_count = evaluate(data, x, row, weights.table[LATEST_ROW])
            stop_timer(run_state.timer)
            if constrained and not math.isnan(value):
                violation = compute_violation(weights, count, equality_count)
            if rarely(math.isnan(value) or math.isnan(violation)):
                value, violation = math.nan, handle_failure(run_state)
                if not may_raise or counters.halt == FAILED:
                    break
            counters.evaluations += is_new
            if constrained and cost_mode == PENALIZED_COSTS:
                costs[row] = _compute_population_cost(run_state, x, row, value, violation)
            else:
                costs[row] = compute_static_cost(run_state.cost_rule, value, 0.0)
            if row == 0 or costs[row] < run_state.trace.state.current_cost:
                set_current(run_state, value, violation, costs[row])
            is_exact = cost_mode != ESTIMATED_COSTS
            is_best = record_evaluation(run_state, x, value, violation, is_new, is_exact)
            update_trace(run_state, is_best)
            row += 1
        write_back(shared, frame)
        return row

    @kernel
    def evaluate_generations(
        shared: tuple[RunState, object],
        rows: Array,
        costs: Array,
        span: tuple[int, int],
        options: tuple[int, int, bool],
        breed: Array,
        generation_count: int,
    ) -> tuple[int, bool]:
        """Evaluate a `span` of rows, or run `generation_count` generations if that is above 0.

        `options` are the iteration, the cost mode, and whether the rows count as new evaluations.
        `breed` is a function pointer. Return the first row not evaluated, and whether breeding
        should continue.
        """
        iteration, cost_mode, is_new = options
        while True:
            row = evaluate_rows(shared, rows, costs, span, (iteration, cost_mode, is_new))
            if not generation_count or row < span[1]:
                return row, True
            should_continue = call_breed_by_pointer(breed, costs)
            generation_count, iteration = generation_count - 1, iteration + 1
            if not (should_continue and generation_count) or shared[0].counters.halt:
                return 0, should_continue

    return evaluate_generations


class _RecordTable(NamedTuple):
    """`sizes` has the first row's index in its batch, and the constraint and equality counts."""

    values: Array
    constraint_values: Array
    sizes: Array


@kernel
def _look_up_row(
    table: _RecordTable, x: Array, row: int, constraint_values: Array
) -> EvaluationTuple:
    index = row - table.sizes[0]
    copy(constraint_values, table.constraint_values[index, : table.sizes[1]])
    return table.values[index], table.sizes[1], table.sizes[2]


class RecordReader:
    """Presents finished evaluations as a function pointer, so they need no loop of their own."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._table = _RecordTable(np.zeros(0), np.zeros((0, 0)), np.zeros(3, np.int64))

    def load_record(self, record: Evaluations, first_row: int) -> EvaluationKernel:
        """Return a kernel that reads `record`, whose rows begin at `first_row` of their batch."""
        shape, capacity = record.constraint_values.shape, self._table.constraint_values.shape
        if shape[0] > capacity[0] or shape[1] > capacity[1]:
            matrix = np.empty((max(shape[0], capacity[0]), max(shape[1], capacity[1])))
            self._table = _RecordTable(np.empty(len(matrix)), matrix, self._table.sizes)
            self._kernel = EvaluationKernel(_look_up_row, self._table).to_pointer(self._space)
        values, matrix, sizes = self._table
        # Loops count and log rows of several objectives, but only the archive compares them.
        values[: shape[0]] = record.values if record.values.ndim == 1 else 0.0
        matrix[: shape[0], : shape[1]] = record.constraint_values
        sizes[:] = first_row, shape[1], record.equality_count
        return self._kernel


@cache_kernel_factory
def wrap_bool_result(breed: Kernel) -> Kernel:
    """Wrap `breed` to return a bool, because a call by pointer needs a known return type."""

    @kernel
    def call_breed(state: object, costs: Array) -> bool:
        return bool(breed(state, costs))

    return call_breed


@kernel
def call_breed_by_pointer(handle: Array, costs: Array) -> bool:
    """Call the breeding kernel at `handle`. The second argument only gives the return type."""
    return call_by_pointer(handle, costs.size > 0, (costs,))


@cache_kernel_factory
def make_repair_loop(repair: Kernel) -> Kernel:
    """Return a kernel that applies `repair` in place to each row of a matrix."""

    @kernel
    def repair_rows(shape: object, rows: Array, rng: Rng) -> None:
        for row in rows:
            repair(shape, row, row, rng)

    return repair_rows
