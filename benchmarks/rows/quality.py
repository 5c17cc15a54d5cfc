"""Solution quality of `sa` with default parameters: medians over seeds."""

import csv
import statistics
from collections.abc import Iterator

import rofw
from measure import DATA, BenchmarkRow


def measure_median_best(
    problem: rofw.Problem, algorithm: str, evals: float, seeds: int = 5
) -> float:
    runs = (rofw.optimize(problem, algorithm, evals=evals, seed=seed) for seed in range(seeds))
    return statistics.median(result.best for result in runs)


def load_published_instances(
    name: str, *kinds: str, max_variables: int = 10**9
) -> Iterator[rofw.Problem]:
    """The instance files of these kinds, up to a size, with their published optima."""
    with (DATA / "optima.csv").open() as file:
        for row in csv.DictReader(file):
            if row["kind"] in kinds and "#" not in row["file"]:
                problem = rofw.get_problem(
                    name, file=DATA / row["file"], optimum=float(row["value"])
                )
                if problem.space.n <= max_variables:
                    yield problem


def measure_percent_gaps(
    problems: Iterator[rofw.Problem], algorithm: str, evals: float
) -> list[float]:
    return [100 * abs(measure_median_best(p, algorithm, evals) / p.optimum - 1) for p in problems]


def measure_rows() -> Iterator[BenchmarkRow]:
    for name, n, evals, target in (
        ("flipflop", 1000, 2e4, 930),
        ("flipflop", 1000, 1e7, 990),
        ("continuous-peaks", 60, 1e5, 113),
    ):
        best = measure_median_best(rofw.get_problem(name, n=n), "sa", evals, seeds=11)
        yield BenchmarkRow(
            f"`sa`, {name} {n}, {evals:,.0f}", f"{best:g}", "", str(target), best >= target
        )
    if not DATA.exists():
        return
    tsp_gaps = measure_percent_gaps(
        load_published_instances("tsp", "tsp", "atsp", max_variables=1100), "sa", 1e7
    )
    worst, mean = max(tsp_gaps), statistics.mean(tsp_gaps)
    workload = f"`sa`, {len(tsp_gaps)} TSPLIB instances, 10⁷"
    measured = f"{worst:.2f}%, mean {mean:.2f}%"
    yield BenchmarkRow(workload, measured, "", "3%, mean 1.5%", worst <= 3 and mean <= 1.5)
    knapsack_gaps = measure_percent_gaps(
        load_published_instances("knapsack", "knapsack"), "sa", 1e7
    )
    workload = f"`sa`, {len(knapsack_gaps)} Pisinger knapsacks, 10⁷"
    yield BenchmarkRow(
        workload, f"{max(knapsack_gaps):.2f}%", "", "0.5%", max(knapsack_gaps) <= 0.5
    )
    for name, colors in (("queen8_8", 9), ("school1", 14), ("le450_15a", 16), ("DSJC125.5", 18)):
        problem = rofw.get_problem("coloring", file=DATA / f"coloring/{name}.col", colors=colors)
        best = measure_median_best(problem, "sa", 2e7)
        yield BenchmarkRow(
            f"`sa`, {name} in {colors} colours, 2·10⁷", f"{best:g}", "", "0", best == 0
        )
