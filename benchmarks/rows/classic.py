"""SA, GA and MIMIC compared with mlrose-ky, on generated instances."""

from collections.abc import Iterator
from functools import partial

import mlrose_ky as mlrose
import numpy as np

import rofw
from measure import (
    BenchmarkRow,
    format_duration,
    make_speedup_row,
    measure_rofw_time_per_unit,
    measure_time_per_unit,
)

GENERATOR = np.random.default_rng(7)
WEIGHTS, VALUES = GENERATOR.integers(1, 50, (2, 40)).tolist()
POINTS = GENERATOR.random((50, 2))


def make_problem_pairs() -> dict[str, tuple[rofw.Problem, object]]:
    knapsack = mlrose.Knapsack(WEIGHTS, VALUES, max_weight_pct=0.75)
    capacity = np.ceil(0.75 * sum(WEIGHTS))
    return {
        "FlipFlop 1000": (
            rofw.get_problem("flipflop", n=1000),
            mlrose.DiscreteOpt(1000, mlrose.FlipFlop()),
        ),
        "Four Peaks 100": (
            rofw.get_problem("four-peaks", n=100),
            mlrose.DiscreteOpt(100, mlrose.FourPeaks(0.1)),
        ),
        "Continuous Peaks 60": (
            rofw.get_problem("continuous-peaks", n=60),
            mlrose.DiscreteOpt(60, mlrose.ContinuousPeaks(0.1)),
        ),
        "knapsack 40, 3 copies": (
            rofw.get_problem(
                "knapsack", weights=WEIGHTS, values=VALUES, capacity=capacity, copies=3
            ),
            mlrose.DiscreteOpt(40, knapsack, max_val=4),
        ),
        "TSP 50": (
            rofw.get_problem("tsp", coordinates=POINTS),
            mlrose.TSPOpt(50, coords=[tuple(point) for point in POINTS]),
        ),
        "queens 20": (
            rofw.get_problem("queens", n=20),
            mlrose.DiscreteOpt(20, mlrose.Queens(), maximize=False, max_val=20),
        ),
    }


def run_mlrose_annealing(problem: object, moves: int = 5000) -> int:
    mlrose.simulated_annealing(problem, max_attempts=moves, max_iters=moves, random_state=1)
    return moves


def run_mlrose_genetic(problem: object, generations: int = 10) -> int:
    mlrose.genetic_alg(
        problem, 200, max_attempts=generations, max_iters=generations, random_state=1
    )
    return 200 * (generations + 1)


def run_mlrose_mimic(
    problem: object, population: int, selected_count: int, generations: int
) -> int:
    problem.set_mimic_fast_mode(True)
    limits = {"max_attempts": generations, "max_iters": generations}
    mlrose.mimic(problem, population, selected_count / population, random_state=1, **limits)
    return generations


def run_pymoo_flipflop(generations: int = 10) -> int:
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.pntx import SinglePointCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling
    from pymoo.optimize import minimize

    class FlipFlop(Problem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = -(x[:, 1:] != x[:, :-1]).sum(axis=1)

    operators = {"crossover": SinglePointCrossover(), "mutation": BitflipMutation()}
    ga = GA(200, BinaryRandomSampling(), eliminate_duplicates=False, **operators)
    problem = FlipFlop(n_var=1000, xl=0, xu=1, vtype=bool)
    return minimize(problem, ga, ("n_gen", generations), seed=1).algorithm.evaluator.n_eval


def measure_rows() -> Iterator[BenchmarkRow]:
    problems = make_problem_pairs()
    for name, target in zip(problems, (600, 750, 500, 400, 500, 2000), strict=True):
        ours, theirs = problems[name]
        moves = measure_rofw_time_per_unit(ours, "sa", "evaluations", evals=5e6)
        peer = measure_time_per_unit(partial(run_mlrose_annealing, theirs))
        yield make_speedup_row(f"SA move, {name}", moves, "mlrose-ky", peer, target)

    for name, crossover, target in (
        ("FlipFlop 1000", "one-point", 250),
        ("knapsack 40, 3 copies", "uniform", 120),
    ):
        ours, theirs = problems[name]
        if crossover == "one-point":
            theirs._crossover = mlrose.OnePointCrossOver(theirs)
        ga = rofw.get_algorithm("ga", population=200, crossover=crossover)
        workload = f"GA evaluation, {name}, population 200, {crossover}"
        evaluation_seconds = measure_rofw_time_per_unit(ours, ga, "evaluations", evals=5e5)
        yield make_speedup_row(
            workload,
            evaluation_seconds,
            "mlrose-ky",
            measure_time_per_unit(partial(run_mlrose_genetic, theirs)),
            target,
        )
        if crossover == "one-point":
            yield make_speedup_row(
                workload, evaluation_seconds, "pymoo", measure_time_per_unit(run_pymoo_flipflop), 2
            )

    for name, population, selected_count, generations, target in (
        ("FlipFlop 1000", 200, 60, 1, 300),
        ("Continuous Peaks 60", 300, 20, 10, 200),
    ):
        ours, theirs = problems[name]
        mimic = rofw.get_algorithm("mimic", population=population, keep=selected_count / population)
        generation = measure_rofw_time_per_unit(
            ours, mimic, "iterations", iterations=100 * generations
        )
        peer = measure_time_per_unit(
            partial(run_mlrose_mimic, theirs, population, selected_count, generations), repeats=3
        )
        workload = f"MIMIC generation, {name}, {population} keep {selected_count}"
        yield make_speedup_row(workload, generation, "mlrose-ky", peer, target)

    # `len` costs next to nothing, so all of this time is overhead.
    overhead = measure_rofw_time_per_unit(
        rofw.Problem(len, rofw.Bits(100), "max"), "sa", "evaluations", evals=5e5
    )
    peer = measure_time_per_unit(
        partial(run_mlrose_annealing, mlrose.DiscreteOpt(100, mlrose.CustomFitness(len)))
    )
    workload = "SA overhead on a plain Python objective, 100 bits"
    yield BenchmarkRow(
        workload,
        format_duration(overhead),
        f"mlrose-ky {format_duration(peer)}",
        "600 ns",
        overhead <= 6e-7,
    )
