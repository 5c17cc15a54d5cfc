"""Measurement of the part of a run's search time that the problem's functions take."""

import copy
import math
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from rofw.engine.state.evaluation_timer import EvaluationTimer
from rofw.engine.timing import SearchClock
from rofw.model.evaluators.base import Steps
from rofw.model.problems.capabilities import DERIVATIVES
from rofw.model.problems.problem import Problem

_Arguments = ParamSpec("_Arguments")
_Output = TypeVar("_Output")

_SAMPLING_SECONDS = 50e-6  # between samples, each of which takes about 0.2 µs
_COLLECTION_SECONDS = 0.002
_MAX_EXCESS_SECONDS = 20e-9  # per evaluation
# A sample that contains a context switch would count `stride` times, so it is clipped.
_MAX_INTERVAL_RATIO = 100


class ObjectiveClock:
    """Sums the loops' samples in `timer`, and the calls that are timed from Python."""

    def __init__(self, timer: EvaluationTimer) -> None:
        self._timer, self._clock = timer, SearchClock()
        self._seconds = 0.0
        self._collected_evaluations, self._collected_seconds = 0, 0.0  # of the run, as of then

    def time_steps(self, steps: Steps[_Output]) -> Steps[_Output]:
        """Run an evaluator's `steps`, which wait for evaluations outside any loop."""
        start_time = self._clock.read_seconds()
        output = yield from steps
        self._seconds += self._clock.read_seconds() - start_time
        return output

    def read_seconds(self, evaluations: int, seconds: float) -> float:
        """Return the objective's part of a run that has made `evaluations` in `seconds`."""
        self._collect_samples(evaluations, seconds)
        return min(max(self._seconds, 0.0), seconds)

    def on_chunk(self, evaluations: int, seconds: float) -> None:
        """Given the run's totals, collect the samples if that is due, and adapt the stride."""
        is_due = seconds > self._collected_seconds + _COLLECTION_SECONDS
        if is_due or evaluations > 8 * self._collected_evaluations:
            timer, mean_seconds = self._timer, self._collect_samples(evaluations, seconds)
            stride = int(min(_SAMPLING_SECONDS / max(mean_seconds, 1e-12), evaluations / 2))
            timer.stride = stride = stride | 1  # odd, against costs with an even period
            timer.countdown = min(timer.countdown, stride)
            timer.max_interval = (
                1e9 * _MAX_INTERVAL_RATIO * mean_seconds if stride > 1 else math.inf
            )

    def _collect_samples(self, evaluations: int, seconds: float) -> float:
        """Add the new samples, and return the search time per evaluation since the last ones."""
        count = evaluations - self._collected_evaluations
        elapsed = seconds - self._collected_seconds
        self._collected_evaluations, self._collected_seconds = evaluations, seconds
        timer, stride = self._timer, int(self._timer.stride)
        inside, outside = 1e-9 * stride * float(timer.inside), 1e-9 * stride * float(timer.outside)
        timer.inside = timer.outside = 0.0
        # A timed pass is slower than the others, because reading the clock drains the processor's
        # pipeline. That lengthens both of its parts alike.
        excess = min(max(inside + outside - elapsed, 0) / 2, _MAX_EXCESS_SECONDS * count)
        self._seconds += min(inside - excess if stride > 1 else inside, elapsed)
        return elapsed / max(count, 1)

    def time_derivatives(self, problem: Problem) -> Problem:
        """Return `problem` with timed derivatives, which algorithms call themselves."""
        if names := [name for name in DERIVATIVES if getattr(problem, name)]:
            problem = copy.copy(problem)  # `evolve` would validate it, and drop its caches
            vars(problem).update({n: self._time_function(getattr(problem, n)) for n in names})
        return problem

    def _time_function(
        self, function: Callable[_Arguments, _Output]
    ) -> Callable[_Arguments, _Output]:
        def call_with_timer(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Output:
            start_time = self._clock.read_seconds()
            output = function(*arguments, **keywords)
            self._seconds += self._clock.read_seconds() - start_time
            return output

        return call_with_timer
