"""PSO and DE generations compared with pygmo."""

from collections.abc import Iterator
from functools import partial

import pygmo

import rofw
from measure import (
    BenchmarkRow,
    make_speedup_row,
    measure_rofw_time_per_unit,
    measure_time_per_unit,
)

GENERATIONS = 1000


def run_pygmo_generations(algorithm: object) -> int:
    pygmo.algorithm(algorithm).evolve(pygmo.population(pygmo.rosenbrock(30), 100, seed=1))
    return GENERATIONS


def measure_rows() -> Iterator[BenchmarkRow]:
    problem = rofw.get_problem("rosenbrock", n=30)
    peers = {
        "pso": pygmo.pso(GENERATIONS, seed=1),
        "de": pygmo.de(GENERATIONS, ftol=0, xtol=0, seed=1),
    }
    for name, peer in peers.items():
        algorithm = rofw.get_algorithm(name, population=100)
        ours = measure_rofw_time_per_unit(problem, algorithm, "iterations", iterations=GENERATIONS)
        workload = f"{name.upper()} generation, Rosenbrock 30, population 100"
        yield make_speedup_row(
            workload, ours, "pygmo", measure_time_per_unit(partial(run_pygmo_generations, peer)), 2
        )
