"""The report tables of one problem."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rofw.analysis.comparison import Comparison, compute_ert
from rofw.analysis.entries import ComparisonEntry, collect_runs, rank_configurations
from rofw.analysis.plotting.bands import SPREAD_DESCRIPTIONS, compute_spread
from rofw.analysis.plotting.style import Spread, get_axis_label
from rofw.analysis.ranking import choose_ranking_metric, compute_final_costs
from rofw.analysis.reports.contents import ReportTable
from rofw.analysis.statistics import compute_median_interval
from rofw.analysis.summary import (
    RunSummary,
    compute_median,
    compute_median_best,
    format_gap,
    get_cost,
    get_declared_metrics,
    list_numeric_metrics,
)
from rofw.engine.results.result import Result
from rofw.model.objective import get_sign
from rofw.model.problems.optimum import find_known_optimum, is_target_reached
from rofw.utils.containers import Array
from rofw.utils.formatting import duration, numeral

_MAX_CONFIGURATION_ROWS = 200
_MAX_METRIC_ROWS = 32  # a neural network problem has 21


class SummaryCell(NamedTuple):
    """A cell of the summary. `cost` sets its shade in the heat map: lower is better."""

    cost: float
    text: str


def format_with_spread(values: Sequence[float] | Array, spread: Spread, digits: int = 4) -> str:
    """Format the median or mean of `values` with their `spread`, as a table cell."""
    known = np.array(values, float)
    if not (known := known[~np.isnan(known)]).size:
        return "–"
    low, centre, high = (float(edge[0]) for edge in compute_spread(known[:, np.newaxis], spread))

    def format_number(value: float) -> str:
        return numeral(value, digits) if math.isfinite(value) else "none"

    if known.size == 1 or spread == "none" or not math.isfinite(centre):
        return format_number(centre)
    if spread == "sd":
        return f"{format_number(centre)} ± {numeral(high - centre, 2)}"
    return f"{format_number(centre)} ({format_number(low)} to {format_number(high)})"


def make_summary_cells(
    runs: Sequence[Result], all_results: Sequence[Result]
) -> dict[str, SummaryCell]:
    """Return the summary of one algorithm's `runs` by column. `all_results` sets the metric."""
    (column, sign), optimum = choose_ranking_metric(all_results), find_known_optimum(all_results)
    costs = compute_final_costs(runs, column, sign)
    seconds = compute_median(r.seconds for r in runs) or 0.0
    iteration_of_best = compute_median(result.at_best("iteration") for result in runs)
    aggregates = {
        "median": np.median(costs),
        "mean": (costs / len(costs)).sum(),
        "best": costs.min(),
    }
    cells = {
        name: SummaryCell(float(aggregate), numeral(sign * aggregate, 4 if column != "best" else 6))
        if aggregate < math.inf
        else SummaryCell(math.nan, "–")
        for name, aggregate in aggregates.items()
    }
    if optimum is not None and column == "best":
        gap = format_gap(compute_median_best(runs), optimum, sign)
        cells["median\ngap"] = SummaryCell(cells["median"].cost, gap)
    cells["median\ntime"] = SummaryCell(seconds, duration(seconds))
    steps = math.nan if iteration_of_best is None else round(iteration_of_best)
    return cells | {"iters to\nbest": SummaryCell(steps, numeral(steps))}


def make_summary_table(entries: Sequence[ComparisonEntry], spread: Spread) -> ReportTable:
    all_results, rows = collect_runs(entries), []
    column, sign = choose_ranking_metric(all_results)
    metric_name = "value" if column == "best" else get_axis_label(column)
    for entry in entries:
        summary = RunSummary.from_results(entry.runs)
        cells = make_summary_cells(entry.runs, all_results)
        values = sign * compute_final_costs(entry.runs, column, sign)
        row = {"algorithm": entry.label, "runs": str(summary.run_count)}
        row[metric_name] = format_with_spread(values, spread, 6 if column == "best" else 4)
        del cells["mean" if spread == "sd" else "median"]
        row |= {
            name.replace("iters", "median iterations").replace("\n", " "): cell.text
            for name, cell in cells.items()
        }
        rows.append(
            row
            | {
                "median evaluations": numeral(summary.evaluations),
                "stopped by": summary.stop_reasons,
            }
        )
    caption = f"Final results. The {metric_name} column shows {SPREAD_DESCRIPTIONS[spread]}."
    return ReportTable("summary", caption, list(rows[0]), [list(row.values()) for row in rows])


def describe_budget(comparison: Comparison) -> str:
    if comparison.axis == "seconds":
        return f"at equal time ({duration(comparison.budget)})"
    return f"at equal evaluations ({numeral(comparison.budget)})"


