"""Multi-objective: hypervolume compared with pymoo's NSGA-II, and speed with pygmo's."""

import statistics
from collections.abc import Iterator

import moocore
import numpy as np
import pygmo
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import rofw
from measure import (
    BenchmarkRow,
    make_speedup_row,
    measure_rofw_time_per_unit,
    measure_time_per_unit,
)

EVALS, SEEDS = 20_000, 7
TUNED_ON = [
    *("zdt1", "zdt2", "zdt3", "zdt4", "dtlz1/3", "dtlz2/3", "dtlz2/5", "wfg1/2", "wfg2/2"),
    *("wfg4/3", "wfg7/2", "knapsack/2", "kursawe", "osy", "tnk", "welded_beam"),
]
HELD_OUT = [
    *("zdt6", "dtlz4/3", "dtlz7/3", "wfg5/2", "wfg6/3", "wfg8/2", "wfg9/5", "knapsack/3"),
    *("bnh", "carside", "ctp2", "mw3", "truss2d"),
]


class Knapsack(Problem):
    def __init__(self, objectives: int) -> None:
        super().__init__(n_var=200, n_obj=objectives, n_ieq_constr=1, xl=0, xu=1, vtype=bool)
        self.items = np.random.default_rng(objectives).integers(10, 101, (200, objectives + 1))

    def _evaluate(self, x: np.ndarray, out: dict, *args: object, **kwargs: object) -> None:
        totals = x @ self.items
        out["F"], out["G"] = -1.0 * totals[:, 1:], totals[:, 0] - self.items[:, 0].sum() / 2


def make_pymoo_problem(label: str) -> Problem:
    """Return the pymoo problem for `label`, which is "name" or "name/objective count"."""
    name, _, count = label.partition("/")
    if name == "knapsack":
        return Knapsack(int(count))
    if not count:
        return get_problem(name)
    usual = {"dtlz1": 4, "dtlz7": 19}.get(name, 9) + int(count)
    return get_problem(name, n_var=usual if name.startswith("dtlz") else 24, n_obj=int(count))


def solve_with_pymoo(problem: Problem, seed: int, evals: int = EVALS) -> np.ndarray:
    """Run NSGA-II, and return the non-dominated set of all its feasible evaluations."""
    feasible_values = []
    operators = {}
    if isinstance(problem, Knapsack):
        operators = {
            "sampling": BinaryRandomSampling(),
            "crossover": TwoPointCrossover(),
            "mutation": BitflipMutation(),
        }

    def record_feasible_offspring(algorithm: NSGA2) -> None:
        feasible_values.append(algorithm.off.get("F")[algorithm.off.get("CV")[:, 0] <= 0])

    minimize(
        problem,
        NSGA2(100, **operators),
        ("n_eval", evals),
        seed=seed,
        callback=record_feasible_offspring,
    )
    return moocore.filter_dominated(np.vstack(feasible_values))


def solve_with_rofw(
    problem: Problem, seed: int, algorithm: object = "auto", evals: int = EVALS // 2
) -> np.ndarray:
    is_knapsack = isinstance(problem, Knapsack)
    return rofw.minimize(
        lambda rows: problem.evaluate(rows, return_values_of=["F"]),
        rofw.Bits(problem.n_var)
        if is_knapsack
        else rofw.Reals(problem.n_var, problem.xl, problem.xu),
        algorithm,
        constraint=(lambda rows: problem.evaluate(rows, return_values_of=["G"]))
        if problem.n_ieq_constr
        else None,
        objectives=problem.n_obj,
        batch=True,
        on_error="skip" if problem.name() == "CTP2" else "raise",  # it is 0/0 in a corner
        evals=evals,
        seed=seed,
    ).front.values


def compute_median_hypervolumes(*sides: list[np.ndarray]) -> list[float]:
    """Return each side's median hypervolume, normalized to 1.1 times the joint front's range."""
    best = moocore.filter_dominated(np.vstack([front for side in sides for front in side]))
    low, size = best.min(axis=0), 1.1 * np.ptp(best, axis=0)
    measure = moocore.hypervolume if len(low) <= 4 else moocore.hv_approx
    return [
        statistics.median(measure((front - low) / size, ref=np.ones(len(low))) for front in side)
        for side in sides
    ]


def run_pygmo_nsga2() -> int:
    population = pygmo.population(pygmo.zdt(1, 30), 100, seed=1)
    return pygmo.algorithm(pygmo.nsga2(299, seed=1)).evolve(population).problem.get_fevals()


def measure_rows() -> Iterator[BenchmarkRow]:
    nsga2 = rofw.get_algorithm("nsga2", population=100)
    ours = measure_rofw_time_per_unit(rofw.get_problem("zdt"), nsga2, "evaluations", evals=30_000)
    workload = "`nsga2` evaluation, ZDT1, population 100"
    yield make_speedup_row(workload, ours, "pygmo", measure_time_per_unit(run_pygmo_nsga2), 2)
    for label in TUNED_ON + HELD_OUT:
        problem = make_pymoo_problem(label)
        rofw_volume, pymoo_volume = compute_median_hypervolumes(
            *(
                [solve(problem, s) for s in range(SEEDS)]
                for solve in (solve_with_rofw, solve_with_pymoo)
            )
        )
        suffix = ", held out" if label in HELD_OUT else ""
        workload = f"{label}{suffix}: hypervolume at {EVALS // 2:,}"
        yield BenchmarkRow(
            workload,
            f"{rofw_volume:.4f}",
            f"pymoo {pymoo_volume:.4f} at {EVALS:,}",
            "no worse",
            rofw_volume >= pymoo_volume,
        )
