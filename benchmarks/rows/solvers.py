"""Solution quality of `gomea` and `auto` with default parameters: medians over seeds."""

import statistics
from collections.abc import Iterator

import rofw
from measure import DATA, BenchmarkRow, format_duration
from rows.quality import load_published_instances, measure_median_best


def measure_rows() -> Iterator[BenchmarkRow]:
    trap = rofw.get_problem("trap", n=200, k=5)
    runs = [rofw.optimize(trap, "gomea", evals=10**6, seed=seed) for seed in range(21)]
    evals = statistics.median(run.evaluations for run in runs)
    measured = f"{evals:,} in {format_duration(statistics.median(run.seconds for run in runs))}"
    workload = "`gomea`, trap 200, evaluations to the optimum"
    yield BenchmarkRow(workload, measured, "P3 in HNCO 46,657", "under 46,000", evals < 46_000)

    best = measure_median_best(rofw.get_problem("four-peaks", n=100), "auto", 3e5, seeds=21)
    yield BenchmarkRow(
        "`auto`, Four Peaks 100, 300,000", f"{best:g}", "HNCO's PBIL 189", "189", best == 189
    )
    if not DATA.exists():
        return
    for name, suite, max_variables, seeds, target in (
        ("maxsat", "SATLIB", 250, 5, 0),
        ("qap", "QAPLIB", 50, 11, 2),
        ("maxcut", "Gset", 10**9, 5, 1),
    ):
        gaps = [
            100 * abs(measure_median_best(problem, "auto", 1e7, seeds) / problem.optimum - 1)
            for problem in load_published_instances(name, name, max_variables=max_variables)
        ]
        workload = f"`auto`, {len(gaps)} {suite} instances, 10⁷"
        measured = f"{max(gaps):.2f}%, mean {statistics.mean(gaps):.2f}%"
        yield BenchmarkRow(workload, measured, "", f"{target}%", max(gaps) <= target)
