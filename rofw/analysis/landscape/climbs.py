"""The probe that samples local optima by hill climbing from random solutions."""

import math
from collections.abc import Generator
from typing import Any

import attrs
import numpy as np

from rofw.analysis.landscape.lbfgs import run_lbfgs
from rofw.analysis.landscape.measures import SAME_POINT_RADIUS, find_continuous_variables
from rofw.analysis.landscape.walks import HILL_CLIMB, make_search
from rofw.engine.protocol.algorithm import Requests
from rofw.engine.protocol.populations import ConstraintRequest
from rofw.engine.protocol.run import Run
from rofw.model.evaluators.values import WORST
from rofw.model.spaces.reals import Reals
from rofw.utils.containers import Array

_MAX_CLIMBS = 300
# These limits are multiplied by the neighbourhood size.
_PLATEAU_STEPS_PER_MOVE = 6  # on a climb's first plateau
_CONTINUOUS_STALL_STEPS_PER_MOVE = 30  # without improvement, while the step size shrinks
_CONTINUOUS_MAX_STEPS_PER_MOVE = 200


@attrs.define
class HillClimbProbe:
    """Records the end points of hill climbs from random solutions.

    Climbs cross plateaus, and in unconstrained continuous spaces L-BFGS refines their end points.
    `cost_spread` is the interdecile range of random solutions' costs, which scales the minimum
    improvement in continuous spaces. Cost differences up to `tolerance` are rounding error.
    `stalled_count` counts the climbs whose coordinate-wise steps ended far from the local optimum.
    """

    cost_spread: float
    tolerance: float
    end_points: list[Array] = attrs.field(factory=list)
    violations: list[float] = attrs.field(factory=list)
    costs: list[float] = attrs.field(factory=list)
    stalled_count: int = 0

    def __call__(self, run: Run) -> Requests:
        move_count, generator = max(run.problem.find_moves()[1].count, 1), run.generator()
        options: dict[str, Any] = {"step_limit": move_count, "min_improvement": self.tolerance}
        if run.space.box or not run.space.is_finite:
            options = {
                "step_limit": _CONTINUOUS_STALL_STEPS_PER_MOVE * move_count,
                "min_improvement": max(1e-9 * self.cost_spread, self.tolerance),
                "max_age": _CONTINUOUS_MAX_STEPS_PER_MOVE * move_count,
            }
        else:  # one plateau must not take the budget of many climbs
            max_steps = run.expected_evals() // 50 + 1
            options["plateau_steps"] = min(_PLATEAU_STEPS_PER_MOVE * move_count, max_steps)
        while len(self.end_points) < _MAX_CLIMBS:
            index = int(generator.integers(move_count))
            yield (search := make_search(run, HILL_CLIMB, np.zeros(2), index=index, **options))
            costs, constraint_values = yield ConstraintRequest(search.x[np.newaxis])
            x, cost = search.x.copy(), float(costs[0])
            if run.space.box and not run.problem.constrained and abs(cost) < WORST:
                x, cost = yield from self._refine_end_point(run.space.box, x, cost)
            self.end_points.append(x)
            self.costs.append(cost)
            self.violations.append(float(np.maximum(constraint_values, 0).sum()))

    def _refine_end_point(self, space: Reals, x: Array, cost: float) -> Generator[Any, Any, Any]:
        """Return the point and cost after L-BFGS from `x`, and count a stall if it moved far."""
        relative_step = min(max(math.sqrt(self.tolerance / (self.cost_spread or 1.0)), 1e-7), 1e-2)
        steps = relative_step * space.spread * find_continuous_variables(space)
        end, cost = yield from run_lbfgs(space, x, cost, steps, 1e-3 * self.tolerance)
        self.stalled_count += bool((np.abs(end - x) > SAME_POINT_RADIUS * space.spread).any())
        return end, cost
