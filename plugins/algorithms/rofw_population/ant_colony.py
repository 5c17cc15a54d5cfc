"""The MAX-MIN ant system (Stützle and Hoos, 2000), with pheromone scaled so that tau_max is 1."""

import math
from typing import Literal

import numpy as np

import rofw
from rofw import Array
from rofw_population.pheromone import Colony, get_unit_distance, make_kernels, update_pheromone

# probability that an ant of a converged colony rebuilds the best permutation
_P_BEST = 0.05
_EVAPORATION_TIMES_PER_RUN = 100  # the default rate is this / generation count
_MIN_EVAPORATION, _MAX_EVAPORATION = 0.05, 0.5
# Reinitialize the pheromone after this many decay times (from 1 to tau_min) without improvement.
_STAGNATION_FACTOR = 3
# Every this many generations, the restart-best ant deposits pheromone instead of the
# iteration-best.
_RESTART_BEST_INTERVAL = 3


class AntColony(rofw.Algorithm, name="aco", reproducible=True):
    """Ant colony optimization: construct permutations item by item, guided by pheromone trails.

    It is the MAX-MIN ant system (Stützle and Hoos, 2000), in which only the best ant deposits
    pheromone. On a subset, each item has one trail, and ants sample items in proportion to it.
    It supports no other space with domains.
    """

    colour = "#9B7EDE"
    requires = ("is_permutation", "domains")

    ants: int = rofw.param(20, low=1, tune=(5, 100), help="Solutions per generation.")
    evaporation: float | None = rofw.param(
        None,
        above=0,
        high=1,
        tune=(0.005, 0.5),
        help="The pheromone evaporation rate per generation. By default it depends on the budget.",
    )
    alpha: float = rofw.param(1.0, low=0, high=10, tune=(0.5, 2), help="The pheromone exponent.")
    beta: float | None = rofw.param(
        None,
        low=0,
        high=10,
        help="The exponent of the heuristic information, 1 / distance. By default 3.",
    )
    trails: Literal["edges", "positions"] | None = rofw.param(
        None,
        help="Put pheromone on edges (the default with distances), or on item-position pairs.",
    )

    def _get_distances(self, problem: rofw.Problem) -> rofw.Distances | None:
        return None if self.trails == "positions" else problem.distances

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        n, distances = problem.space.n, self._get_distances(problem)
        if self.beta is not None and not distances:
            raise rofw.InputError("beta needs a problem with distances, and trails on edges")
        if isinstance(problem.space, rofw.Subset):
            if self.trails:
                raise rofw.InputError("trails applies to permutations")
            rofw.check_memory("the ants", self.ants * 32 * n)
            return
        if not problem.space.is_permutation:
            raise rofw.InputError(
                f"works on permutations or a Subset, but {problem.name} is on {problem.space}"
            )
        rofw.check_memory("the trails", 40 * (distances.neighbours.size if distances else n * n))
        rofw.check_memory("the ants", self.ants * (4 * n + 16))

    def search(self, run: rofw.Run) -> rofw.Requests:
        n, distances = run.space.n, self._get_distances(run.problem)
        on_edges = bool(distances) or self.trails == "edges"
        generations = run.expected_evals(self.ants) / self.ants
        evaporation = self.evaporation or min(
            max(_EVAPORATION_TIMES_PER_RUN / generations, _MIN_EVAPORATION), _MAX_EVAPORATION
        )
        run.used["evaporation"] = evaporation
        if isinstance(run.space, rofw.Subset):
            yield from self._search_subsets(run, run.space.k, evaporation)
        run.used.update(trails="edges" if on_edges else "positions")

        measure_lengths, construct_permutations = map(
            rofw.compiled, make_kernels(distances.between if distances else get_unit_distance)
        )
        candidates = (
            distances.neighbours if distances else np.tile(np.arange(n, dtype=np.int32), (n, 1))
        )
        data, heuristic = distances.data if distances else 0, np.ones(candidates.shape)
        if distances:
            run.used["beta"] = beta = 3.0 if self.beta is None else self.beta
            measure_lengths(data, candidates, heuristic)
            heuristic = _compute_heuristic(heuristic) ** beta
        pheromone, (free, item_indices, open_positions) = (
            np.ones(candidates.shape),
            np.tile(np.arange(n), (3, 1)),
        )
        cumulative_weights = np.zeros(candidates.shape[1])
        colony = Colony(
            candidates,
            heuristic.copy(),
            on_edges,
            data,
            free,
            item_indices,
            cumulative_weights,
            run.rng,
        )
        p_decision = _P_BEST ** (1 / n)
        tau_min = min((1 - p_decision) / (max(candidates.shape[1] / 2 - 1, 1) * p_decision), 0.5)
        stagnation_limit = _STAGNATION_FACTOR * math.log(1 / tau_min) / evaporation
        is_symmetric = bool(distances and distances.symmetric)

        permutations = np.zeros((self.ants, n), run.space.dtype)
        update_trails = rofw.compiled(update_pheromone)
        restart = run.readings("restart")
        restart[0] = 0
        generation = 0
        stagnation_count = 0
        restart_best_cost = math.inf
        restart_best = permutations[0]
        construct_permutations(colony, permutations, open_positions)
        if run.start is not None:
            permutations[0] = run.start
        while True:
            costs = yield permutations
            iteration_best = costs.argmin()
            generation = generation + 1
            stagnation_count = stagnation_count + 1
            if costs[iteration_best] < restart_best_cost:
                restart_best_cost = costs[iteration_best]
                restart_best = permutations[iteration_best].copy()
                stagnation_count = 0
            if stagnation_count > stagnation_limit:
                pheromone[:], restart_best_cost, generation, stagnation_count = 1.0, math.inf, 0, 0
                restart[0] += 1
            else:
                permutation = (
                    restart_best
                    if generation % _RESTART_BEST_INTERVAL == 0
                    else permutations[iteration_best]
                )
                update_trails(
                    pheromone,
                    candidates,
                    _list_solution_components(permutation, on_edges, is_symmetric),
                    evaporation,
                    tau_min,
                )
            np.multiply(
                pheromone if self.alpha == 1 else pheromone**self.alpha, heuristic, colony.weights
            )
            construct_permutations(colony, permutations, open_positions)

    def _search_subsets(self, run: rofw.Run, k: int, evaporation: float) -> rofw.Requests:
        """Search subsets of `k` items, with one pheromone value per item."""
        n, generator = run.space.n, run.generator()
        rows, pheromone = run.first_population(self.ants), np.ones(n)
        tau_min = 1 / (max(n - k, 1) * (1 + math.log(k + 1)))  # about one new item for each ant
        while True:
            costs = yield rows
            pheromone = np.maximum(
                pheromone + evaporation * (rows[costs.argmin()] - pheromone), tau_min
            )
            # The k smallest exponential times are a weighted sample without replacement.
            times = generator.exponential(size=rows.shape) / pheromone**self.alpha
            rows[:] = 0
            np.put_along_axis(rows, times.argpartition(max(k - 1, 0))[:, :k], 1, axis=1)


def _compute_heuristic(lengths: Array) -> Array:
    """Return the heuristic information: inverse lengths, scaled so each row's maximum is 1.

    `lengths` may be 0 or negative, so they are shifted first.
    """
    lengths = lengths - min(lengths.min(), 0)
    lengths += 0.05 * np.median(lengths) or lengths.max() or 1.0
    heuristic: Array = np.maximum(lengths.min(axis=1, keepdims=True) / lengths, 1e-9)
    return heuristic


def _list_solution_components(permutation: Array, on_edges: bool, is_symmetric: bool) -> Array:
    """Return, for each row of the pheromone matrix, the items that `permutation` uses.

    On positions, that is the item there. On edges, it is the successor, and with `is_symmetric`
    also the predecessor.
    """
    if not on_edges:
        return permutation[np.newaxis]
    components = np.empty((2, len(permutation)), permutation.dtype)
    components[:, permutation] = (
        np.roll(permutation, -1),
        np.roll(permutation, 1 if is_symmetric else -1),
    )
    return components
