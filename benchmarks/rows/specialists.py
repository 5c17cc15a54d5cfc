"""`auto` compared with specialized solvers, by the wall time of the whole call on one core.

HEAD and probSAT are not packaged. Their times were taken on a machine where
dwave-samplers needed 0.62 s for ten reads of G22, and are scaled by that work here.
"""

import time
from collections.abc import Iterator

import dimod
import fast_tsp
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from modcma import c_maes

import rofw
from measure import (
    DATA,
    BenchmarkRow,
    format_duration,
    make_speedup_row,
    measure_rofw_time_per_unit,
    measure_time_per_unit,
)

TUNED_ON = {"pcb442": 50778, "pa561": 2763, "dsj1000": 18660188, "pr1002": 259045, "pr2392": 378032}
HEAD = {"DSJC125.5": (17, 0.15), "DSJC250.5": (28, 1.5), "DSJC500.5": (49, 8.75)}
HEAD |= {"le450_15a": (15, 0.15), "le450_25c": (26, 0.35)}
PROBSAT = {5000: 0.9, 20_000: 3.2}


def measure_machine_scale() -> float:
    edges = np.loadtxt(DATA / "gset" / "G22.txt", int, skiprows=1).tolist()
    model = dimod.BQM.from_ising({}, {(u, v): weight for u, v, weight in edges})
    sample = SimulatedAnnealingSampler().sample
    return (
        measure_time_per_unit(lambda: len(sample(model, num_reads=10, num_sweeps=1000)) / 10, 3)
        / 0.62
    )


def run_timed(problem: rofw.Problem, **options) -> tuple[rofw.Result, float]:
    start_time = time.perf_counter()
    return rofw.optimize(problem, **options), time.perf_counter() - start_time


def measure_tour_lengths(params: dict) -> tuple[float, float]:
    """Return the mean tour length of rofw in 0.5 s, setup included, and of fast-tsp in 1 s."""
    problem = rofw.get_problem("tsp", **params)
    rofw.optimize(problem, evals=1000)
    result, wall_seconds = run_timed(problem, evals=1000)
    seconds = 0.5 - (wall_seconds - result.seconds)
    ours = [rofw.optimize(problem, seconds=seconds, seed=seed).best for seed in range(4)]
    matrix = problem.distances.data
    if matrix.shape[1] == 2:
        matrix = np.hypot(*(matrix[:, None] - matrix).T)
    # fast-tsp takes integer distances up to 65,535.
    factor = min(65535 / matrix.max(), 1 if "file" in params else np.inf)
    integer_matrix = np.rint(factor * matrix).astype(int)
    theirs = [
        problem.evaluate(fast_tsp.find_tour(integer_matrix, 1.0, max_threads=1)) for _ in range(2)
    ]
    return float(np.mean(ours)), float(np.mean(theirs))


def measure_tsp_rows() -> Iterator[BenchmarkRow]:
    lengths = np.array(
        [measure_tour_lengths({"file": DATA / f"tsplib/{name}.tsp"}) for name in TUNED_ON]
    )
    ours, theirs = (lengths / np.c_[list(TUNED_ON.values())] - 1).mean(axis=0)
    workload = "5 TSPLIB instances, tuned on: the gap in 0.5 s"
    peer = f"fast-tsp {theirs:.3%} in 1 s"
    yield BenchmarkRow(workload, f"{ours:.3%}", peer, "no worse", ours <= theirs)
    random = np.random.default_rng(7)
    for n in (700, 2000, 5000):
        clusters = random.random((n // 100, 2))[random.integers(n // 100, size=n)]
        clustered = {"coordinates": clusters + random.normal(size=(n, 2)) / np.sqrt(n)}
        for kind, params in (("uniform", {"n": n, "instance": 7}), ("clustered", clustered)):
            ours, theirs = measure_tour_lengths(params)
            workload = f"{n:,} {kind} cities, held out: the length in 0.5 s"
            yield BenchmarkRow(
                workload, f"{ours / theirs - 1:+.3%}", "fast-tsp in 1 s", "0", ours <= theirs + 1e-9
            )
    start_time, problem = time.perf_counter(), rofw.get_problem("tsp", n=100_000)
    best = rofw.optimize(problem, seconds=9.8 - (time.perf_counter() - start_time), seed=0).best
    gap, seconds = best / (0.7124 * 100_000**0.5) - 1, time.perf_counter() - start_time
    yield BenchmarkRow(
        f"100,000 uniform cities, {seconds:.1f} s in all",
        f"{gap:.2%} over 0.7124 √n",
        "",
        "5%",
        gap <= 0.05,
    )


def measure_time_to_optimum(problems: list[rofw.Problem], max_seconds: float) -> float:
    """Return the median wall time to the optimum. An unsolved run counts as infinite."""
    rofw.optimize(problems[0], seconds=0.3)
    runs = [
        run_timed(problem, seconds=max_seconds, seed=seed) for seed, problem in enumerate(problems)
    ]
    return float(np.median([seconds if run.stop == "optimum" else np.inf for run, seconds in runs]))


def measure_coloring_and_sat_rows() -> Iterator[BenchmarkRow]:
    scale = measure_machine_scale()
    for name, (colors, theirs) in HEAD.items():
        problem = rofw.get_problem("coloring", file=DATA / f"coloring/{name}.col", colors=colors)
        ours = measure_time_to_optimum([problem] * 31, 2 * theirs)
        yield make_speedup_row(f"{name} in {colors} colours", ours, "HEAD", scale * theirs, 2)
    for n, theirs in PROBSAT.items():
        formulas = [rofw.get_problem("maxsat", n=n, ratio=4.15, instance=10 + i) for i in range(9)]
        ours = measure_time_to_optimum(formulas, 2 * theirs)
        yield make_speedup_row(f"Random 3-SAT, {n:,} variables", ours, "probSAT", scale * theirs, 2)


def measure_cmaes_rows() -> Iterator[BenchmarkRow]:
    def evaluate_rosenbrock(x):
        return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))

    for n in (10, 40):

        def run_modcma(function, n=n):
            strategy = c_maes.ModularCMAES(c_maes.Parameters(c_maes.Settings(n, budget=300 * n)))
            strategy.run(function)
            return strategy.p.stats.evaluations

        theirs = measure_time_per_unit(lambda: run_modcma(evaluate_rosenbrock))
        calls = np.zeros((1000, n))
        objective_seconds = measure_time_per_unit(
            lambda calls=calls: len([evaluate_rosenbrock(x) for x in calls])
        )
        problem = rofw.Problem(evaluate_rosenbrock, rofw.Reals(n, -5, 5), "min")
        ours = measure_rofw_time_per_unit(problem, "cmaes", "evaluations", evals=300 * n)
        yield make_speedup_row(f"`cmaes` evaluation, n = {n}, in Python", ours, "modcma", theirs, 1)
        ours = measure_rofw_time_per_unit(
            rofw.get_problem("rosenbrock", n=n), "cmaes", "evaluations", evals=300 * n
        )
        peer_name = f"modcma, less its function's {format_duration(objective_seconds)},"
        yield make_speedup_row(
            f"`cmaes` evaluation, n = {n}, a kernel", ours, peer_name, theirs - objective_seconds, 2
        )


def measure_rows() -> Iterator[BenchmarkRow]:
    yield from measure_cmaes_rows()
    if DATA.exists():
        yield from measure_tsp_rows()
        yield from measure_coloring_and_sat_rows()
