"""The parts of a report that span problems."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from rofw.analysis.plotting.style import LineStyles
from rofw.analysis.reports import charts, suite_charts
from rofw.analysis.reports.contents import ReportSection
from rofw.analysis.reports.suite_tables import make_post_hoc_table, make_results_table
from rofw.analysis.suite import profiles
from rofw.analysis.suite.comparison import AlgorithmComparison, compare_on_suite
from rofw.analysis.suite.findings import describe_suite_comparison, list_suite_caveats
from rofw.analysis.suite.problems import Suite, SuiteProblem
from rofw.analysis.summary import format_gap
from rofw.engine.results.chart import Chart
from rofw.utils.containers import Array
from rofw.utils.formatting import numeral

_MAX_ANNOTATED_PROBLEMS = 16
_PANELS_PER_FIGURE = 25


def _rank_available_algorithms(problem: SuiteProblem, labels: Sequence[str]) -> Array:
    """Return the rank of each of `labels`, or NaN for one that lacks an instance of `problem`."""
    is_present = [all(label in i.keys for i in problem.instances) for label in labels]
    ranks = np.full(len(labels), np.nan)
    if present := [label for label, flag in zip(labels, is_present, strict=True) if flag]:
        ranks[is_present] = problem.compute_ranks(present)
    return ranks


def _format_cell(problem: SuiteProblem, label: str, rank: float) -> str:
    instance, *others = problem.instances
    if others or np.isnan(rank):
        return "–" if np.isnan(rank) else f"#{rank:.1f}"
    cost = instance.compute_median_key(label).cost
    value = instance.sign * cost if cost < np.inf else None
    if instance.optimum is None:
        return numeral(value, 4)
    return format_gap(value, instance.optimum, instance.sign)


def _make_heat_map(suite: Suite, labels: Sequence[str]) -> Chart:
    """Return a heat map of the algorithms `labels` on each problem, with numbers if they fit."""
    ranks = np.array([_rank_available_algorithms(problem, labels) for problem in suite.problems])
    names = [problem.label for problem in suite.problems]
    if len(names) > _MAX_ANNOTATED_PROBLEMS:
        height = 3 + 1.3 * max(len(labels), 4) + 0.35 * max(map(len, names))
        return Chart(
            "across problems",
            "The rank of each algorithm's median on each problem. Darker is better, and grey means "
            "no runs.",
            partial(suite_charts.draw_rank_map, ranks=ranks, problems=names, algorithms=labels),
            lambda width: height,
            is_wide=True,
        )
    texts = [
        [_format_cell(problem, label, rank) for label, rank in zip(labels, row, strict=True)]
        for problem, row in zip(suite.problems, ranks, strict=True)
    ]
    draw = partial(
        charts.draw_heat_map,
        intensity=1 - (ranks - 1) / max(len(labels) - 1, 1),
        texts=texts,
        rows=names,
        columns=labels,
        names=("", "", suite.common_label),
    )
    caption = "Medians, as the optimality gap if the optimum is known. In a row, darker is better."
    if len(suite.instances) > len(names):
        caption += " # marks the mean rank over pooled instances."
    return Chart("across problems", caption, draw, is_wide=len(labels) > 8)


def _make_comparison_charts(
    suite: Suite, comparison: AlgorithmComparison, styles: LineStyles
) -> Iterator[Chart]:
    labels = list(comparison.average_ranks)
    progress = [*map(profiles.extract_progress, suite.select_complete_problems())]
    yield Chart(
        "critical difference",
        "Average ranks, where 1 is best. A black bar joins algorithms of which no two differ "
        "significantly, by Wilcoxon signed-rank tests with Holm correction.",
        partial(suite_charts.draw_critical_difference, comparison=comparison, styles=styles),
        partial(suite_charts.compute_diagram_height, comparison),
    )
    yield Chart(
        "ECDF over problems and targets",
        f"The fraction of {profiles.TARGET_COUNT} targets per problem that the runs have reached. "
        "The targets are quantiles of the values in all traces. Higher is better.",
        partial(
            suite_charts.draw_fractions,
            curves=profiles.compute_ecdf(progress, labels),
            styles=styles,
            x="evaluations",
            y="fraction of targets reached",
        ),
    )
    yield Chart(
        "performance profiles",
        "The fraction of problems on which the expected running time (ERT) to reach the best "
        "median is within a factor of the lowest ERT. Higher is better.",
        partial(
            suite_charts.draw_fractions,
            curves=profiles.compute_performance_profiles(progress, labels),
            styles=styles,
            x="ERT / lowest ERT",
            y="fraction of problems",
        ),
    )
    yield _make_heat_map(suite, labels)


def _make_comparison_section(
    suite: Suite, comparison: AlgorithmComparison, styles: LineStyles
) -> ReportSection:
    return ReportSection(
        "Overview",
        list(describe_suite_comparison(suite, comparison)),
        list(list_suite_caveats(suite, comparison)),
        list(_make_comparison_charts(suite, comparison, styles)),
        [make_results_table(suite, comparison), make_post_hoc_table(comparison)],
    )


def _make_panel_section(suite: Suite, styles: LineStyles) -> ReportSection:
    """Return the section with a small convergence plot for each function."""
    figures = []
    caption = (
        "The median gap to the optimum, or to the best value found if the optimum is not known, "
        "over the runs on all instances of a function."
    )
    for number, start in enumerate(range(0, len(suite.problems), _PANELS_PER_FIGURE), start=1):
        problems = suite.problems[start : start + _PANELS_PER_FIGURE]
        progress = {problem.label: profiles.extract_progress(problem) for problem in problems}
        figures.append(
            Chart(
                "panels" if len(problems) == len(suite.problems) else f"panels {number}",
                caption,
                partial(suite_charts.draw_panels, problems=progress, styles=styles),
                partial(suite_charts.compute_panels_height, len(problems)),
                is_wide=True,
            )
        )
    return ReportSection("Convergence", charts=figures)


def make_suite_sections(
    suite: Suite, styles: LineStyles, baseline: str | None
) -> list[ReportSection]:
    """Return the overview's part across problems and then, for a suite, the section of panels."""
    if baseline is not None or suite.is_comparable:
        overview = _make_comparison_section(suite, compare_on_suite(suite, baseline), styles)
    else:
        figures = [_make_heat_map(suite, suite.algorithms)] if len(suite.problems) > 1 else []
        caveat = (
            "No problem has runs of every algorithm, so there are no ranks across problems. "
            "Select algorithms that ran on the same problems."
        )
        is_disjoint = suite.is_large and not suite.select_complete_problems()
        overview = ReportSection("Overview", (), [caveat] if is_disjoint else [], figures)
    return [overview, _make_panel_section(suite, styles)] if suite.is_large else [overview]
