"""Turning an algorithm's action into a move or a candidate, and writing that out as a solution."""

from typing import NamedTuple

import numpy as np

from rofw.engine.protocol.walk import (
    APPLIED_MOVE,
    CANDIDATE,
    OWN_MOVE,
    RANDOM_MOVE,
    RANDOM_SOLUTION,
    ROLLBACK,
    SPARSE_CANDIDATE,
    START,
    Walk,
)
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import copy
from rofw.jit.random import Rng, below
from rofw.jit.retention import cache_kernel_factory
from rofw.model.spaces.moves import Move, Moves
from rofw.utils.containers import Array

_RESTART_MOVES_PER_VARIABLE = 8
MOVE_LOG_COLUMNS = 5


class MoveKernels(NamedTuple):
    """The kernels of one `Moves`, and of its `Delta` if it has one."""

    draw: Kernel
    nth: Kernel
    apply: Kernel
    adapt: Kernel
    forget: Kernel
    change: Kernel | None = None
    violation: Kernel | None = None
    reset: Kernel | None = None
    commit: Kernel | None = None

    @classmethod
    def from_moves(cls, moves: Moves) -> "MoveKernels":
        kernels = cls(moves.draw, moves.nth, moves.apply, moves.adapt, moves.forget)
        if not (delta := moves.delta):
            return kernels
        return kernels._replace(
            change=delta.change, violation=delta.violation, reset=delta.reset, commit=delta.commit
        )


class ProposalRules(NamedTuple):
    """How a search's candidates are made, and which actions its `propose` may return.

    Without `sample`, a restart applies many random moves, which preserves their invariants.
    """

    sample: Kernel | None
    repair: Kernel | None
    allows_rollback: bool
    allows_applied_moves: bool
    is_checked: bool


@kernel
def do_nothing(
    first: object, second: object = None, third: object = None, fourth: object = None
) -> float:
    """Stand in for an optional kernel that is absent."""
    return 0.0


@cache_kernel_factory
def make_move_committer(moves: MoveKernels, resets: bool) -> Kernel:
    """Return `commit(cache, x, move)`. If the delta has none, its cache is rebuilt if `resets`."""
    apply, reset = moves.apply, (resets and moves.reset) or do_nothing

    @kernel
    def apply_and_reset(cache: object, x: Array, move: Move) -> None:
        apply(x, move)
        reset(cache, x)

    return moves.commit or apply_and_reset


@cache_kernel_factory
def make_action_resolver(moves: MoveKernels, rules: ProposalRules) -> Kernel:
    """Return a kernel that fills `walk.move` or `walk.candidate`, and sets `cursor.action`."""
    draw, nth, reset = moves.draw, moves.nth, moves.reset or do_nothing
    commit = make_move_committer(moves, False)
    sample, has_sample = rules.sample or do_nothing, bool(rules.sample)
    repair, has_repair = rules.repair or do_nothing, bool(rules.repair)
    allows_rollback, allows_applied_moves = rules.allows_rollback, rules.allows_applied_moves
    is_checked = rules.is_checked

    @kernel
    def resolve_action(
        walk: Walk, action: int, shape: object, moves_state: object, cache: object, rng: Rng
    ) -> None:
        cursor = walk.cursor
        cursor.action = RANDOM_MOVE if action >= RANDOM_MOVE or action == OWN_MOVE else action
        if action == RANDOM_MOVE:
            draw(moves_state, walk.x, rng, walk.move)
        elif action >= 0:
            if is_checked and action >= cursor.move_count:
                raise IndexError("propose gave an index past the count of the moves")
            nth(moves_state, walk.x, action, walk.move)
        elif has_repair and action == CANDIDATE:
            repair(shape, walk.candidate, walk.x, rng)
        elif has_sample and action == RANDOM_SOLUTION:
            sample(shape, walk.candidate, rng)
        elif not has_sample and (
            action == RANDOM_SOLUTION or (action == START and cursor.has_random_start)
        ):
            copy(walk.candidate, walk.x)
            reset(cache, walk.candidate)
            for _ in range(_RESTART_MOVES_PER_VARIABLE * walk.x.size + below(rng, 2)):
                draw(moves_state, walk.candidate, rng, walk.move)
                commit(cache, walk.candidate, walk.move)
            reset(cache, walk.x)
        elif is_checked and (
            (action == ROLLBACK and not (allows_rollback and not np.isnan(cursor.saved_value)))
            or (action == APPLIED_MOVE and not allows_applied_moves)
            or (action <= START and cursor.is_started)
        ):
            raise ValueError("propose gave an action that its LocalSearch is not set up for")

    return resolve_action


@kernel
def log_move(walk: Walk) -> None:
    """Append `walk.move` to the moves that lead from the best solution to `x`, if it fits."""
    cursor, move = walk.cursor, walk.move
    if 0 <= cursor.logged_move_count < len(walk.move_log):
        row = walk.move_log[np.uint64(cursor.logged_move_count)]
        row[0], row[1], row[2], row[3] = move.kind, move.i, move.j, move.k
        row[4] = np.float64(move.value).view(np.int64)
        cursor.logged_move_count += 1
    else:
        cursor.logged_move_count = -1


@cache_kernel_factory
def make_proposal_writers(apply: Kernel) -> tuple[Kernel, Kernel]:
    """Return the `write` and `write_best` kernels of `make_recorder`, for a walk's proposal."""

    @kernel
    def write_proposal(target: Array, walk: Walk) -> None:
        is_move = walk.cursor.action == RANDOM_MOVE
        copy(target, walk.x if is_move else walk.candidate)
        if is_move:
            apply(target, walk.move)

    @kernel
    def write_best(best: Array, walk: Walk) -> None:
        """Replay the moves since the previous best, which is faster than copying the solution."""
        cursor, move = walk.cursor, walk.replayed
        is_move, is_sparse = cursor.action == RANDOM_MOVE, cursor.action == SPARSE_CANDIDATE
        if cursor.action == APPLIED_MOVE:
            cursor.holds_best = True
        elif (is_move or is_sparse) and cursor.logged_move_count >= 0:
            for index in range(cursor.logged_move_count):
                row = walk.move_log[index]
                move.kind, move.i, move.j, move.k = row[0], row[1], row[2], row[3]
                move.value = np.int64(row[4]).view(np.float64)
                apply(best, move)
            for index in range(cursor.changed_count if is_sparse else 0):
                best[walk.changed[index]] = walk.candidate[walk.changed[index]]
        else:
            copy(best, walk.x if is_move else walk.candidate)
        if is_move:
            apply(best, walk.move)
        cursor.logged_move_count = -1

    return write_proposal, write_best
