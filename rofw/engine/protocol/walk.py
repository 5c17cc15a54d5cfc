"""The `LocalSearch` request, and the state and functions available to its kernels."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs

from rofw.engine.state.costs import compute_penalized_cost, compute_static_cost
from rofw.engine.state.penalty_weights import CHECKPOINT_ROW, CURRENT_ROW, copy_table_row
from rofw.engine.state.run_state import RunState
from rofw.jit.decorator import kernel
from rofw.jit.evaluation_log import NEXT_EVALUATION, EvaluationLog
from rofw.jit.primitives import Struct, copy
from rofw.jit.random import Rng
from rofw.model.spaces.moves import Move
from rofw.utils.containers import Array

# Return values of `propose`, besides the index of a move,
RANDOM_MOVE, RANDOM_SOLUTION, CANDIDATE, OWN_MOVE, APPLIED_MOVE, ROLLBACK = range(-1, -7, -1)
# and further actions of the engine. A sparse candidate differs from `x` only at `walk.changed`.
START, SPARSE_CANDIDATE = -7, -8
# Return values of `decide`. False and True are equivalent to the first two.
REJECT, ACCEPT, ACCEPT_SHORTLISTED = 0, 1, 2


class Cursor(Struct):
    """The scalars of a local search, including where its loop has paused."""

    action: int = START  # of the current proposal. Every move has the action `RANDOM_MOVE`
    is_started: bool = False
    is_pending: bool = False  # the proposal awaits its value from `Search.tell`
    is_finished: bool = False
    continues_iteration: bool = False
    has_random_start: bool = False
    is_start_counted: bool = False  # by an earlier run, whose journal holds it
    move_count: int = 0
    logged_move_count: int = -1  # negative while `Walk.move_log` does not lead to x
    changed_count: int = 0
    holds_best: bool = False  # x is the run's best, and has yet to be copied there
    was_shortlisted: bool = False
    value: float = 0.0
    violation: float = 0.0
    cost: float = 0.0
    proposed_value: float = 0.0
    proposed_violation: float = 0.0
    shortlisted_value: float = 0.0
    shortlisted_violation: float = 0.0
    saved_value: float = math.nan
    saved_violation: float = 0.0
    applied_change: float = 0.0
    rejection_threshold: float = math.inf
    reevaluate_below: float = 0.0  # a sum of inexact deltas this small has lost its precision
    last_evaluation: int = 0
    # These convert counts to `progress`.
    evaluation_origin: float = 0.0
    evaluation_rate: float = 0.0
    iteration_origin: float = 0.0
    iteration_rate: float = 0.0


class Walk(NamedTuple):
    """The state of a running local search, as its kernels see it.

    Fields that are not listed here are private to the engine.

    Attributes
    ----------
    x
        The current solution. Do not modify it.
    candidate
        The vector that `propose` fills before it returns `CANDIDATE`. It holds the previous full
        candidate, so call `copy(walk.candidate, walk.x)` first to start from `x`.
    move
        In `decide`, the proposed `Move`.
    shortlisted
        The `Move` that `shortlist` saved.
    readings
        One entry per name in `LocalSearch.readings`. Each is NaN until you set it.
    """

    x: Array
    candidate: Array
    move: Move
    readings: Array
    shortlisted: Move
    replayed: Move
    cursor: Cursor
    run_state: RunState
    move_log: Array  # the moves that lead from the best solution to x
    saved: Array  # the checkpoint
    stage_best: Array  # the stage's best solution, if `Stage.keeps_best` is set
    changed: Array  # `LocalSearch.changed`, or an empty array


@attrs.define(eq=False)
class LocalSearch:
    """A request to run a local search until the budget ends or a kernel calls `finish`.

    The engine first evaluates `run.start`, or a random solution. Each iteration then calls
    `propose` and `decide`. After `finish`, yield the same object again to continue from the current
    solution.

    Parameters
    ----------
    propose
        `propose(state, walk, rng)` returns what to evaluate: `RANDOM_MOVE`, the index of a move,
        `RANDOM_SOLUTION`, `CANDIDATE` after filling `walk.candidate`, or `OWN_MOVE` after filling
        `walk.move`.
    decide
        `decide(state, walk, rng, current, proposed)` gets the costs of the current solution and of
        the proposal. It returns `ACCEPT` (or True), `REJECT` (or False), or `ACCEPT_SHORTLISTED`.
    state
        The first argument of both kernels.
    move
        The name of the problem's `Moves` to use.
    step
        The step size of moves on reals.
    readings
        The names of the entries of `walk.readings`.
    uses_moves
        False if `propose` never returns a move, but only `CANDIDATE` or `RANDOM_SOLUTION`. The
        result then reports no `move` parameter.
    sees_cache
        If True, the kernels get the pair `(state, delta_state)` in place of `state`.
    rolls_back
        If True, `propose` may return `ROLLBACK` to restore the latest `checkpoint`. That does not
        count as an evaluation, and `decide` is not called.
    settle
        If given, `propose` may modify `walk.x` through the problem's `Chains`, and return
        `report_applied_move(...)`. `settle(state, x)` writes pending changes to `x`.
    exact
        As in `Chains`, when `settle` is given.
    changed
        An int64 array of `n` entries. If given, `propose` lists in it the distinct indices at which
        each `CANDIDATE` differs from `walk.x`, followed by -1 if they are fewer than `n`. An exact
        delta then evaluates the candidate in a time independent of `n`.
    """

    propose: Callable[[Any, Walk, Rng], int]
    decide: Callable[[Any, Walk, Rng, float, float], int]
    state: Any = 0
    move: str | None = None
    step: float | None = None
    readings: tuple[str, ...] = ()
    uses_moves: bool = True
    sees_cache: bool = False
    rolls_back: bool = False
    settle: Callable[[Any, Array], object] | None = None
    exact: bool = True
    changed: Array | None = None
    walk: Walk = attrs.field(init=False, repr=False)  # set by the engine

    @property
    def x(self) -> Array:
        """The current solution, once this request has been yielded. Copy it to keep it."""
        return self.walk.x

    @property
    def cost(self) -> float:
        """The cost of `x`."""
        return current_cost(self.walk)


@kernel
def progress(walk: Walk) -> float:
    """Return the fraction of the budget that `walk` has used, from 0 to 1."""
    cursor, counters = walk.cursor, walk.run_state.counters
    by_evaluations = (counters.evaluations - cursor.evaluation_origin) * cursor.evaluation_rate
    by_iterations = (counters.iterations - cursor.iteration_origin) * cursor.iteration_rate
    return float(min(1.0, max(by_evaluations, by_iterations)))


@kernel
def current_cost(walk: Walk) -> float:
    """Return the cost of the current solution, `walk.x`."""
    return float(walk.cursor.cost)


@kernel
def set_rejection_threshold(walk: Walk, max_increase: float) -> None:
    """In `propose`, declare that `decide` will reject a cost increase above `max_increase`.

    The engine stops evaluating terms once the threshold is certain to be exceeded, and passes a
    huge cost to `decide`.

    Parameters
    ----------
    walk
        The running local search.
    max_increase
        The largest acceptable increase in cost for this proposal.
    """
    walk.cursor.rejection_threshold = max_increase


@kernel
def get_remaining_evaluations(walk: Walk) -> int:
    """Return the number of evaluations left in the budget of `walk`."""
    return int(walk.cursor.last_evaluation - walk.run_state.counters.evaluations)


@kernel
def begin_compound_move(walk: Walk, log: EvaluationLog) -> None:
    """In `propose`, mark the next rows of `log` as the evaluations of this proposal."""
    log.counters[NEXT_EVALUATION] = walk.run_state.counters.evaluations + 1


@kernel
def add_evaluations(walk: Walk, count: int) -> None:
    """In `propose`, count evaluations that the kernel made itself. None may be a new best.

    Parameters
    ----------
    walk
        The running local search.
    count
        The number of evaluations besides the proposal. Together with the proposal, they must not
        exceed `get_remaining_evaluations(walk)`.
    """
    walk.run_state.counters.evaluations += count


@kernel
def report_applied_move(walk: Walk, change: float, evaluation_count: int) -> int:
    """Report that `propose` has itself changed `walk.x` to an equal or better solution.

    Parameters
    ----------
    walk
        The running local search.
    change
        The change in the objective value.
    evaluation_count
        The number of solutions that `propose` evaluated to find the move.

    Returns
    -------
    action
        The value that `propose` must return.
    """
    add_evaluations(walk, evaluation_count - 1)
    walk.cursor.applied_change = change
    return APPLIED_MOVE


@kernel
def checkpoint(walk: Walk) -> None:
    """Save the current solution of `walk`, for `ROLLBACK`."""
    copy(walk.saved, walk.x)
    walk.cursor.saved_value, walk.cursor.saved_violation = walk.cursor.value, walk.cursor.violation
    copy_table_row(walk.run_state.penalty_weights, CHECKPOINT_ROW, CURRENT_ROW)


@kernel
def checkpoint_cost(walk: Walk) -> float:
    """Return the cost of the latest checkpoint, or infinity if there is none."""
    run_state, value = walk.run_state, walk.cursor.saved_value
    if run_state.penalty_weights.table.size and not math.isnan(value):
        return compute_penalized_cost(run_state, value, walk.cursor.saved_violation, CHECKPOINT_ROW)
    return math.inf if math.isnan(value) else compute_static_cost(run_state.cost_rule, value, 0.0)


@kernel
def continue_iteration(walk: Walk) -> None:
    """In `decide`, count the next proposal as part of the current iteration."""
    walk.cursor.continues_iteration = True


@kernel
def shortlist(walk: Walk) -> None:
    """In `decide`, save the proposed move so that `ACCEPT_SHORTLISTED` can apply it later."""
    copy_move(walk.shortlisted, walk.move)
    walk.cursor.was_shortlisted = True
    walk.cursor.shortlisted_value = walk.cursor.proposed_value
    walk.cursor.shortlisted_violation = walk.cursor.proposed_violation


@kernel
def finish(walk: Walk) -> None:
    """In `decide`, end the local search and return control to `Algorithm.search`."""
    walk.cursor.is_finished = True


@kernel
def copy_move(target: Move, source: Move) -> None:
    target.kind, target.i, target.j, target.k = source.kind, source.i, source.j, source.k
    target.value = source.value
