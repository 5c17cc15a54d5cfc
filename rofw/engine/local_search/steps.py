"""The steps of the local search loop that keep its costs, cursor and records up to date."""

import math
from typing import NamedTuple

from rofw.engine.local_search.move_evaluators import MoveEvaluator
from rofw.engine.local_search.proposals import (
    MoveKernels,
    do_nothing,
    log_move,
    make_proposal_writers,
)
from rofw.engine.protocol.walk import (
    ACCEPT,
    ACCEPT_SHORTLISTED,
    APPLIED_MOVE,
    CANDIDATE,
    RANDOM_MOVE,
    RANDOM_SOLUTION,
    REJECT,
    SPARSE_CANDIDATE,
    START,
    Walk,
    checkpoint_cost,
    copy_move,
)
from rofw.engine.state.costs import (
    compute_penalized_cost,
    compute_static_cost,
    is_feasibility_first,
)
from rofw.engine.state.evaluation_timer import start_timer, stop_timer
from rofw.engine.state.penalty_weights import (
    CHECKPOINT_ROW,
    CURRENT_ROW,
    LATEST_ROW,
    SHORTLISTED_ROW,
    copy_table_row,
    update_warm_up,
)
from rofw.engine.state.recording import make_recorder, set_current
from rofw.engine.state.run_state import RunState
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import copy, rarely
from rofw.jit.retention import cache_kernel_factory
from rofw.model.evaluators.values import WORST


class LoopOptions(NamedTuple):
    """The compile-time flags of a loop."""

    constrained: bool
    may_raise: bool  # it calls a user's code, which may also fail or wait
    may_log: bool
    has_repair: bool
    shares_cache: bool  # the moves and the evaluator have one state
    sees_cache: bool  # as in `LocalSearch`


class LoopSteps(NamedTuple):
    begin_iteration: Kernel
    roll_back: Kernel
    record: Kernel
    apply_decision: Kernel


@kernel
def _compute_unconstrained_cost(
    run_state: RunState, value: float, violation: float, row: int
) -> float:
    return compute_static_cost(run_state.cost_rule, value, 0.0)


