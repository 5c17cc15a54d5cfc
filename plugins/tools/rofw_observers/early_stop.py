"""Early stopping of a run that no longer improves."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

import rofw

_METRIC_SUFFIXES = {
    "min": ("loss", "error", "regret"),
    "max": ("accuracy", "f1", "precision", "recall", "r2"),
}
_MIN_ITERATIONS = 1000
_TRIES_PER_MOVE = 20  # more than annealing makes while it calibrates its temperatures
_EXCHANGES_PER_VARIABLE = 30  # under constraints, local searches add exchanges to their moves


class _StallDetector:
    """The default stopping criterion, which scales with the problem and the run's progress."""

    def __init__(self, sign: float, min_evaluations: int) -> None:
        self._sign, self._min_evaluations = sign, min_evaluations
        self._current = self._temperature = math.nan
        self._has_worsened = False
        self._active_iteration = self._active_evaluations = 0

    def is_stalled(self, event: rofw.Iteration, has_improved: bool) -> bool:
        """Whether the run has now been inactive for as long as it was active, or longer."""
        if self._is_cooling(event) or has_improved or event.best is None:
            self._active_iteration, self._active_evaluations = event.iteration, event.evaluations
        idle_evaluations = event.evaluations - self._active_evaluations
        return event.iteration - self._active_iteration >= _MIN_ITERATIONS and (
            idle_evaluations >= max(self._min_evaluations, self._active_evaluations)
        )

    def _is_cooling(self, event: rofw.Iteration) -> bool:
        """Return whether annealing still cools and accepts worse moves, so may improve later."""
        temperature = event.readings.get("temperature", math.nan)
        has_cooled = temperature < self._temperature
        self._has_worsened |= self._sign * event.current > self._sign * self._current
        is_cooling = has_cooled and self._has_worsened
        self._has_worsened &= not has_cooled
        self._current, self._temperature = event.current, temperature
        return is_cooling


class EarlyStop(rofw.Stopper, name="early-stop", reproducible=True):
    """Stop when the best value, or a metric of the best solution, has not improved for a while.

    With a metric, the run reports the solution at which that metric was best.
    """

    patience: int | None = rofw.param(
        None,
        low=1,
        help="Iterations without improvement. By default at least 1,000, and more on a large "
        "neighbourhood, after a late improvement, and while annealing cools.",
    )
    min_gain: float = rofw.param(0.0, low=0, help="An improvement must exceed this to count.")
    metric: str | None = rofw.param(
        None, help="One of the problem's metrics, such as validation_loss. By default, the value."
    )
    sense: Literal["min", "max"] | None = rofw.param(
        None, help="The metric's sense, if neither the problem nor the metric's name gives it."
    )
    every: int | None = rofw.param(
        None,
        low=1,
        help="Iterations between checks. By default, a tenth of the patience, or 100 to 1,000.",
    )

    def validate(self) -> None:
        if self.metric is None and self.sense:
            raise rofw.InputError("sense requires a metric; the objective uses the problem's sense")

    def _get_sign(self, problem: rofw.Problem) -> float:
        """Return the factor, 1 or -1, that converts the monitored value to a cost."""
        if self.metric is None:
            return problem.sign
        declared = next((m for m in problem.declared_metrics if m.name == self.metric), None)
        if declared.split == "test" if declared else self.metric.startswith("test_"):
            raise rofw.InputError("test rows must not steer a run: use a validation metric")
        matching_senses = (
            sense for sense, suffixes in _METRIC_SUFFIXES.items() if self.metric.endswith(suffixes)
        )
        inferred_sense = next(matching_senses, None)
        sense = self.sense or (declared.sense if declared else None) or inferred_sense
        if sense is None:
            raise rofw.InputError(
                f"the sense of {self.metric} is unknown: give sense=min or sense=max"
            )
        return 1.0 if sense == "min" else -1.0

    def cadence(self, problem: rofw.Problem) -> int:
        if self.patience is not None:
            return self.every or max(1, self.patience // 10)
        return self.every or min(max(self._count_moves(problem), 100), _MIN_ITERATIONS)

    def _count_moves(self, problem: rofw.Problem) -> int:
        """Return the size of the neighbourhood that a run must try before it counts as stalled."""
        if self.metric:  # a metric stalls by overfitting, however many moves are untried
            return 0
        exchange_count = _EXCHANGES_PER_VARIABLE * problem.space.n if problem.constrained else 0
        return max(problem.find_moves()[1].count, exchange_count)

    def check(self, problem: rofw.Problem) -> None:
        self._get_sign(problem)
        if self.metric is None:
            return
        if problem.for_run:
            problem = problem.for_run(np.random.SeedSequence(0))
        metrics = problem.metrics(problem.space.any_solution()) if problem.metrics else {}
        if self.metric not in metrics:
            raise rofw.make_unknown_name_error(
                f"metric of {problem.name} for early-stop", self.metric, metrics
            )

    def judge(self, problem: rofw.Problem) -> Callable[[rofw.Iteration], rofw.Stop | None]:
        sign = self._get_sign(problem)
        cost_to_beat = lowest_cost = math.inf
        improved_iteration, last_checked_best, best_metric_solution = 0, None, None
        detector = _StallDetector(problem.sign, _TRIES_PER_MOVE * self._count_moves(problem))

        def check_stop(event: rofw.Iteration) -> rofw.Stop | None:
            nonlocal \
                cost_to_beat, \
                lowest_cost, \
                improved_iteration, \
                last_checked_best, \
                best_metric_solution
            if (
                event.best is not None
                and event.solution is not None
                and event.best != last_checked_best
            ):
                last_checked_best, cost = event.best, sign * event.best
                if self.metric and problem.metrics:
                    cost = sign * problem.metrics(event.solution.copy())[self.metric]
                    if cost < lowest_cost:
                        lowest_cost, best_metric_solution = cost, event.solution
                if cost < cost_to_beat - self.min_gain:
                    cost_to_beat, improved_iteration = cost, event.iteration
            idle_iterations = event.iteration - improved_iteration
            if self.patience is None:
                is_stalled = detector.is_stalled(event, has_improved=idle_iterations == 0)
            else:
                is_stalled = idle_iterations >= self.patience
            return rofw.Stop(self.name if is_stalled else None, best_metric_solution)

        return check_stop
