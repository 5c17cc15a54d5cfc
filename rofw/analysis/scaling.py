"""Scaling with the problem size: series of problems, their costs, and fitted power laws."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from rofw.analysis.entries import BUDGET_STOP_REASONS, ComparisonEntry, collect_runs
from rofw.analysis.ranking import choose_ranking_metric, find_time_to_target
from rofw.engine.results.result import Result
from rofw.host import get_host
from rofw.model.problems.optimum import find_known_optimum
from rofw.study.planning.notation import format_entry, format_value
from rofw.utils.containers import group_by

Quantity = Literal["evaluations", "ERT", "search time", "time per evaluation"]
# Problems that differ only in these parameters are instances of one problem.
_POOLED_PARAMETERS = ("instance", "fold", "optimum")


class RunCost(NamedTuple):
    """The cost of `result` up to its target. If it is censored, the cost of the whole run."""

    result: Result
    evaluations: float
    seconds: float
    is_censored: bool


class ScalingPoint(NamedTuple):
    """A quantity at one size. It is censored if at least half of the runs are."""

    size: float
    value: float
    is_censored: bool


class PowerLaw(NamedTuple):
    """The fit `value = coefficient * size**exponent` to the points at `sizes`.

    `interval` is the 95% confidence interval of `exponent`, which requires three sizes.
    """

    coefficient: float
    exponent: float
    interval: tuple[float, float] | None
    sizes: Sequence[float]


class ProblemSeries(NamedTuple):
    """Problems that differ only in the numeric `parameter` and in their instance.

    `costs` holds the runs by algorithm label and by increasing value of `parameter`. `target_name`
    describes the target, and is None unless every problem has one.
    """

    title: str
    parameter: str
    costs: Mapping[str, Mapping[float, Sequence[RunCost]]]
    target_name: str | None

    @property
    def sizes(self) -> list[float]:
        return sorted({size for by_size in self.costs.values() for size in by_size})

    @property
    def quantities(self) -> list[Quantity]:
        """The quantities to fit: none unless `parameter` is a size, a positive integer."""
        if not all(isinstance(size, int) and size > 0 for size in self.sizes):
            return []
        if self.target_name is None:
            return ["evaluations", "search time", "time per evaluation"]
        return ["evaluations", "ERT", "search time", "time per evaluation"]

    def compute_points(self, quantity: Quantity) -> dict[str, list[ScalingPoint]]:
        """Return each algorithm's points, except those that a logarithmic axis cannot show."""
        return {
            label: [
                point
                for size, costs in by_size.items()
                if (point := ScalingPoint(size, *_aggregate_costs(costs, quantity))).value > 0
            ]
            for label, by_size in self.costs.items()
        }


def _aggregate_costs(costs: Sequence[RunCost], quantity: Quantity) -> tuple[float, bool]:
    """Return the value of `quantity` over `costs`, and whether it is censored."""
    if quantity == "time per evaluation":
        times = [cost.result.seconds / max(cost.result.evaluations, 1) for cost in costs]
        return float(np.median(times)), False
    values = np.array([c.seconds if quantity == "search time" else c.evaluations for c in costs])
    is_complete = np.array([not cost.is_censored for cost in costs])
    is_censored = bool(2 * is_complete.sum() <= len(costs))
    if quantity == "ERT":
        return float(values.sum() / max(is_complete.sum(), 1)), is_censored
    # Censored runs rank last. Omitting them would bias the median downwards.
    ranked = values if is_censored else np.where(is_complete, values, math.inf)
    return float(np.median(ranked)), is_censored


def fit_power_law(points: Iterable[ScalingPoint]) -> PowerLaw | None:
    """Fit the uncensored `points` by least squares on log-log axes. Return None without two."""
    from scipy import special, stats

    uncensored = [(point.size, point.value) for point in points if not point.is_censored]
    if len(uncensored) < 2:
        return None
    log_sizes, log_values = np.log(uncensored).T
    fit = stats.linregress(log_sizes, log_values)
    slope, interval = float(fit.slope), None
    if len(uncensored) > 2:  # the standard error of a constant is NaN
        margin = float(special.stdtrit(len(uncensored) - 2, 0.975) * np.nan_to_num(fit.stderr))
        interval = slope - margin, slope + margin
    return PowerLaw(math.exp(fit.intercept), slope, interval, [size for size, _ in uncensored])