@cache_kernel_factory
def make_loop_steps(
    moves: MoveKernels, evaluator: MoveEvaluator, options: LoopOptions
) -> LoopSteps:
    constrained, may_log, has_repair = options.constrained, options.may_log, options.has_repair
    compute_cost = compute_penalized_cost if constrained else _compute_unconstrained_cost
    write_proposal, write_best = make_proposal_writers(moves.apply)
    record_evaluation = make_recorder(write_proposal, write_best, constrained, may_log)
    adapt, forget = moves.adapt, moves.forget
    commit, restore_checkpoint = evaluator.commit, evaluator.roll_back
    shortlist, recall = evaluator.shortlist, evaluator.recall
    update_weights = evaluator.update_weights
    has_shortlist_state = constrained or shortlist is not do_nothing
    times_commit = bool(moves.commit or moves.reset)  # it updates a delta's caches

    @kernel
    def begin_iteration(walk: Walk, cache: object, last_iteration: int) -> bool:
        """Count a new iteration unless the last one continues. Return False at the limit."""
        run_state, cursor = walk.run_state, walk.cursor
        counters, weights = run_state.counters, run_state.penalty_weights.state
        if not cursor.continues_iteration:
            if rarely(counters.iterations >= last_iteration):
                return False
            counters.iterations += 1
            if constrained and rarely(counters.evaluations >= weights.next_update):  # noqa: SIM102
                if weights.adapts and not is_feasibility_first(run_state):
                    update_weights(walk, cache)
                    cursor.cost = compute_cost(
                        run_state, cursor.value, cursor.violation, CURRENT_ROW
                    )
                    weights.next_update = counters.evaluations + weights.period
        cursor.continues_iteration, cursor.rejection_threshold = False, math.inf
        return True

    @kernel
    def roll_back(walk: Walk, cache: object) -> None:
        cursor, weights = walk.cursor, walk.run_state.penalty_weights
        copy_table_row(weights, CURRENT_ROW, CHECKPOINT_ROW)
        restore_checkpoint(walk, cache)
        copy_table_row(weights, CHECKPOINT_ROW, CURRENT_ROW)
        cursor.value, cursor.violation = cursor.saved_value, cursor.saved_violation
        cursor.cost, cursor.logged_move_count = checkpoint_cost(walk), -1
        cursor.continues_iteration = True

    @kernel
    def record(walk: Walk, value: float, violation: float) -> tuple[float, bool]:
        """Count the proposal. Return its cost, and whether it is the new best."""
        run_state, cursor = walk.run_state, walk.cursor
        is_new = not (may_log and cursor.action == START and cursor.is_start_counted)
        run_state.counters.evaluations += is_new
        if constrained:
            update_warm_up(run_state.penalty_weights, value)
            if rarely(cursor.cost > WORST):  # it was computed before the warm-up ended
                cursor.cost = compute_cost(run_state, cursor.value, cursor.violation, CURRENT_ROW)
        cost, lowest_cost = (
            compute_cost(run_state, value, violation, LATEST_ROW),
            run_state.best.state.lowest_cost,
        )
        is_best = record_evaluation(run_state, walk, value, violation, is_new, True)
        is_lowest = rarely(run_state.best.state.lowest_cost < lowest_cost)
        if is_lowest and walk.stage_best.size and cursor.action != APPLIED_MOVE:
            write_proposal(walk.stage_best, walk)
        cursor.proposed_value, cursor.proposed_violation = value, violation
        return cost, is_best

    @kernel
    def apply_decision(
        walk: Walk, moves_state: object, cache: object, decision: int, cost: float, is_best: bool
    ) -> None:
        """Tell the moves about the `decision`, and commit the solution that it accepts, if any."""
        run_state, cursor, weights = walk.run_state, walk.cursor, walk.run_state.penalty_weights
        if has_shortlist_state and cursor.was_shortlisted:
            cursor.was_shortlisted = False
            shortlist(walk, cache)
            if constrained:
                copy_table_row(weights, SHORTLISTED_ROW, LATEST_ROW)
        if cursor.action == RANDOM_MOVE:
            adapt(moves_state, walk.move, decision == ACCEPT)
        if decision == REJECT and cursor.action != APPLIED_MOVE:
            if has_repair and cursor.action == CANDIDATE:
                copy(walk.candidate, walk.x)  # the algorithm can undo only its own changes
            return
        cursor.value, cursor.violation = cursor.proposed_value, cursor.proposed_violation
        if decision == ACCEPT_SHORTLISTED:
            copy_move(walk.move, walk.shortlisted)
            recall(walk, cache)
            if constrained:
                copy_table_row(weights, LATEST_ROW, SHORTLISTED_ROW)
            cursor.value, cursor.violation = cursor.shortlisted_value, cursor.shortlisted_violation
            cost = compute_cost(run_state, cursor.value, cursor.violation, LATEST_ROW)
            cursor.action = RANDOM_MOVE
        if constrained:
            copy_table_row(weights, CURRENT_ROW, LATEST_ROW)
        if times_commit:
            start_timer(run_state.timer)
        commit(walk, cache)
        if times_commit:
            stop_timer(run_state.timer)
        cursor.cost = cost
        set_current(run_state, cursor.value, cursor.violation, cost)
        if cursor.action in (START, RANDOM_SOLUTION, CANDIDATE):
            forget(moves_state)
        if is_best and decision == ACCEPT:
            cursor.logged_move_count = 0
        elif cursor.action == RANDOM_MOVE:
            log_move(walk)
        elif cursor.action != SPARSE_CANDIDATE:
            cursor.logged_move_count = -1

    return LoopSteps(begin_iteration, roll_back, record, apply_decision)
