"""The context that an algorithm receives for its run."""

import functools
import inspect
import itertools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from rofw.engine.protocol.budget import BudgetUsage, BudgetWindow
from rofw.engine.protocol.populations import ConstraintResult
from rofw.engine.state.run_state import MAX_READINGS, RunState
from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.evaluation_log import EvaluationLog
from rofw.jit.excluded_time import EXCLUDED_TIME
from rofw.jit.primitives import local, write_back
from rofw.jit.random import Rng
from rofw.model.evaluators.base import Evaluator
from rofw.model.problems.problem import Problem
from rofw.model.spaces.space import Space
from rofw.utils.containers import Array
from rofw.utils.errors import InputError

_ESTIMATED_EVALS_PER_VARIABLE = 10_000


@functools.cache
def _make_row_sampler(sample: Kernel) -> Kernel:
    """Return a kernel that fills each row of a matrix by calling `sample`."""

    @kernel
    def sample_rows(shape: object, rows: Array, shared: Rng) -> None:
        rng = local(shared)
        for row in range(len(rows)):
            sample(shape, rows[row], rng)
        write_back(shared, rng)

    return sample_rows


class RunResources(NamedTuple):
    """The engine's objects that all stages of a run share."""

    rng: Rng
    seeds: np.random.SeedSequence
    run_state: RunState
    reading_names: list[str]
    get_usage: Callable[[], BudgetUsage]
    evaluator: Evaluator
    open_evaluation_log: Callable[[], EvaluationLog]
    prepared: dict[Callable[..., Any], tuple[Any, float]]  # results of `Run.prepare`, and seconds


