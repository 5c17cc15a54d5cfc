"""The solution of a noisy run is feasible on average, and keeps what its moves preserve."""

import numpy as np
import pytest

import rofw


@pytest.mark.parametrize("seed", range(10))
def test_noisy_objective_never_gives_an_infeasible_solution(seed):
    rng = np.random.default_rng(seed)
    result = rofw.minimize(
        lambda x: x @ x + rng.normal(0, 0.3),
        rofw.Reals(8, -1, 1),
        "random",
        constraint=lambda x: 0.5 - np.linalg.norm(x),
        noisy=True,
        evals=400,
        seed=seed,
    )
    assert np.linalg.norm(result.solution) >= 0.5


@pytest.mark.parametrize("algorithm", ["auto", "random", "sa"])
def test_noisy_constraint_is_met_on_average(algorithm):
    solutions = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        result = rofw.minimize(
            lambda x: x[0],
            rofw.Reals(1, 0, 1),
            algorithm,
            constraint=lambda x, rng=rng: 0.5 - x[0] + rng.normal(0, 0.1),
            noisy=True,
            evals=400,
            seed=seed,
        )
        solutions.append(result.solution[0])
    assert min(solutions) > 0.47 and np.median(solutions) < 0.62


def test_solution_that_is_feasible_only_by_luck_is_not_reported():
    rng = np.random.default_rng(0)
    options = {"constraint": lambda x: rng.normal(1, 1), "noisy": True, "evals": 400, "seed": 0}
    result = rofw.minimize(np.sum, rofw.Reals(1, 0, 1), "random", **options)
    assert result.best is None and "feasible on average" in result.message


def test_noisy_run_without_a_feasible_solution_gives_the_true_stop_reason():
    options = {"constraint": lambda x: 1, "noisy": True, "evals": 1000}
    result = rofw.minimize(np.sum, rofw.Reals(1, 0, 1), "random", **options)
    assert (result.stop, result.evaluations) == ("infeasible", 750)


@pytest.mark.parametrize("noisy", [True, False])
@pytest.mark.parametrize("space", [rofw.Bits(12), rofw.Reals(12, 0, 1)], ids=str)
def test_auto_preserves_invariant_of_problem_moves(space, noisy):
    rng, sums = np.random.default_rng(0), set()

    def objective(x):
        sums.add(x.sum())
        return x @ np.arange(12) + noisy * rng.normal()

    def draw_swap(state, x, rng, move):
        move.i, move.j = rofw.below(rng, 12), rofw.below(rng, 12)

    def apply_swap(x, move):
        x[move.i], x[move.j] = x[move.j], x[move.i]

    swaps = rofw.Moves(draw=draw_swap, nth=draw_swap, count=66, apply=apply_swap, state=lambda _: 0)
    options = {"moves": {"swap": swaps}, "start": [0] * 8 + [1] * 4, "noisy": noisy}
    result = rofw.minimize(objective, space, evals=300, seed=0, **options)
    assert sums == {4} == {result.solution.sum()}
