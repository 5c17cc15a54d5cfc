"""The `MoveEvaluator` interface, and its implementations by full evaluation, deltas and chains."""

import math
from typing import NamedTuple

from rofw.engine.local_search.proposals import (
    MoveKernels,
    do_nothing,
    log_move,
    make_move_committer,
)
from rofw.engine.protocol.walk import APPLIED_MOVE, CANDIDATE, RANDOM_MOVE, SPARSE_CANDIDATE, Walk
from rofw.engine.state.penalty_weights import LATEST_ROW, compute_violation, update_penalty_weights
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import copy, rarely
from rofw.jit.retention import cache_kernel_factory
from rofw.model.evaluators.base import PENDING
from rofw.model.spaces.moves import RESUM_THRESHOLD
from rofw.utils.containers import Array

_MAX_SPARSE_FRACTION = 1 / 16  # of the variables. Beyond it, a full evaluation is faster


@kernel
def _update_entry_weights(walk: Walk, cache: object) -> None:
    update_penalty_weights(walk.run_state.penalty_weights)


class MoveEvaluator(NamedTuple):
    """The kernels with which the loop evaluates and applies proposals.

    Each takes `walk` and the evaluator's `cache`, and `evaluate` and `flush` also its `data`.

    Attributes
    ----------
    evaluate
        Returns the value and the violation of the proposal, which `walk.cursor.action` identifies.
    commit
        Makes the proposal the current solution. A search starts by committing a whole candidate.
    roll_back
        Makes `walk.saved` the current solution.
    shortlist, recall
        Save what `commit` needs to know of the proposal, and restore that.
    update_weights
        Adapts the penalty weights to the current solution.
    flush
        Completes any deferred writes, before the loop returns.
    """

    evaluate: Kernel
    commit: Kernel
    roll_back: Kernel
    shortlist: Kernel = do_nothing
    recall: Kernel = do_nothing
    update_weights: Kernel = _update_entry_weights
    flush: Kernel = do_nothing


@cache_kernel_factory
def make_full_evaluator(
    function: Kernel, apply: Kernel, constrained: bool, may_wait: bool
) -> MoveEvaluator:
    """Evaluate each proposal as a whole solution, with the `function` of an `EvaluationKernel`."""

    @kernel
    def evaluate(walk: Walk, cache: object, data: object) -> tuple[float, float]:
        if walk.cursor.action == RANDOM_MOVE:
            copy(walk.candidate, walk.x)
            apply(walk.candidate, walk.move)
        weights = walk.run_state.penalty_weights
        value, count, equality_count = function(data, walk.candidate, 0, weights.table[LATEST_ROW])
        if may_wait:
            walk.cursor.is_pending = count == PENDING
        if constrained and not math.isnan(value):
            return value, compute_violation(weights, count, equality_count)
        return value, 0.0

    @kernel
    def commit(walk: Walk, cache: object) -> None:
        if walk.cursor.action == RANDOM_MOVE:
            apply(walk.x, walk.move)
        else:
            copy(walk.x, walk.candidate)

    return MoveEvaluator(evaluate, commit, _copy_checkpoint)


@kernel
def _copy_checkpoint(walk: Walk, cache: object) -> None:
    copy(walk.x, walk.saved)


@kernel
def _has_lost_precision(walk: Walk, value: float) -> bool:
    return rarely(not abs(value) >= walk.cursor.reevaluate_below)


@kernel
def _track_rounding_error(walk: Walk, is_sum: bool) -> None:
    """Account for a new current value, which `is_sum` of inexact deltas or else is exact."""
    cursor, best = walk.cursor, walk.run_state.best.state
    best.inexact_steps += is_sum and best.found_at != walk.run_state.counters.evaluations
    cursor.reevaluate_below = max(cursor.reevaluate_below, RESUM_THRESHOLD * abs(cursor.value))


@cache_kernel_factory
def make_delta_evaluator(
    full: MoveEvaluator,
    moves: MoveKernels,
    is_exact: bool,
    constrained: bool,
    sets_integers: bool,
    may_fail: bool,
) -> MoveEvaluator:
    """Evaluate moves with their `Delta`, and anything else with `full`."""
    evaluate_in_full, commit_move = full.evaluate, make_move_committer(moves, True)
    change, compute_move_violation = moves.change or do_nothing, moves.violation or do_nothing
    reset = moves.reset or do_nothing

    @kernel
    def evaluate(walk: Walk, cache: object, data: object) -> tuple[float, float]:
        if walk.cursor.action == RANDOM_MOVE:
            value, violation = walk.cursor.value + change(cache, walk.x, walk.move), 0.0
            if constrained:
                violation = float(compute_move_violation(cache, walk.x, walk.move))
                walk.run_state.penalty_weights.table[LATEST_ROW, 0] = violation
            is_unknown = may_fail and rarely(math.isnan(value))  # x had no value to add to
            if not (is_unknown if is_exact else _has_lost_precision(walk, value)):
                return value, violation
        result: tuple[float, float] = evaluate_in_full(walk, cache, data)
        return result

    @kernel
    def commit(walk: Walk, cache: object) -> None:
        is_move = walk.cursor.action == RANDOM_MOVE
        if is_move:
            commit_move(cache, walk.x, walk.move)
        else:
            copy(walk.x, walk.candidate)
        if not is_move or (not is_exact and _has_lost_precision(walk, walk.cursor.value)):
            reset(cache, walk.x)
            walk.cursor.reevaluate_below = 0.0
        if not is_exact:
            _track_rounding_error(walk, is_move)

    @kernel
    def roll_back_by_moves(walk: Walk, cache: object) -> None:
        for i in range(walk.x.size):
            if rarely(walk.x[i] != walk.saved[i]):
                walk.move.i, walk.move.j = i, walk.saved[i]
                commit_move(cache, walk.x, walk.move)

    @kernel
    def roll_back(walk: Walk, cache: object) -> None:
        copy(walk.x, walk.saved)
        reset(cache, walk.x)

    return MoveEvaluator(
        evaluate, commit, roll_back_by_moves if sets_integers and moves.commit else roll_back
    )


