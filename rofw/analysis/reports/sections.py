"""The sections of a report: the overview, trends across problem sizes, and each problem."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from rofw.analysis.comparison import Comparison, compare_entries
from rofw.analysis.entries import (
    MAX_COMPARED_ENTRIES,
    ComparisonEntry,
    collect_runs,
    make_comparison_entries,
)
from rofw.analysis.findings import describe_comparison
from rofw.analysis.hypervolumes import convert_to_hypervolume
from rofw.analysis.landscape.explain import Explanation
from rofw.analysis.landscape.interpretation import recommend_search
from rofw.analysis.plotting.style import Spread, get_axis_label
from rofw.analysis.ranking import choose_ranking_metric, compute_final_costs
from rofw.analysis.reports.contents import ReportSection, ReportTable
from rofw.analysis.reports.landscapes import explain_study_problem, make_landscape_section
from rofw.analysis.reports.plots import make_line_styles
from rofw.analysis.reports.problem_section import make_problem_section
from rofw.analysis.reports.scaling import make_scaling_sections
from rofw.analysis.reports.suite_sections import make_suite_sections
from rofw.analysis.study_result import StudyResult
from rofw.analysis.suite.problems import make_suite
from rofw.engine.results.result import Design
from rofw.model.problems.optimum import find_known_optimum
from rofw.utils.containers import group_by
from rofw.utils.formatting import numeral

MAX_PLOTTED_PROBLEMS = 12
_MAX_PROBLEMS_WITH_FIGURES = 30
_MAX_FINDINGS = 12

EntriesByProblem = Mapping[str, Sequence[ComparisonEntry]]


def _get_design(entries: Sequence[ComparisonEntry]) -> Design:
    return entries[0].runs[0].design


def _make_overview_section(
    study: StudyResult,
    entries_by_problem: EntriesByProblem,
    comparisons: Mapping[str, Sequence[Comparison]],
    landscapes: Mapping[str, Explanation | str],
    across: ReportSection,
) -> ReportSection:
    """Return the section `across`, with the study's description and each problem's winner."""
    description = str(study.definition.get("description", "")).strip().split("\n\n")
    findings, rows = [*description, *across.findings], []
    for label, entries in entries_by_problem.items():
        verdicts = [comparison.verdict for comparison in comparisons[label]] or ["–", "–"]
        rows.append([label, numeral(find_known_optimum(collect_runs(entries))), *verdicts])
        landscape = landscapes.get(label)
        is_explained = isinstance(landscape, Explanation)
        if len(entries_by_problem) <= _MAX_FINDINGS and (is_explained or not across.findings):
            sentences = [
                describe_comparison(entries, comparison) for comparison in comparisons[label][:1]
            ]
            if isinstance(landscape, Explanation):
                sentences.append(recommend_search(landscape))
            findings.append(f"{label}: {' '.join(sentences) or _describe_best_median(entries)}")
    if len(entries_by_problem) > _MAX_FINDINGS and not across.findings:
        wins = Counter(
            c[0].leaders[0] for c in comparisons.values() if c and len(c[0].leaders) == 1
        )
        win_counts = (
            ", ".join(f"{label} on {count}" for label, count in wins.most_common()) or "none"
        )
        findings.append(
            f"Significant wins at equal evaluations, out of {len(entries_by_problem):,} problems: "
            f"{win_counts}."
        )
    columns = ("problem", "optimum", "at equal evaluations", "at equal time")
    finished_count = sum(result.status == "ok" for result in study)
    caveats = list(across.caveats)
    if finished_count < study.planned:
        caveats.append(f"Only {finished_count:,} of the {study.planned:,} runs have finished.")
    caption = "The winner on each problem, by Mann-Whitney U tests with Holm correction."
    winners = ReportTable("winners", caption, columns, rows, is_folded=bool(across.tables))
    return across._replace(
        findings=list(filter(None, findings)), caveats=caveats, tables=[*across.tables, winners]
    )


def _describe_best_median(entries: Sequence[ComparisonEntry]) -> str:
    """Describe the entry with the best median, where `entries` are too few or too many to test."""
    column, sign = choose_ranking_metric(collect_runs(entries))
    cost, label = min(
        (float(np.median(compute_final_costs(c.runs, column, sign))), c.label) for c in entries
    )
    if cost == np.inf:
        return "most runs found no feasible solution."
    return f"{label} reaches a median {get_axis_label(column)} of {numeral(sign * cost)}."


def _choose_plotted_problems(entries_by_problem: EntriesByProblem) -> set[str]:
    """Return the labels of the problems that get figures.

    If there are too many, only the last problem of each sweep does, which is usually the largest.
    """
    label_groups = group_by(
        entries_by_problem, lambda label: _get_design(entries_by_problem[label]).problem_entry
    ).values()
    index_from_end = {
        label: len(labels) - i for labels in label_groups for i, label in enumerate(labels)
    }
    last = [label for label in entries_by_problem if index_from_end[label] == 1]
    return set(
        entries_by_problem
        if len(entries_by_problem) <= MAX_PLOTTED_PROBLEMS
        else last[: 2 * MAX_PLOTTED_PROBLEMS]
    )


def build_sections(
    study: StudyResult,
    spread: Spread = "quartiles",
    explain: bool = False,
    baseline: str | None = None,
) -> list[ReportSection]:
    """Return all sections of the report on `study`. `explain` adds landscape analyses."""
    all_results = convert_to_hypervolume(study.results)
    problems, suite = group_by(all_results, lambda r: r.problem_label), make_suite(all_results)
    finished = {label: [r for r in runs if r.status == "ok"] for label, runs in problems.items()}
    entries_by_problem = {
        label: make_comparison_entries(runs) for label, runs in finished.items() if runs
    }
    comparisons = {
        label: [compare_entries(entries, axis) for axis in ("evaluations", "seconds")]
        if 1 < len(entries) <= MAX_COMPARED_ENTRIES
        else []
        for label, entries in entries_by_problem.items()
    }
    algorithms = {
        c.label: c.runs[0].algorithm for entries in entries_by_problem.values() for c in entries
    }
    algorithms |= {
        a: runs[0].algorithm for i in suite.instances for a, runs in i.runs.items() if runs
    }
    styles = make_line_styles(algorithms, spread)
    plotted_labels = _choose_plotted_problems(entries_by_problem)
    explained = {label: finished[label] for label in entries_by_problem if label in plotted_labels}
    should_explain = explain or study.definition.get("explain")
    landscapes = {
        label: explain_study_problem(study, runs[0])
        for label, runs in explained.items()
        if should_explain
    }
    if len(entries_by_problem) > _MAX_PROBLEMS_WITH_FIGURES:
        plotted_labels = set()  # the panels replace these figures
    across, *panels = make_suite_sections(suite, styles, baseline)
    sections = [
        _make_overview_section(study, entries_by_problem, comparisons, landscapes, across),
        *panels,
        *make_scaling_sections(entries_by_problem, styles),
    ]
    for label, results in problems.items():
        entries, problem_comparisons = entries_by_problem.get(label, []), comparisons.get(label, [])
        sections.append(
            make_problem_section(
                label, results, entries, problem_comparisons, styles, label in plotted_labels
            )._replace(is_folded=suite.is_large)
        )
        if label in landscapes:
            section = make_landscape_section(label, landscapes[label])
            sections.append(section._replace(is_folded=suite.is_large))
    return sections
