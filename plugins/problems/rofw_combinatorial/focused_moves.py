"""Focused moves, which change only variables that are involved in a conflict.

They include every move that resolves a conflict, and near a solution they are few.
"""

from collections.abc import Callable
from typing import NamedTuple

import rofw
from rofw import Array


class ConflictSet(NamedTuple):
    variables: rofw.SparseSet
    alternative_count: int  # the number of other values that a variable can take


@rofw.kernel
def get_conflicting_variables(state: tuple[object, ConflictSet]) -> Array:
    conflict_set = state[1].variables
    variables: Array = conflict_set.members[: conflict_set.count.marked]
    return variables


@rofw.kernel
def _count_moves(conflicts: ConflictSet) -> int:
    """Return the number of focused moves. Without conflicts, all variables count."""
    return int(
        (conflicts.variables.count.marked or conflicts.variables.members.size)
        * max(conflicts.alternative_count, 1)
    )


@rofw.kernel
def _get_nth_move(state: tuple[object, ConflictSet], x: Array, index: int, move: rofw.Move) -> None:
    """Write the focused move number `index`, modulo their count, to `move`."""
    conflicts = state[1]
    alternative_count = conflicts.alternative_count
    index_in_set, rank = divmod(index % _count_moves(conflicts), max(alternative_count, 1))
    move.i = conflicts.variables.members[index_in_set]
    move.j = min(rank + (rank >= x[move.i]), alternative_count)


@rofw.kernel
def _sample_move(
    state: tuple[object, ConflictSet], x: Array, rng: rofw.Rng, move: rofw.Move
) -> None:
    _get_nth_move(state, x, rofw.below(rng, _count_moves(state[1])), move)


def make_focused_moves(
    space: rofw.Integers, make_problem_state: Callable[[], object], delta: rofw.Delta
) -> rofw.Moves:
    """Return the moves that reassign one conflicting variable.

    The state of `delta` is `(make_problem_state(), ConflictSet)`, and `delta` must keep the
    conflict set up to date.
    """

    def make_state(step: float | None) -> tuple[object, ConflictSet]:
        return make_problem_state(), ConflictSet(rofw.make_sparse_set(space.n), space.k - 1)

    base_moves = space.moves["one"]
    return rofw.Moves(
        focused=True,
        kind=base_moves.kind,
        draw=_sample_move,
        nth=_get_nth_move,
        count=base_moves.count,
        apply=base_moves.apply,
        state=make_state,
        delta=delta,
    )
