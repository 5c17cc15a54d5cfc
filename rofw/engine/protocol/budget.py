"""The limits of a run, and the window of them that one stage may use."""

import math
from typing import NamedTuple

from rofw.model.problems.optimum import reject_inexact_targets
from rofw.model.problems.problem import Problem
from rofw.utils.params import Parameterized, param

UNLIMITED = 2**62
DEFAULT_EVALS_PER_VARIABLE = 1000


class Budget(Parameterized, name="budget"):
    """The limits of a run. The first limit reached ends the run, and None means no limit.

    Parameters
    ----------
    evals, iterations
        The maximum numbers of evaluations and iterations.
    seconds
        The maximum search time.
    target
        Stop at an objective value at least this good.
    stop_at_optimum
        Whether to stop at the problem's optimum, if it is known.
    """

    evals: int | None = param(None, low=1, high=10**15, help="Maximum number of evaluations.")
    iterations: int | None = param(None, low=1, high=10**15, help="Maximum number of iterations.")
    seconds: float | None = param(None, above=0, help="Maximum search time.")
    target: float | None = param(None, help="Stop at a value this good.")
    stop_at_optimum: bool = param(True, help="Stop at the problem's optimum, if it is known.")

    def __attrs_post_init__(self) -> None:
        reject_inexact_targets(target=self.target)
        super().__attrs_post_init__()

    def for_problem(self, problem: Problem) -> "Budget":
        """Return this budget, with the default `evals` for `problem` if it sets no limit."""
        if self.evals or self.iterations or self.seconds:
            return self
        evals = problem.evals or DEFAULT_EVALS_PER_VARIABLE * problem.space.n
        return Budget.create({**self.params, "evals": evals})


class BudgetUsage(NamedTuple):
    """The evaluations, iterations and search time that a run has used."""

    evaluations: int = 0
    iterations: int = 0
    seconds: float = 0.0


class BudgetWindow(NamedTuple):
    """The budget usage at which a run, or one of its stages, starts and ends."""

    start: BudgetUsage
    end: BudgetUsage

    @classmethod
    def from_budget(cls, budget: Budget) -> "BudgetWindow":
        counts = budget.evals or UNLIMITED, budget.iterations or UNLIMITED
        return cls(BudgetUsage(), BudgetUsage(*counts, budget.seconds or math.inf))

    @property
    def evals(self) -> int | None:
        is_limited = self.end.evaluations < UNLIMITED
        return self.end.evaluations - self.start.evaluations if is_limited else None

    @property
    def iterations(self) -> int | None:
        is_limited = self.end.iterations < UNLIMITED
        return self.end.iterations - self.start.iterations if is_limited else None

    @property
    def seconds(self) -> float | None:
        return self.end.seconds - self.start.seconds if self.end.seconds < math.inf else None

    def make_subwindow(
        self, now: BudgetUsage, fraction: float | None, evals: int | None
    ) -> "BudgetWindow":
        """Return a window that starts at `now` and ends within this one.

        Its length is limited to `fraction` of this window's length and to `evals`, where given.
        """
        evaluations, iterations, seconds = self.end
        if evals is not None:
            evaluations = min(evaluations, now.evaluations + evals)
        if fraction is not None:
            if self.evals:
                evaluations = min(
                    evaluations, now.evaluations + max(1, round(fraction * self.evals))
                )
            if self.iterations:
                iteration_count = max(1, round(fraction * self.iterations))
                iterations = min(iterations, now.iterations + iteration_count)
            if self.seconds and not (self.evals or self.iterations):
                seconds = min(seconds, now.seconds + fraction * self.seconds)
        return BudgetWindow(now, BudgetUsage(evaluations, iterations, seconds))

    def compute_progress(self, now: BudgetUsage) -> float:
        """Return the fraction used at `now`: by counts if one is limited, otherwise by time."""
        lengths = (self.evals, self.iterations, None)
        spans = zip(now, self.start, lengths, strict=True)
        fractions = [(used - start) / length for used, start, length in spans if length]
        if not fractions and self.seconds:
            fractions = [(now.seconds - self.start.seconds) / self.seconds]
        return min(1.0, max(fractions, default=1.0))
