"""Neighbourhood moves and their delta evaluation, which local searches use."""

from collections.abc import Callable
from typing import Any, Protocol

import attrs

from rofw.jit.decorator import kernel
from rofw.jit.primitives import record
from rofw.jit.random import Rng
from rofw.utils.containers import Array
from rofw.utils.params import Validated, param

# A running sum of inexact deltas keeps the rounding error of its largest magnitude. Recompute it
# once it shrinks to this fraction of that, as when an edge of length 1e30 leaves a tour.
RESUM_THRESHOLD = 2.0**-10


class Move(Protocol):
    """One small change to a solution. The `Moves` that fill it define what its fields mean.

    | Moves of kind | Change |
    |---|---|
    | `"set"` | `x[i]` becomes `j`, or on reals `value` |
    | `"swap"` | the items at positions `i` and `j` are exchanged |
    | `"reverse"` | the items from position `i` to `j`, in either order, are reversed |
    | `"insert"` | the item at position `i` moves to position `j` |

    Attributes
    ----------
    kind, i, j, k
        Integer fields.
    value
        A floating-point field.
    """

    kind: int
    i: int
    j: int
    k: int
    value: float


def new_move() -> Move:
    """Return a zeroed `Move`, for an algorithm that draws moves outside a `LocalSearch`."""
    move: Move = record(kind=0, i=0, j=0, k=0, value=0.0)
    return move


@attrs.frozen
class ConflictTable:
    """The conflicts of each variable at each value, with which `tabu` scans moves much faster.

    The kernels receive the state of the `Delta`. The objective must count the same conflicts.

    Parameters
    ----------
    get_conflicting_variables
        `get_conflicting_variables(state)` returns an array of the variables that are in a conflict.
    get_conflict_counts
        `get_conflict_counts(state, i)` returns the number of conflicts that variable `i` would have
        at each value, as `int32` below 2²¹.
    """

    get_conflicting_variables: Callable[[Any], Array]
    get_conflict_counts: Callable[[Any, int], Array]


@attrs.frozen
class BreakCounts:
    """The violated terms of a problem on bits and the effect of a flip, which `focused` requires.

    The kernels receive the state of the `Delta`. Constraint `Terms` on bits supply them too.

    Parameters
    ----------
    sample_violated_term
        `sample_violated_term(state, rng)` returns the variables of a random violated term, or an
        empty array if all terms are satisfied.
    get_break_count
        `get_break_count(state, x, i)` returns the number of satisfied terms that flipping bit `i`
        would violate.
    """

    sample_violated_term: Callable[[Any, Rng], Array]
    get_break_count: Callable[[Any, Array, int], int]


@attrs.frozen
class Delta(Validated):
    """Delta (incremental) evaluation of a move. Only `change` is required.

    A run periodically compares the delta with the full objective, and raises an error on a
    mismatch.

    Parameters
    ----------
    change
        `change(state, x, move)` returns the objective after the move minus the objective before it.
        It must not modify `x`.
    violation
        `violation(state, x, move)` returns the violation after the move, on a constrained problem.
    reset
        `reset(state, x)` rebuilds the caches. It is called at the start, and whenever the search
        jumps to another solution.
    commit
        `commit(state, x, move)` applies the move to `x` and updates the caches. It may receive any
        move that was evaluated from this `x`, not only the last. Without it, `reset` is called
        after each move.
    state
        `state()` returns the constants and caches of one run, which the kernels receive instead of
        `data`. By default they receive `data` with a space's moves, and the `Moves`' own state with
        the problem's moves or without `data`.
    exact
        Whether sums of changes are free of rounding error, as with integers. Otherwise the solution
        is re-evaluated in full whenever its value has shrunk by a factor of about 1,000.
    conflict_table
        A `ConflictTable`, if the state holds one.
    break_counts
        The `BreakCounts`, if the state holds them.
    """

    change: Callable[[Any, Array, Move], float]
    violation: Callable[[Any, Array, Move], float] | None = None
    reset: Callable[[Any, Array], object] | None = None
    commit: Callable[[Any, Array, Move], object] | None = None
    state: Callable[[], Any] | None = None
    exact: bool = False
    conflict_table: ConflictTable | None = None
    break_counts: BreakCounts | None = None


@kernel
def _skip_adaptation(state: Any, move: Any = None, accepted: bool = False) -> None:
    pass


@attrs.frozen(kw_only=True)
class Moves(Validated):
    """A neighbourhood: the moves that lead from a solution to similar ones.

    Parameters
    ----------
    draw
        `draw(state, x, rng, move)` fills `move` with a random move.
    nth
        `nth(state, x, index, move)` fills `move` with move number `index`, for searches that scan
        the neighbourhood.
    count
        The number of moves that `nth` enumerates.
    apply
        `apply(x, move)` applies the move. It takes no state, so it works on any copy of `x`.
    state
        `state(step)` returns the state of one run. `step` is the user's step size, or None.
    kind
        The key of the problem's `deltas` that evaluates these moves, unless `delta` is given.
    adapt
        `adapt(state, move, accepted)` updates the state after the search accepts or rejects a move.
    forget
        `forget(state)` resets what `adapt` learned, when the search jumps to another solution.
    delta
        The `Delta` of these moves.
    steps
        `steps(state)` returns the vector of step sizes, if the moves have any. An algorithm may
        modify it.
    in_order
        Whether `draw` visits the variables cyclically, and so skips none.
    focused
        Whether the moves change only variables that are in conflict. Their number then varies, and
        `nth` wraps around after the last. `hill` and `tabu` prefer such moves. Moves that are named
        "focused" are focused too.
    """

    draw: Callable[[Any, Array, Rng, Move], object]
    nth: Callable[[Any, Array, int, Move], object]
    count: int = param(low=0)
    apply: Callable[[Array, Move], object]
    state: Callable[[float | None], Any]
    kind: str = ""
    adapt: Callable[[Any, Move, bool], object] = _skip_adaptation
    forget: Callable[[Any], object] = _skip_adaptation
    delta: Delta | None = None
    steps: Callable[[Any], Array] | None = None
    in_order: bool = False
    focused: bool = False