def _find_fixed_target(entries: Sequence[ComparisonEntry]) -> tuple[float, str] | None:
    """Return a problem's target and its description, unless it would depend on the budget."""
    runs = collect_runs(entries)
    if (target := runs[0].budget.get("target")) is not None:
        return target, "the study's target"
    optimum = find_known_optimum(runs) if choose_ranking_metric(runs)[0] == "best" else None
    return None if optimum is None else (optimum, "the optimum")


def _measure_run(result: Result, target: float | None) -> RunCost:
    """Return the cost of `result`. Without a `target`, it is censored if its budget stopped it."""
    if target is None:
        is_censored = result.stop in BUDGET_STOP_REASONS
        return RunCost(result, result.evaluations, result.seconds, is_censored)
    evaluations = find_time_to_target(result, target, "evaluations")[1]
    if evaluations == math.inf:
        return RunCost(result, result.evaluations, result.seconds, True)
    return RunCost(result, evaluations, find_time_to_target(result, target, "seconds")[1], False)


def _is_ordered(problem: str, key: str) -> bool:
    """Whether parameter `key` of `problem` is ordinal (a size), not nominal (a function id)."""
    family = get_host().catalog["problem"].get(problem)
    parameter = family.get_parameters().get(key) if family else None
    return parameter is None or bool(parameter.ordered)


class _SizedProblem(NamedTuple):
    size: float
    entries: Sequence[ComparisonEntry]


def _make_series(
    title: str, parameter: str, sized_problems: Sequence[_SizedProblem]
) -> ProblemSeries:
    targets = [_find_fixed_target(problem.entries) for problem in sized_problems]
    target_name = targets[0][1] if targets[0] and all(targets) else None
    costs: dict[str, dict[float, list[RunCost]]] = {}
    for problem, target in sorted(
        zip(sized_problems, targets, strict=True), key=lambda p: p[0].size
    ):
        value = target[0] if target and target_name else None
        for entry in problem.entries:
            pooled = costs.setdefault(entry.label, {}).setdefault(problem.size, [])
            pooled += (_measure_run(result, value) for result in entry.runs)
    return ProblemSeries(title, parameter, costs, target_name)


def find_problem_series(problems: Iterable[Sequence[ComparisonEntry]]) -> list[ProblemSeries]:
    """Return a series for each ordered parameter that varies while the others are fixed.

    `problems` holds the entries of each problem. They may come from a sweep or be listed singly.
    """
    groups: dict[tuple[str, str, str], list[_SizedProblem]] = {}
    for family_problems in group_by(problems, lambda entries: entries[0].runs[0].problem).values():
        runs = [entries[0].runs[0] for entries in family_problems]
        all_params = [{**run.problem_params, **run.design.problem_varied} for run in runs]
        differing_keys = {
            key
            for key in set().union(*all_params).difference(_POOLED_PARAMETERS)
            if len({format_value(params.get(key)) for params in all_params}) > 1
        }
        for entries, run, params in zip(family_problems, runs, all_params, strict=True):
            differing = {key: value for key, value in params.items() if key in differing_keys}
            for key, size in differing.items():
                if type(size) not in (int, float) or not _is_ordered(run.problem, key):
                    continue
                others = {name: value for name, value in differing.items() if name != key}
                title = format_entry(run.problem, others)
                if key in (varied := run.design.problem_varied):
                    shown = {name: value for name, value in others.items() if name in varied}
                    title = format_entry(run.design.problem_entry, shown)
                group = groups.setdefault((title, key, format_value(others)), [])
                group.append(_SizedProblem(size, entries))
    return [
        _make_series(title, key, sized_problems)
        for (title, key, _), sized_problems in groups.items()
        if len({problem.size for problem in sized_problems}) > 1
    ]
