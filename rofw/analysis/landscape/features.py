"""The measured features of a fitness landscape."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from rofw.model.objective import Sense, get_sign
from rofw.utils.containers import Array


class SolutionSample(NamedTuple):
    """Objective values of feasible solutions, and their distances from the best solution found."""

    values: Array
    distances: Array


@attrs.frozen(kw_only=True, eq=False, repr=False)
class LandscapeFeatures:
    """Landscape features. One is None if it does not apply, or if the budget was too small for it.

    Attributes
    ----------
    problem, sense, optimum
        The problem's name, its sense, and its optimal value if that is known.
    variables, is_continuous
        The number of variables, and whether all of them are continuous.
    move
        The name of the neighbourhood.
    budget, evaluations, ran_out_of_time
        The evaluations allowed and used, and whether the time limit was reached.
    autocorrelations
        The autocorrelation of objective values along random walks, by lag (Weinberger, 1990).
    neutrality
        The fraction of moves from random solutions that leave the objective value unchanged.
    interactions
        For vectors, a boolean matrix of the variable pairs with non-additive effects (epistasis).
    interactions_settled
        False if a larger budget is likely to find more interactions.
    climbs, local_optima
        The number of hill climbs from random solutions, and of distinct local optima they reached.
    stalled_climbs
        In continuous spaces, the number of climbs that needed steps in several variables at once.
    rounding
        The tolerance within which objective values count as equal.
    estimated_optima
        The Chao1 lower bound on the total number of local optima (Chao, 1984).
    distance_correlation
        The fitness-distance correlation of random solutions (Jones and Forrest, 1995). For either
        sense, it is near 1 if better solutions are closer to the best, and negative if they are
        farther from it.
    optima_correlation
        The fitness-distance correlation of the local optima.
    best
        The best objective value found.
    sample, optima
        The `values` of feasible random solutions and of local optima, and their `distances` from
        the best solution found.
    feasible_share
        The fraction of random solutions that are feasible.
    noise
        The fraction of the variance of the objective values that is due to noise.
    """

    problem: str
    sense: Sense
    optimum: float | None
    variables: int
    is_continuous: bool
    move: str
    budget: int
    evaluations: int
    ran_out_of_time: bool
    autocorrelations: Mapping[int, float]
    neutrality: float | None
    interactions: Array | None
    interactions_settled: bool
    climbs: int
    stalled_climbs: int
    rounding: float
    local_optima: int | None
    estimated_optima: int | None
    distance_correlation: float | None
    optima_correlation: float | None
    best: float | None
    sample: SolutionSample
    optima: SolutionSample
    feasible_share: float | None
    noise: float | None

    @property
    def autocorrelation(self) -> float | None:
        """The random-walk autocorrelation at lag 1."""
        return self.autocorrelations.get(1)

    @property
    def correlation_length(self) -> float | None:
        """The autocorrelation length in moves, `-1 / ln(autocorrelation)`."""
        if (step := self.autocorrelation) is None:
            return None
        return -1 / math.log(min(step, 1 - 1e-12)) if step > 0 else 0.0

    @property
    def goal(self) -> float | None:
        """The optimum if it is known, and otherwise the best value found."""
        return self.best if self.optimum is None else self.optimum

    def progress(self, values: Any) -> Any:
        """Normalize `values` to 0 at the median random solution and 1 at `goal`.

        Return None if that scale is undefined.
        """
        if self.goal is None or not len(self.sample.values):
            return None
        sign = get_sign(self.sense)
        # If most random solutions are optimal, the worst of them sets the scale.
        for baseline in (np.median(self.sample.values), sign * (sign * self.sample.values).max()):
            if sign * (baseline - self.goal) > 0:
                return (values - float(baseline)) / (self.goal - float(baseline))
        return None
