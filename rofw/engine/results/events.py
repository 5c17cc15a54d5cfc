"""Events, and the observers that receive them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import attrs

from rofw.engine.results.front import Front
from rofw.engine.results.history import History
from rofw.engine.results.result import Result, RunInfo
from rofw.engine.results.trace import Trace
from rofw.model.problems.problem import Problem
from rofw.utils.params import Parameterized


@attrs.frozen(kw_only=True, eq=False)
class Iteration:
    """A snapshot of a run, for observers. All of its data are copies.

    Attributes
    ----------
    run
        The run's `RunInfo`.
    iteration, evaluations, seconds
        The budget used so far.
    progress
        The fraction of the budget used.
    best, solution
        The best feasible value and its solution, or None while there is none.
    current
        The objective value of the current solution.
    readings
        The algorithm's readings, such as a temperature.
    metrics
        The latest computed metrics.
    trace
        The trace so far in a timed event, and None in an event triggered by a cadence.
    history
        On named variables, the history so far in a timed event. Otherwise None.
    front
        On a multi-objective problem, up to 200 points of the Pareto front.
    in_flight, failed
        The numbers of evaluations that are running on workers, and that have failed.
    """

    run: RunInfo
    iteration: int
    evaluations: int
    seconds: float
    progress: float
    best: float | None
    current: float
    solution: Any
    readings: Mapping[str, float]
    metrics: Mapping[str, Any]
    trace: Trace | None
    history: History | None = None
    front: Front | None = None
    in_flight: int = 0
    failed: int = 0

    @property
    def activity(self) -> list[str]:
        """`in_flight` and `failed` as text, such as "3 failed". Zero counts are omitted."""
        counts = {"in flight": self.in_flight, "failed": self.failed}
        return [f"{count:,} {label}" for label, count in counts.items() if count]


@attrs.frozen(eq=False)
class Stop:
    """A stopper's decision.

    Parameters
    ----------
    reason
        The stop reason, or None to continue the run.
    solution
        A solution to report in place of the best. The latest one given is used.
    """

    reason: str | None
    solution: Any = None


class Observer(Parameterized):
    """The base class of observers. Override the methods for the events that you need.

    An observer runs in the calling process and cannot affect a run. If it raises an exception, that
    is reported and the observer is disabled.

    Attributes
    ----------
    snapshots
        A class attribute. If True, results keep some earlier best solutions.
    """

    snapshots: ClassVar[bool] = False

    def cadence(self) -> int | None:
        """Return N to receive every Nth iteration, or None for about ten events a second."""
        return None

    def study_started(self, name: str, runs: Sequence[RunInfo]) -> None:
        """Handle the start of a study of `runs`. A single run counts as a study of one."""

    def run_started(self, run: RunInfo) -> None:
        """Handle the start of `run`. Reused runs send neither this event nor iterations."""

    def iteration(self, event: Iteration) -> None:
        """Handle a progress `event`, which is sent as often as `cadence` specifies."""

    def run_finished(self, result: Result) -> None:
        """Handle the `result` of a run, after it is saved to the store if there is one."""

    def study_finished(self, name: str, results: Sequence[Result]) -> None:
        """Handle the end of the study `name`, with all of its `results`."""

    def notice(self, text: str) -> None:
        """Handle a status message for the user, such as that kernels are compiling."""


class Stopper(Parameterized):
    """The base class of observers that can end a run.

    A stopper is part of the run's definition, and executes in the same process as the run.
    """

    def cadence(self, problem: Problem) -> int:
        """Return the number of iterations between calls of the `judge` function."""
        return 1

    def check(self, problem: Problem) -> None:
        """Raise `InputError` if `problem` is unsupported. Called before any run starts."""

    def judge(self, problem: Problem) -> Callable[[Iteration], Stop | None]:
        """Return a new function that decides whether to stop one run. It may keep state."""
        raise NotImplementedError
