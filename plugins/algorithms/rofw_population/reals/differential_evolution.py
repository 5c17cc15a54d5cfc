"""Differential evolution (Storn and Price, 1997), adapting as JADE (Zhang and Sanderson, 2009)."""

import functools
import math
import statistics
from typing import Literal, NamedTuple, get_args

import numpy as np

import rofw
from rofw import Array
from rofw_population.reals import common
from rofw_population.reals.common import NOISE_RANGE, fill_noise, find_best_individual

Strategy = Literal["current-to-pbest", "rand", "best"]
TO_PBEST, RAND, BEST = range(3)
WEIGHT, RATE = range(2)
# The winner of this tournament is typically in the best 10%, which gives JADE's pbest without a
# sort.
_PBEST_TOURNAMENT_SIZE = 8
_ADAPTATION_RATE = 0.1
_QUANTILES = 256


class EvolutionState(NamedTuple):
    pool: Array  # the population, followed by an archive of the same size
    parent_costs: Array
    trials: Array
    trial_parameters: Array  # F and CR of each trial vector
    means: Array  # of F and CR
    noise_quantiles: Array
    low: Array
    high: Array
    noise: Array
    rng: rofw.Rng
    strategy: int
    fixed_weight: float  # negative if F adapts
    fixed_rate: float  # negative if CR adapts


@functools.cache
def _compute_noise_quantiles() -> Array:
    """Return quantiles of JADE's noise: Cauchy for the weight F, and normal for the rate CR."""
    probabilities = [(i + 0.5) / _QUANTILES for i in range(_QUANTILES)]
    cauchy = [0.1 * math.tan(math.pi * (probability - 0.5)) for probability in probabilities]
    return np.array([cauchy, list(map(statistics.NormalDist(0, 0.1).inv_cdf, probabilities))])


@rofw.kernel
def select_survivors(
    pool: Array,
    parent_costs: Array,
    trials: Array,
    costs: Array,
    trial_parameters: Array,
    means: Array,
) -> None:
    """Replace each parent whose trial vector is no worse, and adapt the `means` of F and CR.

    As in JADE, F moves toward the Lehmer mean of its successful values, and CR toward their
    arithmetic mean. Parents that were strictly worse go to the archive.
    """
    size = costs.size
    success_count = weight_sum = weight_square_sum = rate_sum = 0.0
    for i in range(size):
        if costs[i] <= parent_costs[i]:
            if costs[i] < parent_costs[i] < np.inf:
                success_count += 1
                weight_sum += trial_parameters[i, WEIGHT]
                weight_square_sum += trial_parameters[i, WEIGHT] * trial_parameters[i, WEIGHT]
                rate_sum += trial_parameters[i, RATE]
                rofw.copy(pool[size + i], pool[i])
            parent_costs[i] = costs[i]
            rofw.copy(pool[i], trials[i])
    if success_count:
        means[WEIGHT] += _ADAPTATION_RATE * (weight_square_sum / weight_sum - means[WEIGHT])
        means[RATE] += _ADAPTATION_RATE * (rate_sum / success_count - means[RATE])


@rofw.kernel
def sample_distinct_index(rng: rofw.Rng, count: int, first: int, second: int, third: int) -> int:
    """Return a random index below `count` that differs from `first`, `second` and `third`."""
    while True:
        drawn = rofw.below(rng, count)
        if drawn != first and drawn != second and drawn != third:
            return drawn


@rofw.kernel
def select_donors(
    strategy: int, parent_costs: Array, i: int, best: int, rng: rofw.Rng
) -> tuple[int, ...]:
    """Return the pool indices for the mutant: base + F × (attractor - base + plus - minus)."""
    size = parent_costs.size
    if strategy == TO_PBEST:
        base, attractor, lowest = i, i, np.inf
        for _ in range(_PBEST_TOURNAMENT_SIZE):
            contestant = rofw.below(rng, size)
            attractor = contestant if parent_costs[contestant] < lowest else attractor
            lowest = parent_costs[contestant] if parent_costs[contestant] < lowest else lowest
        size *= 2  # the second half of the pool archives replaced parents
    else:
        base = attractor = best if strategy == BEST else sample_distinct_index(rng, size, i, i, i)
    plus = sample_distinct_index(rng, parent_costs.size, i, base, base)
    return base, attractor, plus, sample_distinct_index(rng, size, i, base, plus)


