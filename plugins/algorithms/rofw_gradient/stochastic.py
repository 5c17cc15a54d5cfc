"""Gradient descent on a noisy objective, whose values are too unreliable for a line search."""

import itertools
import math
import statistics
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_gradient.constraints import evaluate_point, project_point, restore_feasibility
from rofw_gradient.objective import DifferentiableObjective, EvaluatedPoint, RequestGenerator

_MOMENTUM, _SECOND_MOMENT_DECAY = 0.9, 0.95
_RATE_DECAY = 0.1  # over the whole budget, on top of a linear decrease to 0
_MIN_START_EVALS, _MAX_START_EVALS, _START_FRACTION = 3, 30, 0.03
_MAX_RISE_IN_DEVIATIONS = 20  # of the cost in the first step, in standard deviations of the noise
_BACKTRACKING_FACTOR, _MAX_BACKTRACKING_STEPS = 3, 12


class Estimate(NamedTuple):
    """A feasible solution, and an estimate of its expected cost."""

    x: Array
    cost: float


class StochasticDescent(rofw.Algorithm, name="sgd"):
    """Adam (Kingma and Ba, 2015), with a rate that falls to 0, and projection onto constraints.

    `max_rate` limits the step, relative to each variable's scale. An instance serves one stage.
    """

    max_rate: float

    def validate(self) -> None:
        self._feasible_costs: list[float] = []
        self._latest_feasible: Array | None = None
        self._start_estimate: Estimate | None = None

    def list_estimates(self) -> list[Estimate]:
        """Return the end point, and the start, which is better if the gradient is misleading."""
        estimates = [self._start_estimate] if self._start_estimate else []
        if self._latest_feasible is not None:
            tail = self._feasible_costs[len(self._feasible_costs) * 3 // 4 :]
            estimates.append(Estimate(self._latest_feasible, statistics.fmean(tail)))
        return estimates

    def search(self, run: rofw.Run) -> rofw.Requests:
        objective, x = DifferentiableObjective(run), run.first_population(1)[0]
        while (point := (yield from evaluate_point(x, True))).cost >= rofw.WORST:
            x = run.sample(1)[0]
        point = yield from _take_step(objective, point, np.zeros(len(x)))
        initial_rate = yield from self._calibrate_rate(objective, point)
        first_moment, second_moment = np.zeros(len(x)), np.zeros(len(x))
        for step_count in itertools.count(1):
            gradient = objective.call_gradient(point.x) * objective.scale
            first_moment += (1 - _MOMENTUM) * (gradient - first_moment)
            second_moment += (1 - _SECOND_MOMENT_DECAY) * (gradient**2 - second_moment)
            squares = second_moment / (1 - _SECOND_MOMENT_DECAY**step_count)
            rate = initial_rate * (1 - run.progress) * _RATE_DECAY**run.progress
            step = rate * _compute_direction(objective, first_moment, squares)
            point = yield from _take_step(objective, point, step)
            if not (point.constraint_values > 0).any():
                self._latest_feasible = point.x
                self._feasible_costs.append(point.cost)

    def _calibrate_rate(
        self, objective: DifferentiableObjective, start: EvaluatedPoint
    ) -> RequestGenerator[float]:
        """Measure the noise at `start`, and return a rate whose step is not far worse than that."""
        count = round(_START_FRACTION * objective.run.expected_evals())
        count = min(max(count, _MIN_START_EVALS), _MAX_START_EVALS)
        costs, _ = yield rofw.ConstraintRequest(np.tile(start.x, (count, 1)))
        costs = np.r_[start.cost, costs[costs < rofw.WORST]]
        mean, deviation, rate = float(costs.mean()), float(costs.std()), self.max_rate
        if not (start.constraint_values > 0).any():
            self._start_estimate = Estimate(start.x, mean + 2 * deviation / math.sqrt(count))
        gradient = objective.call_gradient(start.x) * objective.scale
        direction = _compute_direction(objective, gradient, gradient**2)
        for _ in range(_MAX_BACKTRACKING_STEPS):
            trial = yield from _take_step(objective, start, rate * direction)
            if trial.cost <= mean + _MAX_RISE_IN_DEVIATIONS * deviation:
                break
            rate /= _BACKTRACKING_FACTOR
        return rate


def _compute_direction(objective: DifferentiableObjective, mean: Array, squares: Array) -> Array:
    """Return the step at a rate of 1, given the scaled gradient's `mean` and mean `squares`."""
    # Projected steps converge to the optimum only if all variables share one divisor.
    divisor = np.sqrt(squares.mean() if objective.problem.constrained else squares)
    return np.asarray(-objective.scale * mean / np.where(divisor > 0, divisor, math.inf))


def _take_step(
    objective: DifferentiableObjective, point: EvaluatedPoint, step: Array
) -> RequestGenerator[EvaluatedPoint]:
    """Evaluate the projection of `point.x + step`. Halve `step` until the cost is finite."""
    while True:
        x = objective.clip_to_bounds(point.x + step)
        x = yield from project_point(objective, x, len(point.constraint_values))
        trial = yield from restore_feasibility(objective, (yield from evaluate_point(x, True)))
        if trial.cost < rofw.WORST:
            return trial
        step = step / 2
