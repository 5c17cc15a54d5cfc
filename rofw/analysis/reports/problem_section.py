"""The report section of one problem, with the figures and tables that apply to its runs."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from rofw.analysis.comparison import Comparison
from rofw.analysis.entries import ComparisonEntry, collect_runs
from rofw.analysis.findings import describe_comparison
from rofw.analysis.hypervolumes import describe_hypervolume
from rofw.analysis.plotting.bands import AXES, SPREAD_DESCRIPTIONS
from rofw.analysis.plotting.curves import draw_curves
from rofw.analysis.plotting.fronts import draw_fronts
from rofw.analysis.plotting.style import LineStyles, get_axis_label, get_value_label
from rofw.analysis.ranking import choose_ranking_metric, sort_best_first
from rofw.analysis.reports import charts, problem_tables
from rofw.analysis.reports.contents import ReportSection, ReportTable
from rofw.analysis.reports.curves import draw_ecdf, draw_metric
from rofw.analysis.reports.parameters import (
    draw_parameter_scatter,
    make_parameters_table,
    sort_parameter_values,
)
from rofw.analysis.reports.solutions import make_picture, rebuild_problem
from rofw.analysis.reports.time_profile import make_time_parts
from rofw.analysis.reports.variables import make_variable_charts, make_variables_table
from rofw.analysis.summary import (
    compute_median,
    compute_median_best,
    get_cost,
    get_declared_metrics,
    group_metrics_by_quantity,
)
from rofw.engine.results.chart import Chart
from rofw.engine.results.result import Result
from rofw.host import get_host
from rofw.model.problems.optimum import find_known_optimum
from rofw.study.planning.notation import format_entry, format_value
from rofw.utils.containers import group_by
from rofw.utils.formatting import numeral

_MAX_CURVES = 9
_MAX_HEAT_MAP_SIZE = 14


def list_caveats(entries: Sequence[ComparisonEntry], results: Sequence[Result]) -> Iterator[str]:
    """Yield warnings about excluded runs and about anything that makes the comparison unfair."""
    for (status, label), count in Counter((r.status, r.algorithm_label) for r in results).items():
        if status != "ok":
            yield f"Excluded as {status}: {count} of the runs of {label}."
    messages = (r.message for r in results if r.status == "ok" and r.best is not None and r.message)
    yield from (f"Note: {message}." for message in itertools.islice(dict.fromkeys(messages), 3))
    for entry in entries:
        if infeasible_count := sum(result.best is None for result in entry.runs):
            yield (
                f"{infeasible_count} of {entry.label}'s runs found no feasible solution, and rank "
                "last."
            )
        if entry.has_selection_bias:
            yield (
                f"{entry.label} is the best of {len(entry.configurations)} configurations on a "
                "single seed, so its result is optimistic (selection bias). "
                "Use more seeds, or rofw tune, for an unbiased estimate."
            )
    budgets = {c.label: format_entry("", c.runs[0].budget).lstrip(":") for c in entries}
    moves = {c.label: move for c in entries if (move := c.runs[0].move)}
    if len(set(budgets.values())) > 1:
        details = "; ".join(f"{label} was limited to {limit}" for label, limit in budgets.items())
        yield f"The algorithms did not get the same budget: {details}."
    if len(set(moves.values())) > 1:
        details = "; ".join(f"{label} uses move={move}" for label, move in moves.items())
        yield (
            "The algorithms use different neighbourhoods, which confounds the comparison: "
            f"{details}. Give them the same move for a controlled comparison."
        )


def _make_convergence_charts(
    label: str, entries: Sequence[ComparisonEntry], styles: LineStyles
) -> Iterator[Chart]:
    """Yield the figures of progress over a run, the Pareto fronts, and the plugins' own figures."""
    groups, runs = {c.label: c.runs for c in entries}, collect_runs(entries)
    if runs[0].objectives:
        median_fronts = {
            c.label: sorted(c.runs, key=get_cost)[len(c.runs) // 2].front for c in entries
        }
        fronts = partial(draw_fronts, fronts=median_fronts, styles=styles, title=label)
        yield Chart("front", "The Pareto front of each algorithm's median run.", fronts)
    metric_name, spread_text = choose_ranking_metric(runs)[0], SPREAD_DESCRIPTIONS[styles.spread]
    is_score = any((m.name, m.role) == (metric_name, "score") for m in get_declared_metrics(runs))
    pairs = [
        *((x, metric_name if is_score else "best") for x in AXES),
        ("iteration", "evaluations"),
        ("iteration", "seconds"),
    ]
    for x, y in pairs:
        name = f"{get_axis_label(y)} against {get_axis_label(x)}".replace(" (s)", "")
        draw = partial(draw_curves, groups=groups, styles=styles, x=x, y=y, title=label)
        scope = " of the runs that reached that iteration" if y in AXES else ""
        subject = name.replace(get_axis_label(y), get_value_label(y, runs[0].objective_label), 1)
        yield Chart(name, f"{subject[0].upper()}{subject[1:]}: {spread_text}{scope}.", draw)
    for quantity, x in itertools.product(
        group_metrics_by_quantity(runs), ("iteration", "evaluations")
    ):
        if x == "iteration" or any(
            metric.split for metric in group_metrics_by_quantity(runs)[quantity]
        ):
            draw = partial(
                draw_metric, groups=groups, styles=styles, quantity=quantity, title=label, x=x
            )
            name = f"{quantity} against evaluations" if x == "evaluations" else quantity
            yield Chart(
                name,
                f"The {get_axis_label(quantity)} of the best solution so far: {spread_text}.",
                draw,
            )
    yield from get_host().collect_charts(runs)


def _make_outcome_charts(label: str, entries: Sequence[ComparisonEntry]) -> Iterator[Chart]:
    """Yield the figures of final results: the summary, confusion matrices and the best solution."""
    runs, rows = collect_runs(entries), [entry.label for entry in entries]
    if len(entries) <= _MAX_HEAT_MAP_SIZE:
        cells = [problem_tables.make_summary_cells(entry.runs, runs) for entry in entries]
        intensity = np.transpose(
            [charts.compute_rank_intensity([row[name].cost for row in cells]) for name in cells[0]]
        )
        texts = [[cell.text for cell in row.values()] for row in cells]
        metric_name = choose_ranking_metric(runs)[0]
        title = label if metric_name == "best" else f"{label}: {get_axis_label(metric_name)}"
        draw = partial(
            charts.draw_heat_map,
            intensity=intensity,
            texts=texts,
            rows=rows,
            columns=[*cells[0]],
            names=("", "", title),
        )
        yield Chart("summary", "Summary. In each column, darker is better.", draw)
    confusions = [metric for metric in get_declared_metrics(runs) if metric.role == "confusion"]
    for entry, metric in itertools.product(entries, confusions):
        median_run = sort_best_first(entry.runs)[len(entry.runs) // 2]
        counts = np.array(median_run.metrics.get(metric.name, []))
        if 0 < len(counts) <= _MAX_HEAT_MAP_SIZE:
            classes = median_run.metrics.get(metric.labels or "", range(len(counts)))
            fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
            texts = [[numeral(count, 3) for count in row] for row in counts.tolist()]
            names = ("predicted class", "true class", f"{label}: {entry.label}")
            draw = partial(
                charts.draw_heat_map,
                intensity=fractions,
                texts=texts,
                rows=classes,
                columns=classes,
                names=names,
            )
            caption = f"{get_axis_label(metric.name).capitalize()}, in the median run."
            yield Chart(f"{entry.label} confusion", caption, draw)
    best = min(runs, key=get_cost)
    if isinstance(best.solution, dict):
        yield from make_variable_charts(label, runs)
    elif best.solution is not None:
        title = f"{label}: {numeral(best.best)} by {best.design.algorithm_entry}"
        picture = make_picture(rebuild_problem(best), best.solution)
        draw = partial(charts.draw_picture, picture=picture, title=title)
        yield Chart("solution", "The best solution.", draw)


def _make_sweep_charts(label: str, entry: ComparisonEntry, styles: LineStyles) -> Iterator[Chart]:
    """Yield a figure per swept parameter of `entry`, and heat maps for up to three pairs.

    A random sweep gets only scatter plots, since its configurations share no parameter values.
    """
    runs = [result for results in entry.configurations.values() for result in results]
    metric_name, sign = choose_ranking_metric(runs, for_selection=True)
    title, by_value = f"{label}: {entry.label}", {}
    is_random = any(result.design.is_random_sweep for result in runs)
    for key in dict.fromkeys(key for result in runs for key in result.design.algorithm_varied):
        swept = [result for result in runs if key in result.design.algorithm_varied]
        unsorted = group_by(swept, partial(_format_swept_value, key))
        values = sort_parameter_values(result.design.algorithm_varied[key] for result in swept)
        groups = by_value[key] = {value: unsorted[value] for value in values}
        name = f"{entry.label} by {key}"
        if len(groups) <= _MAX_CURVES and not is_random:
            curve_groups = {f"{key}={value}": results for value, results in groups.items()}
            curve_groups = (
                group_by(_find_base_runs(runs, swept, key), lambda r: r.algorithm_label)
                | curve_groups
            )
            draw = partial(
                draw_curves,
                groups=curve_groups,
                styles=LineStyles(styles.spread),
                x="evaluations",
                y=metric_name,
                title=title,
            )
            yield Chart(name, f"A curve for each value of {key}, over all its runs.", draw)
        else:
            draw = partial(draw_parameter_scatter, entry=entry, key=key, styles=styles, title=title)
            spread_text = SPREAD_DESCRIPTIONS[styles.spread]
            yield Chart(name, f"Each configuration's final value: {spread_text}.", draw)
    if is_random:
        return
    heat_map_keys = [
        key for key, groups in by_value.items() if 1 < len(groups) <= _MAX_HEAT_MAP_SIZE
    ]
    for first, second in itertools.islice(itertools.combinations(heat_map_keys, 2), 3):
        cells = [
            [
                [r for r in row if _format_swept_value(second, r) == value]
                for value in by_value[second]
            ]
            for row in by_value[first].values()
        ]
        if any(map(any, cells)):
            medians = [[_compute_cell_median(cell, metric_name) for cell in row] for row in cells]
            intensity = charts.compute_rank_intensity(sign * np.array(medians, dtype=float))
            texts = [[numeral(value, 4) for value in row] for row in medians]
            draw = partial(
                charts.draw_heat_map,
                intensity=intensity,
                texts=texts,
                rows=[*by_value[first]],
                columns=[*by_value[second]],
                names=(second, first, title),
            )
            value_label = get_value_label(metric_name, runs[0].objective_label)
            caption = f"The median {value_label}. Darker is better."
            yield Chart(f"{entry.label} by {first} and {second}", caption, draw)


def _find_base_runs(runs: Sequence[Result], swept: Sequence[Result], key: str) -> list[Result]:
    """Return the runs that differ from the `swept` ones only in not varying `key`."""
    others = {k: value for k, value in swept[0].design.algorithm_varied.items() if k != key}
    return [result for result in runs if result.design.algorithm_varied == others]


def _format_swept_value(key: str, result: Result) -> str:
    return format_value(result.design.algorithm_varied.get(key))


def _compute_cell_median(runs: Sequence[Result], metric_name: str) -> float | None:
    return (
        compute_median_best(runs)
        if metric_name == "best"
        else compute_median(r.metrics.get(metric_name) for r in runs)
    )


def make_problem_section(
    label: str,
    results: Sequence[Result],
    entries: Sequence[ComparisonEntry],
    comparisons: Sequence[Comparison],
    styles: LineStyles,
    has_figures: bool,
) -> ReportSection:
    """Return the section for the problem `label`. `results` also includes its unfinished runs."""
    if not entries:
        return ReportSection(label, caveats=list(list_caveats(entries, results)))
    runs = collect_runs(entries)
    optimum = find_known_optimum(runs)
    direction = f"{runs[0].sense}imized"
    optimum_text = (
        "The optimum is not known." if optimum is None else f"The optimum is {numeral(optimum)}."
    )
    findings = [describe_comparison(entries, comparison) for comparison in comparisons]
    findings.append(
        describe_hypervolume(results)
        if runs[0].objectives
        else f"The objective is {direction}. {optimum_text}"
    )
    tables: list[ReportTable | None] = [problem_tables.make_summary_table(entries, styles.spread)]
    tables.append(problem_tables.make_metrics_table(entries, styles.spread))
    tables.append(make_variables_table(entries))
    tables.append(make_parameters_table(entries))
    figures = []
    if has_figures:
        figures = [
            *_make_convergence_charts(label, entries, styles),
            *_make_outcome_charts(label, entries),
        ]
    is_ranked_by_value = choose_ranking_metric(runs)[0] == "best"
    target = problem_tables.choose_target(entries) if is_ranked_by_value else None
    if target:
        target_value, target_source = target
        tables.append(problem_tables.make_target_table(entries, target_value, target_source))
        groups = {entry.label: entry.runs for entry in entries}
        draw = partial(draw_ecdf, groups=groups, styles=styles, target=target_value, title=label)
        caption = (
            "Empirical cumulative distribution (ECDF) of the evaluations to reach "
            f"{numeral(target_value)}, {target_source}, at the resolution of the traces. "
            "A marker shows the end of each budget."
        )
        if has_figures:
            figures.append(Chart("time to target", caption, draw))
    time_parts = make_time_parts(label, entries, target[0] if target else None, styles)
    findings += time_parts.findings
    tables += time_parts.tables
    if has_figures:
        figures += time_parts.charts
    for entry in entries:
        if len(entry.configurations) > 1:
            tables.append(problem_tables.make_configuration_table(entry, styles.spread))
            if has_figures:
                figures += _make_sweep_charts(label, entry, styles)
    for comparison in comparisons:
        tables += problem_tables.make_comparison_tables(entries, comparison)
    if swept := [
        c.label for c in entries if len(c.configurations) > 1 and not c.has_selection_bias
    ]:
        findings.append(
            f"For {', '.join(swept)}, each half of the seeds uses the configuration that was best "
            "on the other half (two-fold cross-validation), which avoids selection bias."
        )
    return ReportSection(
        label, findings, list(list_caveats(entries, results)), figures, list(filter(None, tables))
    )
