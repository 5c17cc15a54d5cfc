"""Ranking of runs: by cost, and among runs that reached the target, by their time to it.

A trace records only some evaluations, so between two rows a run's cost is known only within
bounds. `optimistic` selects the better bound, and the default is the worse one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rofw.analysis.plotting.bands import extract_series
from rofw.analysis.statistics import compute_midranks
from rofw.analysis.summary import get_cost, get_declared_metrics
from rofw.engine.results.result import Result
from rofw.model.objective import get_sign
from rofw.model.problems.optimum import (
    find_known_optimum,
    get_rounding_tolerance,
    is_target_reached,
)
from rofw.utils.containers import Array

# Shorter times mostly measure the operating system and the CPU caches.
MIN_MEASURABLE_SECONDS = 0.01


class RunSortKey(NamedTuple):
    """A run's sort key: lower is better. `time_to_target` breaks ties among successful runs."""

    cost: float
    time_to_target: float = 0.0


def choose_ranking_metric(
    results: Sequence[Result], for_selection: bool = False
) -> tuple[str, float]:
    """Return the column by which `results` are ranked, and the sign that makes it a cost.

    `for_selection` excludes test-set metrics, which must not be used to select a configuration.
    """
    ranked = [metric for metric in get_declared_metrics(results) if metric.sense]
    test_metrics = [
        m for m in ranked if (m.split, m.role) == ("test", "headline") and not for_selection
    ]
    validation_metrics = [metric for metric in ranked if metric.split == "validation"]
    for metric in (*(m for m in ranked if m.role == "score"), *test_metrics, *validation_metrics):
        return metric.name, get_sign(metric.sense or "min")
    return "best", get_sign(results[0].sense)


def compute_final_costs(results: Sequence[Result], column: str, sign: float) -> Array:
    """Return each run's final cost, for the `column` and `sign` from `choose_ranking_metric`."""
    return np.array(
        [_get_cost_at(r, column, sign, "evaluations", math.inf, False) for r in results]
    )


def sort_best_first(results: Sequence[Result]) -> list[Result]:
    return [
        results[i]
        for i in compute_final_costs(results, *choose_ranking_metric(results)).argsort(
            kind="stable"
        )
    ]


def compute_sort_keys(
    results: Sequence[Result],
    axis: str = "evaluations",
    budget: float = math.inf,
    optimistic: bool = False,
    for_selection: bool = False,
) -> list[RunSortKey]:
    """Return the sort keys of `results`, all of one problem, after `budget` along `axis`."""
    column, sign = choose_ranking_metric(results, for_selection)
    # Runs stop at the easiest target, so the amount by which they overshoot it is random.
    targets = (find_known_optimum(results), *(result.budget.get("target") for result in results))
    target_cost = max((sign * value for value in targets if value is not None), default=None)
    keys = []
    for result in results:
        value = _get_cost_at(result, column, sign, axis, budget, optimistic)
        if column != "best" or target_cost is None or not is_target_reached(value, target_cost):
            keys.append(RunSortKey(value))
            continue
        earliest, latest = find_time_to_target(result, sign * target_cost, axis)
        time_to_target = earliest if optimistic else latest
        keys.append(RunSortKey(target_cost, max(time_to_target, MIN_MEASURABLE_SECONDS)))
    return keys


def _get_cost_at(
    result: Result, column: str, sign: float, axis: str, budget: float, optimistic: bool
) -> float:
    """Return `sign` times `column` after `budget` along `axis`, from the adjacent trace rows."""
    if column == "best" and (not len(result.trace) or budget >= result.trace[axis][-1]):
        return get_cost(result)
    xs, values = extract_series(result, axis, column)
    if not len(xs):
        return math.inf
    before = int(np.searchsorted(xs, budget, "right")) - 1
    after = min(int(np.searchsorted(xs, budget)), len(xs) - 1)
    bounds = sign * values[before] if before >= 0 else math.inf, sign * values[after]
    if optimistic and _is_front_thinned(result, after):
        return get_cost(result)
    return float(min(bounds) if optimistic else max(bounds))


def _is_front_thinned(result: Result, row: int) -> bool:
    """Whether the hypervolume in this trace row is only a lower bound, from part of the front.

    With two objectives, evenly spaced points lose next to no volume.
    """
    if result.front is None or len(result.objectives) < 3 or row >= len(result.front.earlier):
        return False
    return bool(len(result.front.earlier[row]) < result.trace["front size"][row])


def find_time_to_target(result: Result, target: float, axis: str) -> tuple[float, float]:
    """Return the lower and upper bound on the first hitting time of `target`, in units of `axis`.

    The bounds are equal if the trace has a row for that evaluation, as it does for the run's best
    value and for the target that stopped the run. Both are infinite if `target` was not reached.
    """
    sign, trace = get_sign(result.sense), result.trace
    reached = (
        is_target_reached(sign * trace["best"], sign * target) if len(trace) else np.zeros(0, bool)
    )
    if not np.any(reached):
        return math.inf, math.inf
    row = int(np.argmax(reached))
    latest = float(trace[axis][row])
    stop_values = {"target": result.budget.get("target"), "optimum": result.optimum}
    if (
        row == 0
        or stop_values.get(result.stop) == target
        or is_target_reached(sign * target, get_cost(result))
    ):
        return latest, latest
    return float(trace[axis][row - 1]) + (axis == "evaluations"), latest


def compute_ranks(keys: Sequence[RunSortKey]) -> Array:
    """Return the midranks of `keys`, from 1 for the best. Costs within rounding error tie."""
    levels: dict[float, float] = {}
    level = -math.inf
    for value in sorted({key.cost for key in keys}):
        level = level if value - level <= get_rounding_tolerance(value) else value
        levels[value] = level
    tied = [(levels[key.cost], key.time_to_target) for key in keys]
    dense_ranks = {key: rank for rank, key in enumerate(sorted(set(tied)))}
    return compute_midranks(np.array([dense_ranks[key] for key in tied]))
