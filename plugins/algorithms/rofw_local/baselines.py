"""Baselines that ignore the costs: random search and exhaustive enumeration."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

import rofw

MAX_SOLUTIONS = 10**10


def _choose_batch_size(run: rofw.Run) -> int:
    """Return the number of rows per batch.

    `LocalSearch` tracks a scalar cost, so multi-objective runs yield batches instead.
    """
    return max(min(max(run.expected_evals() // 100, 32), 1000, 2**22 // run.space.n), 1)


@rofw.kernel
def propose_random_solution(state: Any, walk: rofw.Walk, rng: rofw.Rng) -> int:
    return rofw.RANDOM_SOLUTION


@rofw.kernel
def accept_always(
    state: Any, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    return True


class RandomSearch(rofw.Algorithm, name="random", reproducible=True):
    """Random search: sample every candidate independently."""

    colour = "#777777"
    several_objectives = True

    def search(self, run: rofw.Run) -> rofw.Requests:
        if run.problem.objective_senses:
            yield run.first_population(_choose_batch_size(run))
            while True:
                yield run.sample(_choose_batch_size(run))
        yield rofw.LocalSearch(propose_random_solution, accept_always, uses_moves=False)


class EnumerationState(NamedTuple):
    counter: rofw.Record
    shape: object  # the constants of `Enumeration.advance`


@functools.cache
def _make_enumeration_kernels(advance: rofw.Kernel) -> tuple[rofw.Kernel, rofw.Kernel]:
    """Return kernels that enumerate with `advance`: one for `LocalSearch`, one for a batch."""

    @rofw.kernel
    def propose_next_solution(state: EnumerationState, walk: rofw.Walk, rng: rofw.Rng) -> int:
        advance(state.shape, walk.candidate)
        return rofw.CANDIDATE

    @rofw.kernel
    def fill_rows(x: rofw.Array, shape: object, rows: rofw.Array) -> None:
        for row in rows:
            rofw.copy(row, x)
            advance(shape, x)

    return propose_next_solution, fill_rows


@rofw.kernel
def accept_until_exhausted(
    state: EnumerationState, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    state.counter.remaining_count -= 1
    if state.counter.remaining_count == 0:
        rofw.finish(walk)
    return True


class ExhaustiveSearch(rofw.Algorithm, name="exhaustive", reproducible=True):
    """Exhaustive search: evaluate every solution once, in lexicographic order.

    It proves optimality if the budget lets it finish.
    """

    colour = "#447777"
    requires = ("enumeration",)
    several_objectives = True

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if problem.space.enumeration and problem.space.enumeration.count > MAX_SOLUTIONS:
            digits = problem.space.log_size / math.log(10)
            raise rofw.InputError(
                f"{problem.space} has about 10^{digits:.1f} solutions, and the limit is 10^10"
            )

    def search(self, run: rofw.Run) -> rofw.Requests:
        enumeration, run.ending = run.space.enumeration, "exhausted"
        assert enumeration
        solution_count, shape = enumeration.count, enumeration.shape
        propose, fill = _make_enumeration_kernels(enumeration.advance)
        if solution_count == 1 or run.problem.objective_senses:
            [x], batch_size = run.first_population(1), _choose_batch_size(run)
            for offset in range(0, solution_count, batch_size):
                rows = np.empty((min(batch_size, solution_count - offset), len(x)), x.dtype)
                rofw.compiled(fill)(x, shape, rows)
                yield rows
        else:
            state = EnumerationState(rofw.record(remaining_count=solution_count - 1), shape)
            yield rofw.LocalSearch(propose, accept_until_exhausted, state, uses_moves=False)
