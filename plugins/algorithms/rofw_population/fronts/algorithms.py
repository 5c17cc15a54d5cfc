"""NSGA-II and SMS-EMOA: the genetic algorithm's variation, with multi-objective survival."""

import functools
import math
from collections.abc import Callable, Generator
from typing import Any, ClassVar

import numpy as np

import rofw
from rofw import Array
from rofw_population.fronts.repair import ConstraintRepairer, should_repair
from rofw_population.fronts.survival import CrowdingSurvival, HypervolumeSurvival
from rofw_population.genetic import breeding, selection

_TOURNAMENT_SIZE = 2
# The range of mutation steps, as logs of fractions of a variable's spread.
_MIN_LOG_STEP, _MAX_LOG_STEP = math.log(0.06), math.log(2.2)
_DEFAULT_DIFFERENTIAL_FRACTION = 0.35  # of the offspring, on reals


class MultiObjectiveEa(rofw.Algorithm):
    """A (mu + lambda) algorithm. `survival()` gives the function that selects the survivors."""

    several_objectives = True
    survival: ClassVar[Callable[[], Callable[[Array, int], Array]]]
    offspring_per_individual: ClassVar[float]

    population: int | None = rofw.param(
        None,
        low=2,
        high=10_000,
        tune=(10, 300),
        help="The population size. By default it grows with the budget.",
    )
    crossover: str | None = rofw.param(None, help="As for ga, but on reals sbx by default.")
    crossover_rate: float = rofw.param(
        0.9, low=0, high=1, tune=(0.2, 1), help="The crossover probability per offspring."
    )
    mutation: float = rofw.param(
        0.8,
        low=0,
        high=1,
        tune=(0.1, 1),
        help="The probability that an offspring gets one random move.",
    )
    differences: float | None = rofw.param(
        None,
        low=0,
        high=1,
        help="On reals, the fraction of offspring made by differential mutation. By default 0.35.",
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if self.crossover and self.crossover not in problem.all_crossovers:
            raise rofw.make_unknown_name_error(
                f"crossover for {problem.name}", self.crossover, problem.all_crossovers
            )
        if self.differences is not None and not problem.space.box:
            raise rofw.InputError(f"differences applies to reals, not to {problem.space}")
        rofw.check_memory("the population", 4 * (self.population or 10) * 8 * problem.space.n)

    def _choose_population_size(self, run: rofw.Run) -> int:
        scale = math.sqrt(run.expected_evals(each_iteration=100)) * max(
            len(run.problem.objective_senses), 2
        )
        return self.population or min(max(round(scale / 10), 8), 200, max(8, 2**24 // run.space.n))

    def _prepare_variation(
        self, run: rofw.Run, population: Array, offspring: Array
    ) -> tuple[Any, ...]:
        """Return the `VariationState`, the kernel that fills `offspring`, and the moves."""
        problem, space = run.problem, run.space
        has_sbx = space.box and "sbx" in problem.all_crossovers
        default_crossover = "sbx" if has_sbx else next(iter(problem.all_crossovers))
        crossover = problem.all_crossovers[self.crossover or default_crossover]
        run.used.update(population=len(population), crossover=self.crossover or default_crossover)
        # Prefer moves that include swaps: under a capacity constraint, single changes progress
        # slowly.
        available_moves = space.moves
        moves = (
            available_moves.get("mixed")
            or available_moves.get("reverse")
            or next(iter(available_moves.values()))
        )
        variation = breeding.VariationState(
            population,
            np.arange(len(population)),
            selection.build_wheel("tournament", np.zeros(len(population)), _TOURNAMENT_SIZE),
            offspring,
            crossover.state(),
            moves.state(None),
            rofw.new_move(),
            run.rng,
            rofw.record(
                crossover_rate=self.crossover_rate, mutation=self.mutation, mating_threshold=0.0
            ),
        )
        return (
            variation,
            breeding.make_variation_kernel(crossover.cross, moves.draw, moves.apply),
            moves,
        )

    def search(self, run: rofw.Run) -> rofw.Requests:
        space, size = run.space, self._choose_population_size(run)
        offspring_count = max(round(size * self.offspring_per_individual), 1)
        pool = np.zeros((size + offspring_count, space.n), space.dtype)
        population, offspring, evaluate = pool[:size], pool[size:], _evaluate_rows
        if box := space.box:
            differential_count = round(
                offspring_count
                * (_DEFAULT_DIFFERENTIAL_FRACTION if self.differences is None else self.differences)
            )
            base_variation, fill, moves = self._prepare_variation(
                run, population, offspring[differential_count:]
            )
            variation = (
                base_variation,
                offspring[:differential_count],
                box.shape,
                moves.steps(base_variation.moves_state) if moves.steps else np.zeros(0),
            )
            fill = _make_real_variation(fill)
            if should_repair(run):
                evaluate = ConstraintRepairer(run, box).evaluate_and_repair
        else:
            variation, fill, _ = self._prepare_variation(run, population, offspring)
        breed, select_survivors = rofw.compiled(fill), type(self).survival()
        population[:] = run.first_population(size)
        costs = (yield from evaluate(population)).reshape(size, -1)
        while True:
            survivors = select_survivors(costs, size)
            population[:] = pool.take(survivors, axis=0)
            breed(variation)
            offspring_costs = (yield from evaluate(offspring)).reshape(offspring_count, -1)
            costs = np.concatenate([costs.take(survivors, axis=0), offspring_costs])


def _evaluate_rows(rows: Array) -> Generator[Any, Any, Array]:
    costs: Array = yield rows
    return costs


@functools.lru_cache(maxsize=64)
def _make_real_variation(fill_offspring: rofw.Kernel) -> rofw.Kernel:
    """Extend `fill_offspring` with random mutation steps and differential offspring."""

    @rofw.kernel
    def fill_real_offspring(state: tuple[breeding.VariationState, Array, Any, Array]) -> None:
        """Fill the offspring. Difference vectors can follow valleys that are not axis-aligned."""
        variation, differential_offspring, box, steps = state
        population, wheel, rng = variation.population, variation.wheel, variation.rng
        for i in range(steps.size):  # no single mutation step suits the whole front
            log_step = _MIN_LOG_STEP + (_MAX_LOG_STEP - _MIN_LOG_STEP) * rofw.uniform(rng)
            steps[i] = box.spread[i] * math.exp(log_step)
        fill_offspring(variation)
        for individual in differential_offspring:
            base, first = wheel[rofw.below(rng, wheel.size)], wheel[rofw.below(rng, wheel.size)]
            second = (first + 1 + rofw.below(rng, len(population) - 1)) % len(population)
            for i in range(individual.size):
                value = population[base, i] + (population[first, i] - population[second, i]) / 2
                individual[i] = min(max(value, box.low[i]), box.high[i])

    return fill_real_offspring


class Nsga2(MultiObjectiveEa, name="nsga2", reproducible=True):
    """NSGA-II: multi-objective selection by non-dominated sorting and crowding distance.

    See Deb, Pratap, Agarwal and Meyarivan (2002).
    """

    colour = "#5577CC"
    survival, offspring_per_individual = CrowdingSurvival, 1.0


class SmsEmoa(MultiObjectiveEa, name="sms-emoa", reproducible=True):
    """SMS-EMOA: multi-objective selection that drops the least hypervolume contribution.

    A generation has one offspring per four individuals. Above three objectives, the shift-based
    distance to the nearest neighbour replaces the hypervolume contribution.
    See Beume, Naujoks and Emmerich (2007).
    """

    colour = "#F08A24"
    survival, offspring_per_individual = HypervolumeSurvival, 0.25
