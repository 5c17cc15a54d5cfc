"""Focused random walk (Papadimitriou, 1991), with the probSAT rule (Balint and Schöning, 2012)."""

import functools
from typing import Any

import numpy as np

import rofw
from rofw import Array

# Bounds of the weight table. Larger break counts and term sizes use its last entries.
_BREAK_COUNT_LIMIT, _MAX_TERM_SIZE = 64, 8


@functools.cache
def _make_proposer(break_counts: rofw.BreakCounts) -> rofw.Kernel:
    """Return a kernel that flips a bit of a random unsatisfied term, weighted by break count."""
    sample_violated_term = break_counts.sample_violated_term
    get_break_count = break_counts.get_break_count

    @rofw.kernel
    def propose_flip(state: tuple[tuple[Array, Array], Any], walk: rofw.Walk, rng: rofw.Rng) -> int:
        (flip_weights, cumulative_weights), cache = state
        variables, total = sample_violated_term(cache, rng), 0.0
        if rofw.rarely(not variables.size):
            return rofw.RANDOM_MOVE
        row = flip_weights[np.uint64(min(variables.size, _MAX_TERM_SIZE))]
        for index in range(variables.size):
            break_count = get_break_count(cache, walk.x, variables[index])
            total += row[np.uint64(min(break_count, _BREAK_COUNT_LIMIT - 1))]
            cumulative_weights[index] = total
        draw, chosen = total * rofw.uniform(rng), 0
        for index in range(variables.size - 1):
            chosen += cumulative_weights[index] <= draw
        i = variables[np.uint64(chosen)]
        walk.move.i, walk.move.j = i, 1 - walk.x[i]
        return rofw.OWN_MOVE

    return propose_flip


@rofw.kernel
def _accept_always(
    state: Any, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    return True


def _require_break_counts(problem: rofw.Problem) -> tuple[str, rofw.BreakCounts]:
    if found := problem.find_break_counts():
        return found
    raise rofw.InputError(
        f"{problem.name} provides no break counts: it needs constraint Terms on Bits, or a Delta "
        "with break_counts"
    )


class FocusedSearch(rofw.Algorithm, name="focused", reproducible=True):
    """Focused search (probSAT): flip a bit of an unsatisfied term, preferring low break counts.

    A bit's break count is the number of terms that flipping it would make unsatisfied. The problem
    needs constraint `Terms` on bits, or a delta with `BreakCounts`, as `maxsat` has. It suits
    problems whose goal is to satisfy every term. See Balint and Schöning (2012).
    """

    colour = "#B08900"
    requires = ("domains",)

    greed: float | None = rofw.param(
        None,
        low=0,
        high=50,
        tune=(1.5, 6),
        help="A flip with break count b has weight (0.9 + b)^-greed. By default it grows with "
        "the term's size.",
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        _require_break_counts(problem)

    def search(self, run: rofw.Run) -> rofw.Requests:
        name, break_counts = _require_break_counts(run.problem)
        # A larger term is more likely to have a variable with break count 0, so be greedier.
        default_exponents = 2.15 + 0.8 * np.maximum(np.arange(_MAX_TERM_SIZE + 1) - 3, 0)
        exponents = (
            default_exponents if self.greed is None else np.full(default_exponents.size, self.greed)
        )
        state = (
            (0.9 + np.arange(_BREAK_COUNT_LIMIT)) ** -exponents[:, np.newaxis],
            np.zeros(run.space.n),
        )
        propose = _make_proposer(break_counts)
        yield rofw.LocalSearch(propose, _accept_always, state, name, sees_cache=True)
