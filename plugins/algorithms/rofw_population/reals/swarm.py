"""Particle swarm optimization, with the constriction coefficients of Clerc and Kennedy (2002)."""

from typing import Literal, NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_population.reals import common
from rofw_population.reals.common import NOISE_RANGE, fill_noise, find_best_individual

POSITION, VELOCITY, BEST = range(3)


class SwarmState(NamedTuple):
    swarm: Array  # indexed by `POSITION`, `VELOCITY` or `BEST`, and then by particle
    best_costs: Array
    low: Array
    high: Array
    noise: Array
    rng: rofw.Rng
    inertia: float
    cognitive: float
    social: float
    is_ring: bool


@rofw.kernel
def find_ring_best(best_costs: Array, i: int) -> int:
    """Return whichever of particle `i` and its two ring neighbours has the lowest best cost."""
    before = i - 1 if i else best_costs.size - 1
    after = i + 1 if i + 1 < best_costs.size else 0
    neighbour = before if best_costs[before] < best_costs[after] else after
    return neighbour if best_costs[neighbour] < best_costs[i] else i


@rofw.kernel
def advance_swarm(state: SwarmState, costs: Array) -> bool:
    """Update the personal bests, then velocities and positions. Return False on convergence."""
    local_state = rofw.local(state)
    swarm = local_state.swarm
    best_costs = local_state.best_costs
    noise = local_state.noise
    rng = local_state.rng
    low, high = local_state.low, local_state.high
    inertia = local_state.inertia
    cognitive = local_state.cognitive
    social = local_state.social
    is_ring = local_state.is_ring
    x, v, best, n = swarm[POSITION], swarm[VELOCITY], swarm[BEST], low.size
    for i in range(costs.size):
        if costs[i] <= best_costs[i]:
            best_costs[i] = costs[i]
            rofw.copy(best[i], x[i])
    global_best, has_converged = find_best_individual(best_costs)
    fill_noise(noise, rng)
    cognitive, social = cognitive / NOISE_RANGE, social / NOISE_RANGE
    for i in range(costs.size):
        neighbourhood_best = best[find_ring_best(best_costs, i) if is_ring else global_best]
        position = x[i]
        velocity = v[i]
        personal_best = best[i]
        cognitive_noise = noise[i]
        social_noise = noise[i, n:]
        for j in range(n):
            step = inertia * velocity[j] + cognitive * float(cognitive_noise[j]) * (
                personal_best[j] - position[j]
            )
            step += social * float(social_noise[j]) * (neighbourhood_best[j] - position[j])
            unclipped = position[j] + step
            clipped = unclipped if unclipped > low[j] else low[j]
            clipped = clipped if clipped < high[j] else high[j]
            # Reverse the velocity at a bound, or the swarm would stay there.
            velocity[j] = step if clipped == unclipped else 0.5 * (position[j] - clipped)
            position[j] = clipped
    rofw.write_back(state, local_state)
    return not has_converged


class ParticleSwarm(rofw.Algorithm, name="pso", reproducible=True):
    """Particle swarm: each particle is attracted to its personal best and its neighbourhood best.

    See Kennedy and Eberhart (1995), and for the default coefficients Clerc and Kennedy (2002).
    """

    colour = "#3FB8AF"
    requires = ("box",)

    population: int | None = rofw.param(
        None, low=2, tune=(10, 200), help="The swarm size. By default it grows with the budget."
    )
    inertia: float = rofw.param(
        0.7298, low=0, high=2, tune=(0.3, 0.9), help="The inertia weight of the velocity."
    )
    cognitive: float = rofw.param(
        1.49618, low=0, high=10, tune=(0.5, 2.5), help="The acceleration toward the personal best."
    )
    social: float = rofw.param(
        1.49618,
        low=0,
        high=10,
        tune=(0.5, 2.5),
        help="The acceleration toward the neighbourhood best.",
    )
    topology: Literal["global", "ring"] = rofw.param(
        "global",
        tune=["global", "ring"],
        help="The neighbourhood: the whole swarm, or two adjacent particles, which explores more.",
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        rofw.check_memory("the swarm", (self.population or 8) * (44 * problem.space.n + 32))

    def search(self, run: rofw.Run) -> rofw.Requests:
        size = run.used["population"] = self.population or common.choose_population_size(run, 0.35)
        n, restart = run.space.n, run.readings("restart")
        swarm, best_costs = np.zeros((3, size, n)), np.zeros(size)
        noise, positions = common.allocate_noise(size, 2 * n), swarm[POSITION]
        low, high = common.get_finite_bounds(common.get_real_space(run))
        state = SwarmState(
            swarm=swarm,
            best_costs=best_costs,
            low=low,
            high=high,
            noise=noise,
            rng=run.rng,
            inertia=self.inertia,
            cognitive=self.cognitive,
            social=self.social,
            is_ring=self.topology == "ring",
        )
        positions[:], restart[0] = run.first_population(size), 0
        while True:
            swarm[VELOCITY], best_costs[:] = (run.sample(size) - positions) / 2, np.inf
            yield rofw.Generations(advance_swarm, state, positions)
            positions[:] = run.sample(size)
            restart[0] += 1
