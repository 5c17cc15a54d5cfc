"""The loop of every local search: propose, evaluate, record, decide, commit."""

import math
from typing import NamedTuple

from rofw.engine.local_search.move_evaluators import MoveEvaluator
from rofw.engine.local_search.proposals import (
    MoveKernels,
    ProposalRules,
    make_action_resolver,
)
from rofw.engine.local_search.steps import LoopOptions, make_loop_steps
from rofw.engine.protocol.walk import ACCEPT, ROLLBACK, START, Walk
from rofw.engine.state.evaluation_timer import begin_timed_pass, stop_timer
from rofw.engine.state.recording import handle_failure, save_progress, update_trace
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import local, rarely, write_back
from rofw.jit.random import Rng
from rofw.jit.retention import cache_kernel_factory


class LoopFrame(NamedTuple):
    """All the state that a loop accesses. `cache` is None if the moves' state is the cache."""

    walk: Walk
    search_state: object
    rng: Rng
    shape: object
    moves_state: object
    cache: object
    evaluation_data: object


@cache_kernel_factory
def make_loop(
    propose: Kernel,
    decide: Kernel,
    moves: MoveKernels,
    rules: ProposalRules,
    evaluator: MoveEvaluator,
    options: LoopOptions,
) -> Kernel:
    """Return a kernel that advances a local search, specialized for its arguments."""
    resolve_action = make_action_resolver(moves, rules)
    begin_iteration, roll_back, record, apply_decision = make_loop_steps(moves, evaluator, options)
    evaluate, flush, may_raise = evaluator.evaluate, evaluator.flush, options.may_raise
    shares_cache, sees_cache = options.shares_cache, options.sees_cache
    allows_rollback, is_chained = rules.allows_rollback, rules.allows_applied_moves

    @kernel
    def advance_walk(shared: LoopFrame, last_evaluation: int, last_iteration: int) -> None:
        """Iterate until a count reaches its limit, or the search finishes, halts or must wait."""
        frame = local(shared)
        walk, rng, moves_state = frame.walk, frame.rng, frame.moves_state
        run_state, counters, cursor = walk.run_state, walk.run_state.counters, walk.cursor
        cache = moves_state if shares_cache else frame.cache
        state = (frame.search_state, cache) if sees_cache else frame.search_state
        data = (frame.evaluation_data, state) if is_chained else frame.evaluation_data
        while counters.evaluations < last_evaluation and not (counters.halt or cursor.is_finished):
            if not (may_raise and cursor.is_pending):
                if rarely(not cursor.is_started):
                    action = START
                elif begin_iteration(walk, cache, last_iteration):
                    action = propose(state, walk, rng)
                else:
                    break
                resolve_action(walk, action, frame.shape, moves_state, cache, rng)
                if allows_rollback and action == ROLLBACK:
                    roll_back(walk, cache)
                    continue
            begin_timed_pass(run_state.timer)
            value, violation = evaluate(walk, cache, data)
            stop_timer(run_state.timer)
            if rarely(math.isnan(value) or math.isnan(violation)):
                if may_raise and cursor.is_pending:
                    break
                value, violation = math.nan, handle_failure(run_state)
                if not may_raise or counters.halt:
                    break
            cost, is_best = record(walk, value, violation)
            if may_raise:
                save_progress(shared.walk.run_state, run_state)
            if rarely(cursor.action == START):
                decision, cursor.is_started = ACCEPT, True
            else:
                decision = int(decide(state, walk, rng, cursor.cost, cost))
            apply_decision(walk, moves_state, cache, decision, cost, is_best)
            update_trace(run_state, is_best)
        flush(walk, cache, data)
        write_back(shared, frame)

    return advance_walk
