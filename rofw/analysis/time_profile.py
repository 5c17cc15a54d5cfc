"""The split of search time, and the fastest algorithm as a function of an evaluation's cost."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rofw.analysis.comparison import compute_ert
from rofw.analysis.entries import ComparisonEntry
from rofw.engine.results.result import Result
from rofw.utils.formatting import duration, numeral


class TimeProfile(NamedTuple):
    """The mean seconds per evaluation in the problem's functions and in the algorithm."""

    objective: float
    algorithm: float

    @property
    def objective_fraction(self) -> float:
        return self.objective / (self.objective + self.algorithm)


def compute_time_profile(runs: Sequence[Result]) -> TimeProfile | None:
    """Return the profile of those `runs` that have one, or None if none has."""
    timed = [run for run in runs if run.objective_seconds is not None and run.seconds > 0]
    if not (evaluations := sum(run.evaluations for run in timed)):
        return None
    objective = sum(run.objective_seconds or 0.0 for run in timed) / evaluations
    algorithm = sum(run.algorithm_seconds or 0.0 for run in timed) / evaluations
    return TimeProfile(objective, algorithm)


class CostModel(NamedTuple):
    """An algorithm's expected `evaluations` to reach a target, and its measured `profile`."""

    label: str
    evaluations: float
    profile: TimeProfile

    def predict_seconds(self, evaluation_seconds: float) -> float:
        """Return the expected time to the target if each evaluation took `evaluation_seconds`."""
        return self.evaluations * (self.profile.algorithm + evaluation_seconds)


def fit_cost_models(entries: Sequence[ComparisonEntry], target: float) -> list[CostModel]:
    """Return a model for each of `entries` that has a profile, and that reached `target`."""
    models = []
    for entry in entries:
        ert = compute_ert(entry.runs, target, "evaluations")
        if ert.success_rate and (profile := compute_time_profile(entry.runs)):
            models.append(CostModel(entry.label, ert.upper_bound, profile))
    return models


class CostRange(NamedTuple):
    """`model` is the fastest from an evaluation cost of `min_seconds` up to the next range."""

    model: CostModel
    min_seconds: float


def find_fastest_models(models: Sequence[CostModel]) -> list[CostRange]:
    """Return the lower envelope of the models' expected times, by increasing evaluation cost."""
    ranges = [CostRange(min(models, key=lambda m: (m.predict_seconds(0), m.evaluations)), 0.0)]
    while candidates := [m for m in models if m.evaluations < ranges[-1].model.evaluations]:
        crossings = [CostRange(m, _compute_break_even(ranges[-1].model, m)) for m in candidates]
        ranges.append(min(crossings, key=lambda c: (c.min_seconds, c.model.evaluations)))
    return ranges


def _compute_break_even(first: CostModel, second: CostModel) -> float:
    """Return the evaluation cost at which both take equally long."""
    extra_seconds = second.predict_seconds(0) - first.predict_seconds(0)
    return extra_seconds / (first.evaluations - second.evaluations)


def describe_break_even(models: Sequence[CostModel], target: float) -> str:
    """State which of `models` reaches `target` soonest at each cost of an evaluation."""
    if len(models) < 2:
        return ""

    def describe_model(model: CostModel) -> str:
        count, seconds = numeral(math.ceil(model.evaluations)), duration(model.profile.algorithm)
        return f"{model.label} (ERT {count} evaluations, each with {seconds} in the algorithm)"

    first, *later = find_fastest_models(models)
    opening = f"The fastest to reach {numeral(target)} is {describe_model(first.model)}"
    if not later:
        return f"{opening}, at any cost of an evaluation."
    changes = (
        f"If an evaluation costs over {duration(r.min_seconds)}, it is {describe_model(r.model)}."
        for r in later
    )
    return f"{opening}, on a cheap objective. {' '.join(changes)}"
