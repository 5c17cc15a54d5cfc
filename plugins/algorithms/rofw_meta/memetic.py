"""A memetic algorithm with a very small population, after HEAD (Moalic and Gondran, 2018)."""

import itertools
from collections.abc import Generator
from typing import Any

import numpy as np

import rofw
from rofw import Array
from rofw_meta.sequence import as_algorithm

_GENERATIONS_PER_CYCLE = 10
_MIN_GENERATIONS = 8
_STEPS_PER_VARIABLE = 20


class Memetic(rofw.Algorithm, name="memetic", reproducible=True):
    """Memetic algorithm: recombine a few solutions, and improve each child by a local search.

    It follows HEAD (Moalic and Gondran, 2018). Each individual is replaced by its child with a
    neighbour in the population. Every ten generations, the elite of the previous cycle is
    reintroduced, which maintains diversity.
    """

    colour = "#7CB518"

    local: Any = rofw.param(
        None,
        help="The local search: a name, or a table as in sequence. By default ils, tabu or rhc.",
    )
    population: int = rofw.param(2, low=2, high=1000, tune=[2, 4, 10], help="Population size.")
    crossover: str | None = rofw.param(
        None, help="By default the problem's own, or its space's first."
    )
    effort: int | None = rofw.param(
        None, low=1, help="Evaluations per child. By default, derived from the problem and budget."
    )

    def _select_local_search(self, problem: rofw.Problem) -> rofw.Algorithm:
        if self.local is not None:
            return as_algorithm(self.local)
        is_focused = any(moves.focused for moves in problem.all_moves.values())
        if problem.space.box or not problem.space.is_finite or problem.constrained:
            return rofw.get_algorithm("rhc")
        return rofw.get_algorithm("tabu" if is_focused else "ils")

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        self._select_local_search(problem).fit(problem, budget)
        if self.crossover and self.crossover not in problem.all_crossovers:
            raise rofw.make_unknown_name_error(
                f"crossover for {problem.name}", self.crossover, problem.all_crossovers
            )

    def _compute_child_evals(self, run: rofw.Run) -> int:
        """Return the number of evaluations for the local search on each child."""
        move_count = run.problem.find_moves()[1].count
        default_evals = (
            1000 * run.space.n
            if run.problem.chains
            else _STEPS_PER_VARIABLE * run.space.n * max(1, move_count // 16)
        )
        max_evals = run.evals and run.evals // (_MIN_GENERATIONS * self.population)
        return self.effort or max(2, min(default_evals, max_evals or default_evals))

    def search(self, run: rofw.Run) -> rofw.Requests:
        problem = run.problem
        local = self._select_local_search(run.problem)
        effort = self._compute_child_evals(run)
        name = self.crossover or next(iter({**problem.crossovers, **problem.all_crossovers}))
        run.used.update(local=local.name, crossover=name, effort=effort)
        cross = rofw.compiled(problem.all_crossovers[name].cross)
        state = problem.all_crossovers[name].state()
        individuals, costs = run.first_population(self.population), np.full(self.population, np.inf)
        elite, elite_cost, previous_elite = individuals[0].copy(), np.inf, run.sample(1)[0]

        def improve_child(index: int, start: Array) -> Generator[rofw.Stage, float, None]:
            stage = rofw.Stage(local, evals=effort, start=start, keeps_best=True, is_listed=False)
            costs[index] = yield stage
            individuals[index] = start if stage.best is None else stage.best

        children = individuals.copy()
        for generation in itertools.count(1):
            for index, child in enumerate(children):
                yield from improve_child(index, child)
            if costs.min() < elite_cost:
                elite, elite_cost = individuals[costs.argmin()].copy(), costs.min()
            if generation % _GENERATIONS_PER_CYCLE == 0:
                individuals[0], previous_elite, elite_cost = previous_elite, elite, np.inf
            for index, child in enumerate(children):
                cross(state, individuals[index - 1], individuals[index], child, run.rng)
            # If all children cost the same as their parents, the population has converged: restart
            # it.
            if ((yield rofw.Batch(children, new_iteration=False)) == costs).all():
                children[1:] = run.sample(self.population - 1)
