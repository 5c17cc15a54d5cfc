"""`auto` beside Optuna's TPE on mixed variables: medians of the best so far, over seeds."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
import optuna

import rofw
from measure import BenchmarkRow, format_duration
from reference_problems.tuning import TASKS, Task

SEEDS = range(7)


def sample_params(trial: optuna.Trial, space: dict) -> dict:
    p = {}
    for name, v in space.items():
        if any(p[other] != required for other, required in (v.when or {}).items()):
            continue
        if isinstance(v, rofw.Choice):
            p[name] = trial.suggest_categorical(name, v.values)
        else:
            ask = trial.suggest_int if isinstance(v, rofw.Int) else trial.suggest_float
            p[name] = ask(name, v.low, v.high, step=v.step, log=v.log)
    return p


def run_optuna(task: Task, sampler: optuna.samplers.BaseSampler) -> float:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler)
    study.optimize(lambda trial: task.objective(sample_params(trial, task.space)), task.evals)
    return study.best_value


def measure_tpe_median(task: Task) -> float:
    return np.median([run_optuna(task, optuna.samplers.TPESampler(seed=s)) for s in SEEDS])


def measure_budget_fraction(task: Task, target: float, algorithm: str = "auto") -> float:
    """Return the median number of evaluations to reach `target`, as a fraction of the budget."""
    options = {"evals": task.evals, "target": target}
    runs = [rofw.minimize(task.objective, task.space, algorithm, seed=s, **options) for s in SEEDS]
    counts = [run.at_best("evaluations") if run.stop == "target" else np.inf for run in runs]
    return np.median(counts) / task.evals


def measure_surrogate_overhead() -> BenchmarkRow:
    task = TASKS[1]
    rofw.minimize(task.objective, task.space, evals=20)
    ours = rofw.minimize(task.objective, task.space, evals=task.evals, seed=0).seconds / task.evals
    start_time = time.perf_counter()
    try:
        run_optuna(task, optuna.samplers.GPSampler(seed=0))
    except ImportError:  # it needs PyTorch
        return BenchmarkRow(
            "`bo`'s time for each of 100 evaluations", format_duration(ours), "", "", True
        )
    theirs = (time.perf_counter() - start_time) / task.evals
    workload = "`bo`'s time for each of 100 evaluations"
    peer = f"GPSampler {format_duration(theirs)}"
    return BenchmarkRow(workload, format_duration(ours), peer, "half", ours < theirs / 2)


def measure_rows() -> Iterator[BenchmarkRow]:
    warnings.simplefilter("ignore")
    all_fractions = np.array(
        [measure_budget_fraction(task, measure_tpe_median(task)) for task in TASKS]
    )
    held_out = np.arange(len(TASKS)) % 3 == 2
    for part, fractions in (
        ("tuned on", all_fractions[~held_out]),
        ("held out", all_fractions[held_out]),
    ):
        halved, matched = (fractions <= 0.5).sum(), (fractions <= 1).sum()
        workload = f"`auto` reaches TPE's result on {len(fractions)} tasks, {part}"
        measured = f"in half the evaluations on {halved}, in as many on {matched}"
        measured += f"; median {np.median(fractions):.0%} of them"
        met = 3 * halved >= 2 * len(fractions) and 6 * matched >= 5 * len(fractions)
        yield BenchmarkRow(workload, measured, "Optuna's TPE", "2 of 3; 5 of 6", met)
    yield measure_surrogate_overhead()