@cache_kernel_factory
def make_sparse_evaluator(delta: MoveEvaluator, moves: MoveKernels) -> MoveEvaluator:
    """Evaluate a candidate that differs from `x` in a few integers, as a series of exact deltas."""
    evaluate_other, commit_other = delta.evaluate, delta.commit
    change, commit_move = moves.change or do_nothing, make_move_committer(moves, False)

    @kernel
    def exchange_variable(walk: Walk, cache: object, index: int) -> None:
        """Exchange one variable between `x` and `candidate`."""
        walk.move.i, walk.move.j = index, walk.candidate[index]
        walk.candidate[index] = walk.x[index]
        commit_move(cache, walk.x, walk.move)

    @kernel
    def evaluate(walk: Walk, cache: object, data: object) -> tuple[float, float]:
        count = _count_changes(walk.changed) if walk.cursor.action == CANDIDATE else -1
        if count < 0 or math.isnan(walk.cursor.value):
            result: tuple[float, float] = evaluate_other(walk, cache, data)
            return result
        walk.cursor.action, walk.cursor.changed_count, total = SPARSE_CANDIDATE, count, 0.0
        for entry in range(count):
            index = walk.changed[entry]
            walk.move.i, walk.move.j = index, walk.candidate[index]
            total += change(cache, walk.x, walk.move)
            if entry + 1 < count:
                exchange_variable(walk, cache, index)
        for entry in range(count - 1):
            exchange_variable(walk, cache, walk.changed[entry])
        return walk.cursor.value + total, 0.0

    @kernel
    def commit(walk: Walk, cache: object) -> None:
        if walk.cursor.action != SPARSE_CANDIDATE:
            commit_other(walk, cache)
            return
        for entry in range(walk.cursor.changed_count):
            index = walk.changed[entry]
            exchange_variable(walk, cache, index)
            walk.candidate[index] = walk.x[index]
            log_move(walk)

    return delta._replace(evaluate=evaluate, commit=commit)


@kernel
def _count_changes(changed: Array) -> int:
    """Return the number of indices before the -1, or -1 if there are too many."""
    for count in range(int(_MAX_SPARSE_FRACTION * changed.size) + 1):
        if changed[count] < 0:
            return count
    return -1


@cache_kernel_factory
def make_chain_evaluator(other: MoveEvaluator, settle: Kernel, is_exact: bool) -> MoveEvaluator:
    """Accept the compound moves that `propose` has applied, and leave the rest to `other`.

    Its `data` is that of `other`, and then the search's state, which `settle` copies to `x`.
    """
    evaluate_other, commit_other = other.evaluate, other.commit

    @kernel
    def evaluate(walk: Walk, cache: object, data: tuple[object, object]) -> tuple[float, float]:
        if walk.cursor.action == APPLIED_MOVE:
            value = walk.cursor.value + walk.cursor.applied_change
            is_precise = is_exact or not _has_lost_precision(walk, value)
            if not is_precise or len(walk.run_state.log.rows) > 0:
                settle(data[1], walk.x)
                copy(walk.candidate, walk.x)
            if is_precise:
                return value, 0.0
            walk.cursor.reevaluate_below = 0.0
        result: tuple[float, float] = evaluate_other(walk, cache, data[0])
        return result

    @kernel
    def commit(walk: Walk, cache: object) -> None:
        if walk.cursor.action != APPLIED_MOVE:
            commit_other(walk, cache)
        if not is_exact:
            _track_rounding_error(walk, walk.cursor.action == APPLIED_MOVE)

    @kernel
    def flush(walk: Walk, cache: object, data: tuple[object, object]) -> None:
        """Copy `x` to where the best solutions are kept. It never gets worse, so this can wait."""
        if walk.cursor.is_started:
            settle(data[1], walk.x)
            copy(walk.stage_best, walk.x[: walk.stage_best.size])
            if walk.cursor.holds_best:
                copy(walk.run_state.best.solution, walk.x)

    return other._replace(evaluate=evaluate, commit=commit, flush=flush)
