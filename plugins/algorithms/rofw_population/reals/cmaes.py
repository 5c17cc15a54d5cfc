"""CMA-ES, with the increasing population size (IPOP) restarts of Auger and Hansen (2005)."""

import math

import numpy as np

import rofw
from rofw_population.reals import cmaes_update, common
from rofw_population.reals.bound_transform import invert_bound_transform

# A full matrix takes about n² evaluations to learn, and n³ operations in each generation.
_MAX_FULL_COVARIANCE_DIMENSION = 100
_MAX_WORKING_BYTES = 2**28
_RESCALING_THRESHOLD = 100.0  # relative to the initial standard deviation


class Cmaes(rofw.Algorithm, name="cmaes", reproducible=True):
    """CMA-ES: sample from a normal distribution whose covariance matrix and step size adapt.

    See Hansen and Ostermeier (2001), and for the IPOP restarts Auger and Hansen (2005).
    """

    colour = "#223344"
    requires = ("box",)

    population: int | None = rofw.param(
        None, low=4, tune=(6, 200), help="The initial population size. By default 4 + 3 ln n."
    )
    sigma: float = rofw.param(
        0.7,
        low=1e-12,
        high=100,
        tune=(0.05, 1.5),
        help="The initial step size, as a fraction of the standard deviation of random solutions.",
    )
    restarts: int | None = rofw.param(
        None, low=0, help="The maximum number of restarts. By default, until the budget ends."
    )
    growth: float = rofw.param(
        2.0, low=1, high=10, tune=(1, 3), help="The population size factor per restart."
    )
    diagonal: bool | None = rofw.param(
        None, help="Adapt a diagonal covariance, in linear time. By default, above 100 variables."
    )

    def validate(self) -> None:
        if self.restarts == 0 and "growth" in self.changed:
            raise rofw.InputError("growth needs restarts")

    def _resolve_defaults(self, n: int) -> tuple[bool, int]:
        """Return whether the covariance is diagonal, and the initial population size."""
        diagonal = n > _MAX_FULL_COVARIANCE_DIMENSION if self.diagonal is None else self.diagonal
        return diagonal, self.population or 4 + int(3 * math.log(n))

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        n = problem.space.n
        diagonal, size = self._resolve_defaults(n)
        rofw.check_memory(
            "the population and its model", 24 * n * size + (0 if diagonal else 16 * n * n)
        )

    def search(self, run: rofw.Run) -> rofw.Requests:
        space = common.get_real_space(run)
        diagonal, size = self._resolve_defaults(space.n)
        max_size = max(size, min(_MAX_WORKING_BYTES // (24 * space.n), 2**14))
        run.used.update(population=size, diagonal=diagonal)
        readings, centre = run.readings("restart"), run.first_population(1)[0]
        scales = self.sigma * (space.spread if run.start is None else space.scale_at(centre))
        box = (*common.get_finite_bounds(space), np.maximum(0.1 * space.spread, 1e-300))
        readings[0] = 0
        yield centre[np.newaxis]
        while True:
            state = cmaes_update.make_state(
                run, size, diagonal, invert_bound_transform(centre, *box), scales, box
            )
            yield rofw.Generations(cmaes_update.advance_generation, state, state.rows)
            if (
                state.strategy.max_deviation > _RESCALING_THRESHOLD
                and not space.bounded
                and scales.max() < common.MAX_MAGNITUDE
            ):
                # The optimum is distant, so continue from the best sample with larger scales.
                centre, scales = state.rows[state.order[0]], scales * state.strategy.max_deviation
                continue
            if readings[0] == self.restarts:
                return
            readings[0] += 1
            centre, scales = run.sample(1)[0], self.sigma * space.spread
            size = min(math.ceil(size * self.growth), max_size)