def make_comparison_tables(
    entries: Sequence[ComparisonEntry], comparison: Comparison
) -> list[ReportTable]:
    """Return the ranking table and the table of pairwise tests, or none if nothing was tested."""
    column, sign = choose_ranking_metric(collect_runs(entries))
    if not comparison.pairs:
        return []
    medians = []
    for label, costs in comparison.costs.items():
        centre, interval = statistics.median(costs.tolist()), compute_median_interval(sign * costs)
        interval_text = " to ".join(map(numeral, interval)) if interval else "–"
        medians.append(
            [label, numeral(sign * centre) if centre < math.inf else "none yet", interval_text]
        )
    tests = [
        [
            p.better,
            p.worse,
            f"{p.effect_size:.2f}",
            f"{p.p_value:.2g}",
            "yes" if p.is_significant else "no",
        ]
        for p in comparison.pairs
    ]
    budget_text, name = describe_budget(comparison), f"equal {comparison.axis}"
    columns = ("algorithm", f"median {get_axis_label(column)}", "95% interval")
    ranking_caption = f"Ranking {budget_text}. A confidence interval for the median needs six runs."
    test_caption = (
        f"Mann-Whitney U tests {budget_text}. A is the Vargha-Delaney effect size, "
        "and significant means p < 0.05 after Holm correction."
    )
    return [
        ReportTable(name, ranking_caption, columns, medians),
        ReportTable(
            f"{name} tests",
            test_caption,
            ("better", "worse", "A", "Holm p", "significant"),
            tests,
            is_folded=True,
        ),
    ]


def choose_target(entries: Sequence[ComparisonEntry]) -> tuple[float, str] | None:
    """Return the target for ERT and ECDF, and a description of its source.

    It is the study's target, else the optimum if a run reached it, else the best median.
    """
    runs = collect_runs(entries)
    sign, optimum = get_sign(runs[0].sense), find_known_optimum(runs)
    if (given := runs[0].budget.get("target")) is not None:
        return given, "the study's target"
    if optimum is not None and any(is_target_reached(get_cost(r), sign * optimum) for r in runs):
        return optimum, "the optimum"
    medians = [sign * value for c in entries if (value := compute_median_best(c.runs)) is not None]
    return (sign * min(medians), "the best median") if np.isfinite(medians).any() else None


def make_target_table(
    entries: Sequence[ComparisonEntry], target: float, source: str
) -> ReportTable:
    """Return the table of success rates and expected running times (ERT) for `target`."""
    rows = []
    for entry in entries:
        ert = compute_ert(entry.runs, target, "evaluations")
        cells = ["∞", "∞"]
        if ert.success_rate:
            seconds = compute_ert(entry.runs, target, "seconds").upper_bound
            if ert.lower_bound == ert.upper_bound:
                counts = numeral(round(ert.lower_bound))
            else:
                counts = (
                    f"{numeral(math.floor(ert.lower_bound))} to "
                    f"{numeral(math.ceil(ert.upper_bound))}"
                )
            cells = [counts, f"about {duration(seconds)}"]
        rows.append([entry.label, f"{ert.success_rate:.0%}", *cells])
    caption = (
        f"Success rate and expected running time (ERT) to reach {numeral(target)}, {source}. "
        "ERT includes the cost of unsuccessful runs. A range reflects the traces' resolution."
    )
    columns = ("algorithm", "success", "expected evaluations", "expected time")
    return ReportTable("target", caption, columns, rows)


def make_configuration_table(entry: ComparisonEntry, spread: Spread) -> ReportTable:
    """Return the table of the swept configurations of `entry`, best first."""
    all_results, rows = [result for runs in entry.configurations.values() for result in runs], []
    column, sign = choose_ranking_metric(all_results, for_selection=True)
    for label in rank_configurations(entry.configurations)[:_MAX_CONFIGURATION_ROWS]:
        summary = RunSummary.from_results(runs := entry.configurations[label])
        costs = compute_final_costs(runs, column, sign)
        values = (
            format_with_spread(sign * costs, spread, 6),
            format_with_spread([sign * costs.min()], spread, 6),
        )
        rows.append(
            [
                label,
                str(summary.run_count),
                *values,
                numeral(summary.evaluations),
                duration(summary.seconds),
            ]
        )
    caption = f"Configurations of {entry.label}, best first: {SPREAD_DESCRIPTIONS[spread]}."
    caption += " The top results are optimistic (selection bias)."
    metric_name = "value" if column == "best" else get_axis_label(column)
    columns = ("configuration", "runs", metric_name, "best", "median evaluations", "median time")
    return ReportTable(f"{entry.label} settings", caption, columns, rows)


def make_metrics_table(entries: Sequence[ComparisonEntry], spread: Spread) -> ReportTable | None:
    runs = collect_runs(entries)
    declared = {metric.name for metric in get_declared_metrics(runs)}
    numeric = list_numeric_metrics(runs)
    names = sorted(numeric, key=lambda name: name not in declared)[:_MAX_METRIC_ROWS]

    def format_metric(entry: ComparisonEntry, name: str) -> str:
        values = (result.metrics.get(name) for result in entry.runs)
        return format_with_spread([v for v in values if isinstance(v, int | float)], spread, 3)

    rows = [[name, *(format_metric(entry, name) for entry in entries)] for name in names]
    columns = ("metric", *(entry.label for entry in entries))
    caption = f"Final metrics: {SPREAD_DESCRIPTIONS[spread]}."
    return ReportTable("metrics", caption, columns, rows) if names else None
