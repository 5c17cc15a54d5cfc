"""The entries of a comparison: one per algorithm of the study, with the runs that represent it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rofw.analysis.ranking import compute_ranks, compute_sort_keys
from rofw.engine.results.result import Result
from rofw.utils.containers import group_by

MAX_COMPARED_ENTRIES = 20
BUDGET_STOP_REASONS = ("evals", "iterations", "seconds")


class ComparisonEntry(NamedTuple):
    """An algorithm in a comparison. A parameter sweep is represented by its best configuration.

    Selecting and assessing a configuration on the same runs would bias the result, so `runs` is
    cross-validated: each half of the seeds uses the configuration that ranked best on the other
    half. One seed cannot be split, which sets `has_selection_bias`.
    `configurations` holds all runs of the sweep, by configuration label.
    """

    label: str
    runs: list[Result]
    configurations: dict[str, list[Result]]
    has_selection_bias: bool = False


def collect_runs(entries: Sequence[ComparisonEntry]) -> list[Result]:
    return [result for entry in entries for result in entry.runs]


def rank_configurations(configurations: dict[str, list[Result]]) -> list[str]:
    """Return the labels of `configurations` in order of mean rank, best first."""
    lengths = [len(runs) for runs in configurations.values()]
    run_ranks = compute_ranks(
        compute_sort_keys(
            [result for runs in configurations.values() for result in runs], for_selection=True
        )
    )
    mean_ranks = [part.mean() for part in np.split(run_ranks, np.cumsum(lengths)[:-1])]
    return [
        label
        for _, label in sorted(zip(mean_ranks, configurations, strict=True), key=lambda p: p[0])
    ]


def _choose_label(entry_label: str, configuration_labels: Sequence[str]) -> str:
    """Return a label that does not attribute one configuration's runs to another."""
    if len(configuration_labels) == 1:
        return configuration_labels[0]
    return (
        f"{entry_label} (best configuration)"
        if entry_label in configuration_labels
        else entry_label
    )


def make_comparison_entries(results: Sequence[Result]) -> list[ComparisonEntry]:
    """Group the finished `results` of one problem into one entry per algorithm of the study."""
    entries = []
    for label, runs in group_by(
        results, lambda r: r.design.algorithm_entry or r.algorithm_label
    ).items():
        configurations = group_by(runs, lambda result: result.algorithm_label)
        label = _choose_label(label, list(configurations))
        seeds = sorted({result.seed for result in runs})
        if len(configurations) == 1 or len(seeds) == 1:
            best = configurations[rank_configurations(configurations)[0]]
            entries.append(
                ComparisonEntry(
                    label, best, configurations, has_selection_bias=len(configurations) > 1
                )
            )
            continue
        held_out_runs = []
        for half in (set(seeds[0::2]), set(seeds[1::2])):
            selection_runs = group_by(
                (r for r in runs if r.seed not in half), lambda r: r.algorithm_label
            )
            held_out_runs += [
                r for r in configurations[rank_configurations(selection_runs)[0]] if r.seed in half
            ]
        entries.append(ComparisonEntry(label, held_out_runs or runs[:1], configurations))
    return entries


def find_common_budget(entries: Sequence[ComparisonEntry], axis: str) -> float:
    """Return the largest budget along `axis` that was available to every run.

    A run that stopped before its budget was exhausted does not lower the result.
    """
    runs = collect_runs(entries)
    exhausted_budgets = [
        float(result.trace[axis][-1]) for result in runs if result.stop in BUDGET_STOP_REASONS
    ]
    return min(exhausted_budgets, default=max(float(result.trace[axis][-1]) for result in runs))