@rofw.kernel
def advance_generation(state: EvolutionState, costs: Array) -> bool:
    """Select survivors, and build the next trial vectors. Return False on convergence."""
    local_state = rofw.local(state)
    pool = local_state.pool
    parent_costs = local_state.parent_costs
    trials = local_state.trials
    trial_parameters = local_state.trial_parameters
    means = local_state.means
    noise_quantiles = local_state.noise_quantiles
    noise = local_state.noise
    rng = local_state.rng
    low, high = local_state.low, local_state.high
    strategy = local_state.strategy
    fixed_weight = local_state.fixed_weight
    fixed_rate = local_state.fixed_rate
    select_survivors(pool, parent_costs, trials, costs, trial_parameters, means)
    best, has_converged = find_best_individual(parent_costs)
    fill_noise(noise, rng)
    for i in range(costs.size):
        weight, rate = fixed_weight, fixed_rate
        while weight <= 0:
            weight = min(1.0, means[WEIGHT] + noise_quantiles[WEIGHT, rofw.below(rng, _QUANTILES)])
        if rate < 0:
            rate = min(
                1.0, max(0.0, means[RATE] + noise_quantiles[RATE, rofw.below(rng, _QUANTILES)])
            )
        trial_parameters[i, WEIGHT], trial_parameters[i, RATE] = weight, rate
        a, b, c, d = select_donors(strategy, parent_costs, i, best, rng)
        base, attractor, plus, minus = pool[a], pool[b], pool[c], pool[d]
        parent, trial, draws, threshold = pool[i], trials[i], noise[i], int(rate * NOISE_RANGE)
        forced_index = rofw.below(rng, low.size)
        for j in range(low.size):
            old = parent[j]
            new = base[j] + weight * (attractor[j] - base[j] + plus[j] - minus[j])
            new = 0.5 * (old + low[j]) if new < low[j] else new
            new = 0.5 * (old + high[j]) if new > high[j] else new
            trial[j] = new if (int(draws[j]) < threshold) | (j == forced_index) else old
    rofw.write_back(state, local_state)
    return not has_converged


class DifferentialEvolution(rofw.Algorithm, name="de", reproducible=True):
    """Differential evolution: each individual competes with a trial built from difference vectors.

    See Storn and Price (1997). F and CR adapt as in JADE (Zhang and Sanderson, 2009).
    """

    colour = "#7D5BED"
    requires = ("box",)

    population: int | None = rofw.param(
        None,
        low=4,
        tune=(10, 300),
        help="The population size. By default it grows with the budget.",
    )
    strategy: Strategy = rofw.param(
        "current-to-pbest",
        tune=list(get_args(Strategy)),
        help="The mutant's base vector: between the parent and a top individual, a random "
        "individual, or the best.",
    )
    weight: float | None = rofw.param(
        None,
        above=0,
        high=2,
        tune=(0.3, 1),
        help="F, the differential weight. By default it adapts.",
    )
    crossover_rate: float | None = rofw.param(
        None,
        low=0,
        high=1,
        tune=(0.05, 1),
        help="CR, the probability that a variable comes from the mutant. By default it adapts.",
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        rofw.check_memory("the population", (self.population or 8) * (34 * problem.space.n + 48))

    def search(self, run: rofw.Run) -> rofw.Requests:
        size = run.used["population"] = self.population or common.choose_population_size(run, 0.35)
        n = run.space.n
        readings = run.readings("weight", "crossover_rate", "restart")
        trials = run.first_population(size)
        pool = np.zeros((2 * size, n))
        parent_costs = np.zeros(size)
        low, high = common.get_finite_bounds(common.get_real_space(run))
        rate = -1.0 if self.crossover_rate is None else self.crossover_rate
        state = EvolutionState(
            pool=pool,
            parent_costs=parent_costs,
            trials=trials,
            trial_parameters=np.zeros((size, 2)),
            means=readings,
            noise_quantiles=_compute_noise_quantiles(),
            low=low,
            high=high,
            noise=common.allocate_noise(size, n),
            rng=run.rng,
            strategy=get_args(Strategy).index(self.strategy),
            fixed_weight=self.weight or -1.0,
            fixed_rate=rate,
        )
        readings[-1] = 0
        while True:
            pool[size:], parent_costs[:] = trials, np.inf
            readings[WEIGHT], readings[RATE] = self.weight or 0.5, 0.5 if rate < 0 else rate
            yield rofw.Generations(advance_generation, state, trials)
            trials[:] = run.sample(size)
            readings[-1] += 1