@attrs.define(eq=False)
class Run:
    """The argument of `Algorithm.search`. In a `Stage`, the budget is that of the stage.

    Attributes
    ----------
    problem
        The problem to solve.
    start
        The solution to evaluate first, or None.
    used
        The parameter values that the algorithm chose itself. They are added to the result's
        `algorithm_params`.
    known
        Solutions evaluated before the algorithm began, and their `ConstraintResult`. These are the
        user's starts if there is more than one, and `start` is then the best of them.
    ending
        The stop reason to report if `search` returns.
    recommend
        On a noisy problem, a function that returns the solution to report and its value.
    """

    problem: Problem
    start: Array | None
    window: BudgetWindow
    _shared: RunResources
    used: dict[str, Any] = attrs.field(factory=dict)
    known: tuple[Array, ConstraintResult] | None = None
    ending: str = "converged"
    recommend: Callable[[], tuple[Array, float]] | None = None

    @property
    def space(self) -> Space:
        """The problem's space."""
        return self.problem.space

    @property
    def rng(self) -> Rng:
        """The random generator to pass to kernels."""
        return self._shared.rng

    @property
    def evals(self) -> int | None:
        """The budget in evaluations, if it has one."""
        return self.window.evals

    @property
    def iterations(self) -> int | None:
        """The budget in iterations, if it has one."""
        return self.window.iterations

    @property
    def seconds(self) -> float | None:
        """The budget in search time, if it has one."""
        return self.window.seconds

    @property
    def spent(self) -> int:
        """The number of evaluations since this algorithm began."""
        return int(self._shared.run_state.counters.evaluations) - self.window.start.evaluations

    @property
    def elapsed(self) -> float:
        """Seconds of search since this algorithm began."""
        return self._shared.get_usage().seconds - self.window.start.seconds

    @property
    def progress(self) -> float:
        """The fraction of the budget that is used, from 0 to 1."""
        return self.window.compute_progress(self._shared.get_usage())

    @property
    def best(self) -> Array | None:
        """A copy of the whole run's best feasible solution, or None."""
        return (
            self._shared.run_state.best.solution.copy()
            if self._shared.run_state.best.state.found_at
            else None
        )

    @property
    def closest(self) -> Array | None:
        """Like `best`, but while nothing is feasible, the least violating solution."""
        run_state = self._shared.run_state
        has_only_infeasible = (
            not run_state.best.state.found_at
            and run_state.penalty_weights.state.least_violation > 0
        )
        return run_state.penalty_weights.closest.copy() if has_only_infeasible else self.best

    @property
    def jobs(self) -> int:
        """The number of concurrent evaluations. Use `FirstCompleted` to keep that many running."""
        return self._shared.evaluator.jobs

    @property
    def evaluation_log(self) -> EvaluationLog:
        """The log in which compound moves record their evaluations, if the run keeps all."""
        return self._shared.open_evaluation_log()

    def counted_evals(self, each_iteration: int = 1) -> int | None:
        """Return how many evaluations the `evals` and `iterations` limits allow, or None.

        Parameters
        ----------
        each_iteration
            The number of evaluations per iteration.
        """
        limits = [self.evals, self.iterations and self.iterations * each_iteration]
        return min((limit for limit in limits if limit), default=None)

    def expected_evals(self, each_iteration: int = 1) -> int:
        """Return `counted_evals(each_iteration)`, or an estimate if only time is limited."""
        estimate, usage = _ESTIMATED_EVALS_PER_VARIABLE * self.space.n, self._shared.get_usage()
        if self.seconds and usage.evaluations and usage.seconds:  # extrapolate the measured rate
            estimate = min(estimate, math.ceil(self.seconds * usage.evaluations / usage.seconds))
        return self.counted_evals(each_iteration) or estimate

    def prepare(self, function: Callable[..., Any]) -> Any:
        """Return the result of a problem's set-up `function`, which is called once in a run.

        The call is search time. If `function` has a parameter `max_seconds`, that gets a quarter
        of the time limit.
        """
        if function not in self._shared.prepared:
            has_limit = self.seconds and "max_seconds" in inspect.signature(function).parameters
            limit = {"max_seconds": (self.seconds or 0) / 4} if has_limit else {}
            start = time.perf_counter() - EXCLUDED_TIME.seconds
            result = function(**limit)
            self._shared.prepared[function] = (
                result,
                time.perf_counter() - EXCLUDED_TIME.seconds - start,
            )
        return self._shared.prepared[function][0]

    def explain(self, choice: str) -> None:
        """Record `choice`, a text on what the algorithm chose and why, as `Result.chose`."""
        self.used["chose"] = choice

    def generator(self) -> np.random.Generator:
        """Return a new NumPy generator derived from the run's seed."""
        return np.random.default_rng(self._shared.seeds.spawn(1)[0])

    def sample(self, count: int) -> Array:
        """Return a matrix of `count` random solutions, one per row."""
        rows = np.zeros((count, self.space.n), self.space.dtype)
        compiled(_make_row_sampler(self.space.sample))(self.space.shape, rows, self.rng)
        return rows

    def first_population(self, count: int) -> Array:
        """Return `count` solutions: `start`, then the best of `known`, then random ones."""
        rows = self.sample(count)
        if self.start is not None:
            known = (self.known[0][i] for i in self.known[1].order) if self.known else ()
            others = list(
                itertools.islice((x for x in known if (x != self.start).any()), count - 1)
            )
            rows[: 1 + len(others)] = [self.start, *others]
        return rows

    def readings(self, *names: str) -> Array:
        """Return a vector in which to report values such as a temperature.

        Parameters
        ----------
        *names
            The trace column for each entry. An entry is NaN until it is set.
        """
        known = self._shared.reading_names
        indices = (i for i in range(len(known)) if tuple(known[i : i + len(names)]) == names)
        first = next(indices, len(known))
        if first + len(names) > MAX_READINGS:
            raise InputError(f"a run can have {MAX_READINGS} readings at most")
        known[first : first + len(names)] = names
        self._shared.run_state.trace.state.reading_count = len(known)
        return self._shared.run_state.trace.readings[first : first + len(names)]
