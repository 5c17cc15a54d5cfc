"""Neural network training speed compared with mlrose-ky and scikit-learn, and F1 on Adult."""

import statistics
import warnings
from collections.abc import Iterator

import mlrose_ky as mlrose
import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import rofw
from measure import (
    DATA,
    BenchmarkRow,
    format_duration,
    make_speedup_row,
    measure_rofw_time_per_unit,
    measure_time_per_unit,
)

ROWS, NUMBERS, CATEGORIES = 24_420, 6, (9, 16, 7, 15, 6, 5, 2, 42)  # the shape of Adult


def generate_dataset() -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Return the feature columns, their one-hot encoded matrix, and binary labels."""
    generator = np.random.default_rng(7)
    numbers = generator.normal(size=(ROWS, NUMBERS))
    codes = [generator.integers(size, size=ROWS) for size in CATEGORIES]
    one_hot = np.hstack([numbers, *(np.eye(c.max() + 1)[c] for c in codes)])
    signal = np.tanh(one_hot @ generator.normal(size=(one_hot.shape[1], 5)) / 2).sum(axis=1)
    columns = [*numbers.T, *(np.char.add("c", c.astype(str)) for c in codes)]
    y = (signal + generator.normal(size=ROWS) > np.quantile(signal, 0.75)).astype(int)
    return {f"x{i}": column for i, column in enumerate(columns)}, one_hot, y


def fit_mlrose_network(
    x: np.ndarray, y: np.ndarray, algorithm: str, steps: int, **more: int
) -> int:
    limits = {"max_iters": steps, "max_attempts": steps, "random_state": 1}
    mlrose.NeuralNetwork([30], "relu", algorithm, **limits, **more).fit(x, y)
    return steps + 1


def fit_sklearn_network(x: np.ndarray, y: np.ndarray, steps: int = 30) -> int:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return MLPClassifier([30], solver="lbfgs", max_iter=steps, random_state=1).fit(x, y).n_iter_


def measure_rows() -> Iterator[BenchmarkRow]:
    table, x, y = generate_dataset()
    problem = rofw.get_problem("network", data=pd.DataFrame(table).assign(y=y), hidden=30, test=0)
    shape = f"network with 30 hidden units, {ROWS:,} rows"
    ours = measure_rofw_time_per_unit(problem, "sa", "evaluations", evals=20_000)
    peer = measure_time_per_unit(
        lambda: fit_mlrose_network(x, y, "simulated_annealing", 40), repeats=3
    )
    yield make_speedup_row(f"SA move, {shape}", ours, "mlrose-ky", peer, 250)

    ours = measure_rofw_time_per_unit(
        problem, rofw.get_algorithm("ga", population=20), "evaluations", evals=600
    )
    peer = measure_time_per_unit(
        lambda: 20 * fit_mlrose_network(x, y, "genetic_alg", 2, pop_size=20), repeats=3
    )
    yield make_speedup_row(f"GA evaluation, {shape}", ours, "mlrose-ky", peer, 2)

    ours = measure_rofw_time_per_unit(problem, "lbfgs", "iterations", iterations=200)
    peer = measure_time_per_unit(lambda: fit_sklearn_network(x, y), repeats=3)
    yield make_speedup_row(f"L-BFGS step, {shape}", ours, "scikit-learn", peer, 2)

    if not DATA.exists():
        return
    file = DATA / "adult/adult.csv.gz"
    adult = rofw.get_problem("network", data=file, target="income", hidden=[30])
    for algorithm in ("rhc", "sa"):
        runs = [rofw.optimize(adult, algorithm, evals=20_000, seed=seed) for seed in range(5)]
        f1 = statistics.median(run.metrics["test_f1"] for run in runs)
        measured = f"{f1:.3f} in {format_duration(statistics.median(run.seconds for run in runs))}"
        workload = f"`{algorithm}`, test F1 on Adult, 30 hidden units, 20,000"
        yield BenchmarkRow(workload, measured, "", "0.66", f1 >= 0.66)
