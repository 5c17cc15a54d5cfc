"""The textual summary of a comparison."""

import math
from collections.abc import Sequence

import numpy as np

from rofw.analysis.comparison import Comparison
from rofw.analysis.entries import ComparisonEntry, collect_runs
from rofw.analysis.ranking import choose_ranking_metric, find_time_to_target
from rofw.utils.formatting import duration, numeral

MIN_SEED_COUNT = 4  # the smallest sample size at which a Mann-Whitney U test can be significant


def join_labels(labels: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))


def describe_comparison(entries: Sequence[ComparisonEntry], comparison: Comparison) -> str:
    """Return a text that states which of `entries` ranks first, its median and the p-value."""
    column, sign = choose_ranking_metric(collect_runs(entries))
    metric_name = "value" if column == "best" else column.replace("_", " ")
    (first, second, *_), leaders = comparison.costs, comparison.leaders
    by_time = comparison.axis == "seconds"
    budget = duration(comparison.budget) if by_time else f"{numeral(comparison.budget)} evaluations"
    if not comparison.pairs:
        return f"The runs were too short to compare their times ({budget})."

    def format_median(label: str) -> str:
        cost = float(np.median(comparison.costs[label]))
        return (
            numeral(sign * cost, 6 if column == "best" else 4)
            if cost < math.inf
            else "no feasible solution"
        )

    def format_time_to_target(label: str) -> str:
        [runs], target = (
            (c.runs for c in entries if c.label == label),
            sign * (comparison.target_cost or 0),
        )
        spent = float(
            np.median([find_time_to_target(run, target, comparison.axis)[1] for run in runs])
        )
        return duration(spent) if by_time else f"{numeral(round(spent, 0))} evaluations"

    if len(leaders) > 1:
        tied = comparison.tied
        if comparison.is_exact_tie:
            summary = (
                f"{join_labels(tied)} tie: every run has the same {metric_name} "
                f"({format_median(first)})"
            )
        elif len(tied) > 1:
            summary = f"{join_labels(tied)} tie for the best mean rank"
        else:
            summary = f"{first} ranks first, with a median {metric_name} of {format_median(first)}"
        if comparison.is_exact_tie and len(tied) == len(leaders):
            return f"In {budget}, {summary}."
        if required := comparison.required_seed_count:
            seed_count = min(len(comparison.costs[label]) for label in leaders)
            runner_up = f", against {format_median(second)} for {second}" if len(tied) == 1 else ""
            return (
                f"In {budget}, {summary}{runner_up}. With {len(entries)} algorithms, {seed_count} "
                f"{'seed' if seed_count == 1 else 'seeds'} cannot reach significance, however "
                f"large the difference: at least {required} seeds are required."
            )
        caveat = ", but this may be due to chance" if len(tied) == 1 else ""
        return (
            f"In {budget}, there is no significant difference between {join_labels(leaders)}. "
            f"{summary}{caveat}."
        )
    p = max(pair.p_value for pair in comparison.pairs if pair.better == first)
    if comparison.is_decided_by_speed:
        return (
            f"{first} wins by speed: it reaches {format_median(first)} in a median of "
            f"{format_time_to_target(first)}, "
            f"and {second} in {format_time_to_target(second)} (p = {p:.2g})."
        )
    return (
        f"In {budget}, {first} wins: its median {metric_name} is {format_median(first)}, "
        f"against {format_median(second)} for the runner-up, {second} (p = {p:.2g})."
    )
