"""The costs that end a run early: a known optimum, and the user's target."""

import math

from rofw.engine.protocol.budget import Budget
from rofw.model.problems.optimum import (
    get_rounding_tolerance,
    is_optimum_disproved,
    is_target_reached,
)
from rofw.model.problems.problem import Problem


class StopTargets:
    """The optimum and the target of one run, as costs. A disproved optimum is discarded."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        optimum = problem.bound if problem.optimum is None else problem.optimum
        stops_at_optimum = budget.stop_at_optimum and not problem.noisy
        self._optimum = problem.sign * optimum if stops_at_optimum and optimum is not None else None
        self._target = None if budget.target is None else problem.sign * budget.target

    @property
    def pause_cost(self) -> float:
        """The cost at which loops must pause for `find_stop_reason`, or NaN if there is none."""
        targets = (target for target in (self._optimum, self._target) if target is not None)
        return max(
            (target + get_rounding_tolerance(target) for target in targets), default=math.nan
        )

    def find_stop_reason(self, cost: float) -> str | None:
        """Return "optimum" or "target" if the best `cost` reaches it, and otherwise None."""
        if self._optimum is not None and is_optimum_disproved(cost, self._optimum):
            self._optimum = None
        targets = {"optimum": self._optimum, "target": self._target}
        return next(
            (
                reason
                for reason, target in targets.items()
                if target is not None and is_target_reached(cost, target)
            ),
            None,
        )
