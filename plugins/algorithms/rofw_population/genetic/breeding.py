"""The kernels of one generation."""

import functools
from typing import Any, NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_population.ranking import sort_by_cost

# Phases: the population is new, or is ranked, or its offspring have been evaluated.
NEW, RANKED, EVALUATED = range(3)
_MAX_MATING_ATTEMPTS = 4
_DIVERSITY_SAMPLE = 12


class VariationState(NamedTuple):
    """The inputs and the output buffer of selection, crossover and mutation.

    `wheel` holds indices into `ranking`, which lists the individuals by ascending cost. `status`
    has `crossover_rate`, the `mutation` probability and `mating_threshold`.
    """

    population: Array
    ranking: Array
    wheel: Array
    offspring: Array
    crossover_data: Any
    moves_state: Any
    move: rofw.Move
    rng: rofw.Rng
    status: rofw.Record


class GenerationState(NamedTuple):
    """The state between generations. `steps` is empty unless the mutation steps adapt."""

    variation: VariationState
    costs: Array
    offspring_order: Array  # the offspring that enter the population come first
    steps: Array
    scales: Array
    diversity: Array


@rofw.kernel
def compute_hamming_fraction(first: Array, second: Array) -> float:
    """Return the fraction of variables in which `first` and `second` differ."""
    count = np.int32(0)
    for i in range(first.size):
        count = np.int32(count + (first[i] != second[i]))  # narrow sums vectorize more widely
    return float(count / first.size)


@rofw.kernel
def _replace_worst(generation: GenerationState, offspring_costs: Array) -> None:
    """Overwrite the `replacement_count` worst individuals with the best offspring."""
    variation = generation.variation
    replacement_count, ranking = variation.status.replacement_count, variation.ranking
    if replacement_count < offspring_costs.size:
        sort_by_cost(generation.offspring_order, offspring_costs)
    for i in range(replacement_count):
        index = ranking[ranking.size - replacement_count + i]
        offspring_index = generation.offspring_order[i]
        rofw.copy(variation.population[index], variation.offspring[offspring_index])
        generation.costs[index] = offspring_costs[offspring_index]


@rofw.kernel
def _update_population_statistics(generation: GenerationState) -> None:
    """Rank the population, adapt the mutation steps, and estimate the diversity.

    Steps follow the distance from the best individual to the median one. Diversity is the mean
    Hamming fraction between the best and a sample of the others.
    """
    population, ranking = generation.variation.population, generation.variation.ranking
    steps, scales = generation.steps, generation.scales
    sort_by_cost(ranking, generation.costs)
    best = population[ranking[0]]
    median = population[ranking[ranking.size // 2]]
    mean_distance = 0.0
    for i in range(steps.size):
        mean_distance += abs(median[i] - best[i]) / scales[i] / steps.size
    for i in range(steps.size):
        steps[i] = max(0.9 * steps[i], scales[i] * mean_distance)
    sample_count, total = min(_DIVERSITY_SAMPLE, ranking.size - 1), 0.0
    for i in range(sample_count):
        total += compute_hamming_fraction(
            best, population[ranking[1 + i * (ranking.size - 1) // sample_count]]
        )
    generation.diversity[0] = total / sample_count


@functools.lru_cache(maxsize=64)
def make_variation_kernel(cross: rofw.Kernel, draw: rofw.Kernel, apply: rofw.Kernel) -> rofw.Kernel:
    """Return a kernel that fills the offspring by selection, crossover and mutation.

    `cross` is the crossover. `draw` and `apply` sample and apply a mutation move.
    """

    @rofw.kernel
    def fill_offspring(variation: VariationState) -> None:
        population, ranking, wheel = variation.population, variation.ranking, variation.wheel
        rng, status = variation.rng, variation.status
        for offspring in variation.offspring:
            first_parent = population[ranking[wheel[rofw.below(rng, wheel.size)]]]
            if rofw.uniform(rng) < status.crossover_rate:
                second_parent = first_parent
                for _ in range(_MAX_MATING_ATTEMPTS):
                    second_parent = population[ranking[wheel[rofw.below(rng, wheel.size)]]]
                    if (
                        status.mating_threshold <= 0
                        or compute_hamming_fraction(first_parent, second_parent)
                        >= status.mating_threshold
                    ):
                        break
                cross(variation.crossover_data, first_parent, second_parent, offspring, rng)
            else:
                rofw.copy(offspring, first_parent)
            if rofw.uniform(rng) < status.mutation:
                draw(variation.moves_state, offspring, rng, variation.move)
                apply(offspring, variation.move)

    return fill_offspring


@functools.lru_cache(maxsize=64)
def make_generation_kernel(fill_offspring: rofw.Kernel) -> rofw.Kernel:
    @rofw.kernel
    def advance_generation(shared: GenerationState, offspring_costs: Array) -> bool:
        """Insert the evaluated offspring, and create the next ones.

        Return False before creating them if Python must first update the roulette wheel or the
        mating threshold, or apply a cataclysm.
        """
        generation = rofw.local(shared)
        status, should_continue = generation.variation.status, True
        if status.phase == EVALUATED:
            _replace_worst(generation, offspring_costs)
        if status.phase != RANKED:
            _update_population_statistics(generation)
            should_continue = not (
                status.returns_to_python or generation.diversity[0] < status.cataclysm
            )
        if should_continue:
            fill_offspring(generation.variation)
        status.phase = EVALUATED if should_continue else RANKED
        rofw.write_back(shared, generation)
        return should_continue

    return advance_generation
