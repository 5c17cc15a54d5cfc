"""A problem's compound moves, for iterated local search with don't-look bits."""

from collections.abc import Callable
from typing import Any

import attrs

from rofw.jit.evaluation_log import EvaluationLog
from rofw.jit.random import Rng
from rofw.jit.structures import SparseSet
from rofw.utils.containers import Array


@attrs.frozen(kw_only=True)
class Chains:
    """Kernels for compound moves that can be undone, such as Lin-Kernighan moves.

    A delta is the objective after a move minus the objective before it. A site is a variable, or an
    item of a permutation. A kernel that changes the solution must `mark` the nearby sites in
    `awake`, the set of sites that remain to be examined.

    Parameters
    ----------
    state
        `state()` returns the state of one run.
    load
        `load(state, x)` initializes the state from `x`.
    improve
        `improve(state, x, site, awake, max_evaluations)` applies an improving move at `site`, if it
        finds one. It returns the delta and the number of complete solutions that it evaluated,
        which is at most `max_evaluations`.
    kick
        `kick(state, x, rng, awake)` applies a small random perturbation that `improve` will not
        simply revert, and returns the delta.
    keep
        `keep(state)` sets a checkpoint at the current solution.
    undo
        `undo(state, x)` restores the latest checkpoint.
    settle
        `settle(state, x)` copies the current solution from `state` to `x`. The engine calls it
        before it reads `x`, so the other kernels need only update `state`.
    exact
        Whether sums of deltas are free of rounding error.
    prepare
        `prepare()` does expensive set-up, through `Run.prepare`. `state` then receives its result.
    with_log
        `with_log(log)` returns chains that record each evaluated solution in an `EvaluationLog`.
    """

    state: Callable[..., Any]
    load: Callable[[Any, Array], object]
    improve: Callable[[Any, Array, int, SparseSet, int], tuple[float, int]]
    kick: Callable[[Any, Array, Rng, SparseSet], float]
    keep: Callable[[Any], object]
    undo: Callable[[Any, Array], object]
    settle: Callable[[Any, Array], object]
    exact: bool = False
    prepare: Callable[..., Any] | None = None
    with_log: Callable[[EvaluationLog], "Chains"] | None = None
