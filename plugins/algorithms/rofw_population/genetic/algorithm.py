"""The genetic algorithm's parameters and its loop of generations."""

import math
from typing import Literal

import numpy as np

import rofw
from rofw_population.genetic import breeding, selection
from rofw_population.genetic.selection import Selection

CrossoverName = Literal[
    "one-point", "two-point", "uniform", "blend", "sbx", "order", "cycle", "greedy"
]
# The fraction of variables that a cataclysm resamples, as in Eshelman's CHC (1991).
_DIVERGENCE_RATE = 0.35


class GeneticAlgorithm(rofw.Algorithm, name="ga", reproducible=True):
    """Genetic algorithm: select parents, apply crossover and mutation, and replace the worst.

    See Holland (1975). The cataclysm and the mating threshold follow CHC (Eshelman, 1991).
    """

    colour = "#009E73"

    population: int | None = rofw.param(
        None,
        low=2,
        tune=(10, 500),
        help="The population size. By default it grows with the budget.",
    )
    mutation: float = rofw.param(
        0.5,
        low=0,
        high=1,
        tune=(0.02, 1),
        help="The probability that an offspring gets one random move.",
    )
    crossover: CrossoverName | str | None = rofw.param(
        None,
        help="By default uniform; blend on reals; on permutations order, or greedy with distances.",
    )
    crossover_rate: float = rofw.param(
        0.9, low=0, high=1, tune=(0.2, 1), help="The crossover probability per offspring."
    )
    selection: Selection = rofw.param("tournament", help="The parent selection method.")
    tournament: int = rofw.param(3, low=1, tune=[2, 3, 5, 8], help="The tournament size.")
    offspring: int | None = rofw.param(
        None, low=1, help="Offspring per generation. By default, all but the elite are replaced."
    )
    elite: int | None = rofw.param(
        None, low=0, help="The number of best individuals that always survive. By default 5%."
    )
    cataclysm: float = rofw.param(
        0.0,
        low=0,
        high=1,
        help="Below this diversity, restart from mutated copies of the best. 0 disables it.",
    )
    mating_threshold: float = rofw.param(
        0.0,
        low=0,
        high=1,
        help="Parents should differ in this fraction of variables. It falls to 0 over the budget.",
    )
    move: str | None = rofw.param(
        None, help="The mutation. By default the space's first move, or reverse on a tour."
    )
    step: float | None = rofw.param(
        None, above=0, help="The mutation step on reals. By default, the population's spread."
    )

    def validate(self) -> None:
        if self.population and self.elite is not None and self.elite >= self.population:
            raise rofw.InputError(f"elite ({self.elite}) must be less than population")

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        space, crossovers = problem.space, problem.all_crossovers
        if self.crossover and self.crossover not in crossovers:
            raise rofw.make_unknown_name_error(
                f"crossover for {problem.name}", self.crossover, crossovers
            )
        if self.move and self.move not in space.moves:
            raise rofw.make_unknown_name_error(f"mutation for {space}", self.move, space.moves)
        problem.find_moves(self.move, self.step)
        individual_count = (self.population or 10) + (self.offspring or self.population or 10)
        rofw.check_memory(
            "the population", individual_count * (space.n * space.dtype.itemsize + 300)
        )

    def _choose_population_size(self, run: rofw.Run) -> int:
        # Balance the population size against the number of generations.
        size = round(math.sqrt(run.expected_evals(each_iteration=run.iterations or 1)) / 2)
        size = min(max(size, 10), 1000 if run.evals else 200, max(10, 2**26 // run.space.n))
        return max(size, 2 * (self.elite or 0))

    def search(self, run: rofw.Run) -> rofw.Requests:
        problem, space = run.problem, run.space
        size = self.population or self._choose_population_size(run)
        elite = math.ceil(size / 20) if self.elite is None else self.elite
        offspring = self.offspring or size - elite
        crossover_name: str = self.crossover or next(iter(problem.all_crossovers.keys()))
        on_tour = problem.distances and problem.distances.symmetric and "reverse" in space.moves
        move = self.move or ("reverse" if on_tour else next(iter(space.moves)))
        run.used.update(
            population=size, elite=elite, offspring=offspring, crossover=crossover_name, move=move
        )

        moves, crossover = space.moves[move], problem.all_crossovers[crossover_name]
        population, moves_state = run.first_population(size), moves.state(self.step)
        status = rofw.record(
            phase=breeding.NEW,
            replacement_count=min(offspring, size - elite),
            crossover_rate=self.crossover_rate,
            mutation=self.mutation,
            cataclysm=self.cataclysm,
            mating_threshold=0.0,
            returns_to_python=self.selection == "roulette" or self.mating_threshold > 0,
        )
        costs, ranking = np.zeros(size), np.arange(size)
        variation = breeding.VariationState(
            population=population,
            ranking=ranking,
            wheel=selection.build_wheel(self.selection, costs, self.tournament).copy(),
            offspring=np.zeros((offspring, space.n), space.dtype),
            crossover_data=crossover.state(),
            moves_state=moves_state,
            move=rofw.new_move(),
            rng=run.rng,
            status=status,
        )
        generation = breeding.GenerationState(
            variation,
            costs,
            offspring_order=np.arange(offspring),
            steps=moves.steps(moves_state)
            if moves.steps and space.box and self.step is None
            else np.zeros(0),
            scales=np.maximum(space.box.spread, 1e-300) if space.box else np.zeros(0),
            diversity=run.readings("diversity"),
        )
        breed = breeding.make_generation_kernel(
            breeding.make_variation_kernel(crossover.cross, moves.draw, moves.apply)
        )
        generations = rofw.Generations(breed, generation, variation.offspring, costs)
        costs[:] = yield population
        while True:
            yield generations
            if generation.diversity[0] < self.cataclysm:
                others, status["phase"] = ranking[1:], breeding.NEW
                population[others] = _apply_cataclysmic_mutation(
                    run, population[ranking[0]], size - 1
                )
                costs[others] = yield population[others]
            elif self.selection == "roulette":
                variation.wheel[:] = selection.build_wheel(
                    self.selection, costs[ranking], self.tournament
                )
            status["mating_threshold"] = self.mating_threshold and self.mating_threshold * (
                1 - run.progress
            )


def _apply_cataclysmic_mutation(run: rofw.Run, best: rofw.Array, count: int) -> rofw.Array:
    """Return `count` copies of `best`, with `_DIVERGENCE_RATE` of the variables randomized.

    If the space does not allow a variable to change by itself, return random solutions.
    """
    generator = run.generator()
    is_resampled = generator.random((count, len(best))) < _DIVERGENCE_RATE
    if not run.space.is_permutation:
        has_independent_variables = run.space.domains or run.space.box or run.space.repair
        return np.where(is_resampled | (not has_independent_variables), run.sample(count), best)
    rows = np.tile(best, (count, 1))
    for row, mask in zip(rows, is_resampled, strict=True):
        row[mask] = generator.permutation(row[mask])
    return rows
