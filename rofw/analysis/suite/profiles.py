"""Anytime performance on a suite: run time distributions, performance profiles and convergence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rofw.analysis.plotting.bands import interpolate_previous
from rofw.analysis.suite.problems import SuiteInstance, SuiteProblem
from rofw.analysis.summary import get_cost
from rofw.engine.results.result import Result
from rofw.model.objective import get_sign
from rofw.model.problems.optimum import find_known_optimum, get_rounding_tolerance
from rofw.utils.containers import Array

TARGET_COUNT = 20
_ECDF_POINT_COUNT, _CURVE_POINT_COUNT = 120, 40


class Curves(NamedTuple):
    """One array of values at the positions `x` for each algorithm."""

    x: Array
    values: dict[str, Array]


class _Progress(NamedTuple):
    """The lowest cost of a run after each of its trace's `evaluations`."""

    evaluations: Array
    costs: Array

    @classmethod
    def from_result(cls, result: Result) -> "_Progress":
        if not len(result.trace):
            return cls(np.array([max(result.evaluations, 1)]), np.array([get_cost(result)]))
        costs = get_sign(result.sense) * result.trace["best"]
        costs = np.minimum.accumulate(np.where(np.isnan(costs), np.inf, costs))
        return cls(result.trace["evaluations"], costs)

    def find_hitting_times(self, targets: Array) -> Array:
        """Return the evaluations to reach each of `targets`: infinite for one not reached."""
        times: Array = np.append(self.evaluations, np.inf)[np.searchsorted(-self.costs, -targets)]
        return times


class InstanceProgress(NamedTuple):
    """The progress of all runs on an instance. A failed run never reaches a finite cost.

    `lowest_cost` is that of the optimum if it is known, and otherwise that of the best run.
    `target_cost` is the cost at which runs stop, or minus infinity.
    """

    runs: dict[str, list[_Progress]]
    lowest_cost: float
    target_cost: float

    @classmethod
    def from_instance(cls, instance: SuiteInstance) -> "InstanceProgress":
        results = [result for runs in instance.runs.values() for result in runs]
        failed = _Progress(
            np.array([max(1, *(r.evaluations for r in results))]), np.array([np.inf])
        )
        runs = {
            label: [*map(_Progress.from_result, finished)]
            + [failed] * (len(instance.keys[label]) - len(finished))
            for label, finished in instance.runs.items()
        }
        sign, optimum = get_sign(results[0].sense), find_known_optimum(results)
        targets = {optimum, *(result.budget.get("target") for result in results)}
        lowest_cost = min(run.costs[-1] for sample in runs.values() for run in sample)
        return cls(
            runs,
            lowest_cost if optimum is None else sign * optimum,
            max((sign * target for target in targets if target is not None), default=-math.inf),
        )

    @property
    def max_evaluations(self) -> float:
        return float(max(run.evaluations[-1] for runs in self.runs.values() for run in runs))

    def _add_tolerance(self, costs: Array) -> Array:
        targets = np.maximum(costs, self.target_cost)
        return np.array([target + get_rounding_tolerance(target) for target in targets])

    def choose_ecdf_targets(self) -> Array:
        """Return evenly spaced quantiles of the traces' distinct costs, which suit any scale."""
        costs = np.concatenate([run.costs for runs in self.runs.values() for run in runs])
        levels = np.unique(np.maximum(costs[np.isfinite(costs)], self.target_cost))
        if not len(levels):
            return np.full(TARGET_COUNT, np.finfo(float).max)
        return self._add_tolerance(levels[np.arange(TARGET_COUNT) * len(levels) // TARGET_COUNT])

    def choose_profile_target(self) -> Array:
        """Return the best median final cost, as an array of one target that is always finite."""
        cost = min(np.median([run.costs[-1] for run in runs]) for runs in self.runs.values())
        return self._add_tolerance(np.nan_to_num([cost]))


ProblemProgress = Sequence[InstanceProgress]


def extract_progress(problem: SuiteProblem) -> ProblemProgress:
    return [InstanceProgress.from_instance(instance) for instance in problem.instances]


def _make_evaluation_grid(instances: ProblemProgress, point_count: int) -> Array:
    last = max(2.0, *(instance.max_evaluations for instance in instances))
    return np.unique(np.rint(np.geomspace(1, last, point_count)))


def compute_ecdf(problems: Sequence[ProblemProgress], algorithms: Sequence[str]) -> Curves:
    """Return the fraction of (run, target) pairs reached, with equal weight for each problem."""
    grid = _make_evaluation_grid([i for problem in problems for i in problem], _ECDF_POINT_COUNT)
    fractions = {label: np.zeros(len(grid)) for label in algorithms}
    for problem in problems:
        for instance in problem:
            targets = instance.choose_ecdf_targets()
            for label in algorithms:
                times = np.concatenate(
                    [r.find_hitting_times(targets) for r in instance.runs[label]]
                )
                counts = np.searchsorted(np.sort(times), grid, side="right")
                fractions[label] += counts / (len(times) * len(problem) * len(problems))
    return Curves(grid, fractions)


def _compute_pooled_ert(problem: ProblemProgress, targets: Sequence[Array], label: str) -> float:
    """Return the evaluations on all instances per run that reached its instance's target."""
    runs = [(r, t) for i, t in zip(problem, targets, strict=True) for r in i.runs[label]]
    times = np.concatenate([run.find_hitting_times(target) for run, target in runs])
    spent = np.minimum(times, [run.evaluations[-1] for run, _ in runs]).sum()
    success_count = np.isfinite(times).sum()
    return float(max(spent / success_count, 1)) if success_count else math.inf


def compute_performance_profiles(
    problems: Sequence[ProblemProgress], algorithms: Sequence[str]
) -> Curves:
    """Return the fraction of problems with an ERT within a factor `x` of the lowest.

    These are the performance profiles of Dolan and Moré (2002).
    """
    rows = []
    for problem in problems:
        targets = [instance.choose_profile_target() for instance in problem]
        erts = np.array([_compute_pooled_ert(problem, targets, label) for label in algorithms])
        rows.append(erts / erts.min() if erts.min() < math.inf else erts)
    ratios = np.array(rows)
    factors = np.union1d(ratios[np.isfinite(ratios)], [1.0])
    factors = np.append(factors, 2 * factors[-1])
    fractions = (ratios[:, :, np.newaxis] <= factors).mean(axis=0)
    return Curves(factors, dict(zip(algorithms, fractions, strict=True)))


def compute_median_gaps(problem: ProblemProgress) -> Curves:
    """Return each algorithm's median gap to the lowest cost, over the runs on all instances."""
    grid = _make_evaluation_grid(problem, _CURVE_POINT_COUNT)
    gaps: dict[str, list[Array]] = {}
    for instance in (i for i in problem if math.isfinite(i.lowest_cost)):
        tolerance = get_rounding_tolerance(instance.lowest_cost)
        for label, runs in instance.runs.items():
            table = np.array([interpolate_previous(*run, grid, np.inf) for run in runs])
            table -= instance.lowest_cost
            gaps.setdefault(label, []).append(np.where(table <= tolerance, 0.0, table))
    return Curves(grid, {label: np.median(np.vstack(t), axis=0) for label, t in gaps.items()})
