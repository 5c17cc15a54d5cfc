import itertools

import numpy as np
import pytest

import rofw
from rofw.jit.random import make_rng
from rofw.testing import check_algorithm
from rofw_population.genetic import selection


def compute_selection_probabilities(kind, costs, tournament=2):
    wheel = selection.build_wheel(kind, np.array(costs, float), tournament)
    return np.bincount(wheel, minlength=len(costs)) / len(wheel)


def test_selection_probabilities_match_definitions():
    winners = [min(contestants) for contestants in itertools.product(range(4), repeat=3)]
    assert compute_selection_probabilities("tournament", [1, 2, 3, 4], 3) == pytest.approx(
        np.bincount(winners) / 64
    )
    assert compute_selection_probabilities("rank", [1, 5, 6, 99]) == pytest.approx(
        [0.4, 0.3, 0.2, 0.1], abs=0.004
    )
    for shift in (-100, 0, 100):
        costs = np.array([-4, -3, -1, 0]) + shift
        assert compute_selection_probabilities("roulette", costs) == pytest.approx(
            [0.5, 0.375, 0.125, 0], abs=0.004
        )
    assert compute_selection_probabilities("roulette", [2, 2, 2 * rofw.WORST]) == pytest.approx(
        [0.5, 0.5, 0]
    )


def sample_offspring(name, problem, first_parent, second_parent):
    cross, data = problem.all_crossovers[name].cross, problem.all_crossovers[name].state()
    parents = [problem.space.check(parent) for parent in (first_parent, second_parent)]
    rng = make_rng(0)
    rows = np.zeros((300, problem.space.n), problem.space.dtype)
    for offspring in rows:
        rofw.compiled(cross)(data, *parents, offspring, rng)
        problem.space.check(offspring)
    return rows


def test_vector_crossovers_have_expected_cuts_and_mixing():
    problem, parents = rofw.Problem(len, rofw.Bits(70), "max"), ([0] * 70, [1] * 70)
    cuts = {
        n: np.abs(np.diff(sample_offspring(n, problem, *parents))).sum(axis=1)
        for n in ("one-point", "two-point")
    }
    assert set(cuts["one-point"]) == {1} and cuts["two-point"].max() == 2
    mixed = sample_offspring("uniform", problem, *parents)
    assert np.abs(mixed.mean(axis=0) - 0.5).max() < 0.12
    assert np.abs(np.corrcoef(mixed.T) - np.eye(70)).max() < 0.3


def test_permutation_crossovers_inherit_from_parents():
    problem, first_parent = rofw.get_problem("tsp", n=12), np.arange(12)
    second_parent = np.random.default_rng(0).permutation(12)
    cycled = sample_offspring("cycle", problem, first_parent, second_parent)
    assert ((cycled == first_parent) | (cycled == second_parent)).all() and len(
        np.unique(cycled, axis=0)
    ) > 2
    assert (
        len(np.unique(sample_offspring("order", problem, first_parent, second_parent), axis=0)) > 20
    )
    lengths = [
        problem.evaluate(offspring)
        for offspring in sample_offspring("greedy", problem, first_parent, second_parent)
    ]
    assert np.mean(lengths) < min(problem.evaluate(first_parent), problem.evaluate(second_parent))
    clones = sample_offspring("greedy", problem, second_parent, second_parent)
    assert [problem.evaluate(x) for x in clones[:9]] == pytest.approx(
        [problem.evaluate(second_parent)] * 9
    )


def record_generations(count=3, **params):
    rows = []
    ga = rofw.get_algorithm("ga", **params)
    evaluate_batch = lambda batch: rows.append(batch) or batch.sum(axis=1)  # noqa: E731
    result = rofw.maximize(evaluate_batch, rofw.Bits(40), ga, batch=True, iterations=count, seed=0)
    return rows, result


def test_offspring_and_elite_set_generation_size():
    assert [len(r) for r in record_generations(population=20, elite=3)[0]] == [20, 17, 17, 17]
    assert [len(r) for r in record_generations(population=20, offspring=50)[0]] == [20, 50, 50, 50]


def test_mutation_is_probability_of_one_move():
    (parents, offspring), _ = record_generations(1, population=1000, crossover_rate=0, mutation=0.3)
    distances = (offspring[:, np.newaxis] != parents).sum(axis=2).min(axis=1)
    assert distances.max() == 1 and distances.mean() == pytest.approx(0.3, abs=0.05)


def test_cataclysm_restores_diversity():
    params = {"population": 20, "mutation": 0}
    without_cataclysm, with_cataclysm = (
        record_generations(300, cataclysm=c, **params)[1] for c in (0, 0.02)
    )
    assert (
        without_cataclysm.trace["diversity"][-1] == 0
        and with_cataclysm.trace["diversity"][-30:].max() > 0.05
    )
    assert with_cataclysm.best > without_cataclysm.best


def test_mating_threshold_preserves_diversity():
    def measure_diversity(threshold):
        ga = rofw.get_algorithm("ga", population=30, mating_threshold=threshold)
        runs = (
            rofw.optimize(rofw.get_problem("flipflop"), ga, iterations=15, seed=s)
            for s in range(20)
        )
        return np.mean([result.trace["diversity"][-1] for result in runs])

    assert measure_diversity(0.6) > 1.2 * measure_diversity(0)


def test_non_default_options_pass_algorithm_checks():
    options = {"selection": "roulette", "offspring": 7, "cataclysm": 0.2, "mating_threshold": 0.3}
    check_algorithm(rofw.get_algorithm("ga", **options))
