"""The `MoveEvaluator` that re-evaluates only the terms whose variables a proposal changes."""

import math

from rofw.engine.local_search.move_evaluators import MoveEvaluator
from rofw.engine.local_search.proposals import do_nothing, make_proposal_writers
from rofw.engine.protocol.walk import RANDOM_MOVE, Walk
from rofw.engine.state.costs import decode_violation, is_feasibility_first
from rofw.engine.state.penalty_weights import (
    CURRENT_ROW,
    LATEST_ROW,
    WEIGHT_ROW,
    compute_weight_factor,
)
from rofw.engine.state.recording import is_sampled
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import copy, rarely
from rofw.jit.retention import cache_kernel_factory
from rofw.model.evaluators.values import WORST
from rofw.model.terms.cache import (
    TermCache,
    commit_change,
    copy_change,
    scale_constraint_weights,
    stage_candidate,
)
from rofw.model.terms.structure import TermKernels


@cache_kernel_factory
def make_term_evaluator(
    full: MoveEvaluator, terms: TermKernels, apply: Kernel, has_remainder: bool
) -> MoveEvaluator:
    """With `has_remainder`, `full` evaluates the problem's functions that are not terms."""
    evaluate_remainder, commit_solution = full.evaluate, full.commit
    write_proposal = make_proposal_writers(apply)[0]
    stage_move, stages_moves = terms.stage or do_nothing, bool(terms.stage)
    evaluate_objective, has_objective = terms.objective or do_nothing, bool(terms.objective)
    evaluate_constraints = terms.constraints or _return_no_violation
    has_constraints = bool(terms.constraints)

    @kernel
    def evaluate(walk: Walk, cache: TermCache, data: object) -> tuple[float, float]:
        is_move, value, violation = walk.cursor.action == RANDOM_MOVE, 0.0, 0.0
        if has_remainder:
            value, violation = evaluate_remainder(walk, cache, data)
        elif not stages_moves and is_move:
            write_proposal(walk.candidate, walk)
        has_failed = math.isnan(value)
        if stages_moves and is_move:
            stage_move(cache, walk.x, walk.move)
        else:
            stage_candidate(cache, walk.candidate)
        if has_objective:
            value = evaluate_objective(cache)
        if has_constraints:
            rejection_limit, record_limit = _compute_violation_limits(walk, value)
            violation, weighted = evaluate_constraints(cache, rejection_limit, record_limit)
            walk.run_state.penalty_weights.table[LATEST_ROW, 0] = weighted
        return math.nan if has_failed else value, violation

    @kernel
    def commit(walk: Walk, cache: TermCache) -> None:
        commit_change(cache)
        commit_solution(walk, cache)

    @kernel
    def roll_back(walk: Walk, cache: TermCache) -> None:
        stage_candidate(cache, walk.saved)
        evaluate_objective(cache)
        if has_constraints:
            weighted = evaluate_constraints(cache, math.inf, math.inf)[1]
            walk.run_state.penalty_weights.table[CURRENT_ROW, 0] = weighted
        commit_change(cache)
        copy(walk.x, walk.saved)

    update_weights = _update_term_weights if has_constraints else full.update_weights
    return MoveEvaluator(evaluate, commit, roll_back, _shortlist, _recall, update_weights)


@kernel
def _return_no_violation(cache: TermCache, first: float, second: float) -> tuple[float, float]:
    return 0.0, 0.0


@kernel
def _shortlist(walk: Walk, cache: TermCache) -> None:
    copy_change(cache.shortlisted, cache.proposed)


@kernel
def _recall(walk: Walk, cache: TermCache) -> None:
    copy_change(cache.proposed, cache.shortlisted)


@kernel
def _update_term_weights(walk: Walk, cache: TermCache) -> None:
    """Update the weights of the constraint terms, and the current weighted violation."""
    weights = walk.run_state.penalty_weights
    factor = compute_weight_factor(weights.state, walk.cursor.violation)
    weights.table[CURRENT_ROW, 0] = scale_constraint_weights(cache, factor)


@kernel
def _compute_violation_limits(walk: Walk, value: float) -> tuple[float, float]:
    """Return the two limits beyond which evaluating constraint terms may stop early.

    Above the first, the weighted violation exceeds the rejection threshold. Above the second, the
    unweighted violation cannot give a new lowest cost.
    """
    run_state, cursor, weights = walk.run_state, walk.cursor, walk.run_state.penalty_weights
    cost, weight = run_state.cost_rule.sign * value, weights.table[WEIGHT_ROW, 0]
    can_prune = weight > 0 and weights.state.adapts and cursor.cost < WORST
    is_logged = is_sampled(run_state.log, run_state.counters.evaluations + 1)
    if not can_prune or is_logged or is_feasibility_first(run_state):
        return math.inf, math.inf
    max_penalty = cursor.cost + cursor.rejection_threshold + weights.state.offset - cost
    rounding_margin = 1e-9 * (abs(max_penalty) + abs(cost))
    rejection_limit, lowest_cost = (
        (max_penalty + rounding_margin) / weight,
        run_state.best.state.lowest_cost,
    )
    if rarely(lowest_cost > WORST):
        return rejection_limit, 1.001 * decode_violation(lowest_cost)
    return rejection_limit, 0.0 if cost < lowest_cost else -1.0
