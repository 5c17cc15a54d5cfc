"""Console tables that summarize the results of a headless run."""

import sys
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rofw.analysis.comparison import compare_entries
from rofw.analysis.entries import make_comparison_entries
from rofw.analysis.findings import MIN_SEED_COUNT, describe_comparison
from rofw.analysis.hypervolumes import convert_to_hypervolume
from rofw.analysis.reports.contents import ReportTable
from rofw.analysis.summary import (
    RunSummary,
    compute_median_metric,
    format_gap,
    get_cost,
    list_headline_metrics,
)
from rofw.analysis.time_profile import compute_time_profile
from rofw.engine.results.result import Result
from rofw.model.objective import get_sign
from rofw.model.problems.optimum import find_known_optimum
from rofw.utils.containers import group_by
from rofw.utils.formatting import brief, duration, format_variable_value, numeral, printable

_MAX_PRINTED_FAILURES = 3
_MAX_COMPARED_ENTRIES = 8
_MAX_DETAILED_PROBLEMS = 12


def print_table(
    title: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[str]],
    numeric_columns: range = range(0),
) -> None:
    """Print `rows` as literal text, never as markup. `numeric_columns` are right-aligned."""
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(columns):
        is_numeric = index in numeric_columns
        table.add_column(
            Text(printable(name)),
            justify="right" if is_numeric else "left",
            no_wrap=is_numeric,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if title:
        console.print(Text(printable(title), "bold"))
    console.print(table)
    console.print()


def print_summary(results: Sequence[Result], planned_count: int) -> None:
    """Print the results on each problem, and the comparison across problems.

    If `planned_count` is nonzero, also print how many runs were reused from the store.
    """
    results = convert_to_hypervolume(results)
    if len({result.problem_label for result in results}) > 1:
        _print_suite_summary(results)
    else:
        _print_problem_summaries(results)
    if planned_count and (reused := sum(result.reused for result in results)):
        print(f"{reused:,} of {planned_count:,} runs came from the store. --fresh repeats them.")


def _print_suite_summary(results: Sequence[Result]) -> None:
    """Print the results on several problems and, if possible, the comparison across them."""
    # A run on one problem is spared these imports.
    from rofw.analysis.reports.suite_tables import make_results_table
    from rofw.analysis.suite.comparison import compare_on_suite
    from rofw.analysis.suite.findings import describe_suite_comparison, list_suite_caveats
    from rofw.analysis.suite.problems import make_suite

    suite = make_suite(results)
    comparison = compare_on_suite(suite) if suite.is_comparable else None
    if comparison and len(suite.instances) > _MAX_DETAILED_PROBLEMS:
        _print_report_table(make_results_table(suite, comparison, supports_bold=False))
    else:
        _print_problem_summaries(results)
    if comparison:
        sentences = describe_suite_comparison(suite, comparison)
        print(*map(printable, (*sentences, *list_suite_caveats(suite, comparison))), sep="\n")


def _print_report_table(table: ReportTable) -> None:
    rows = (
        [f"{cell} {table.superscripts.get((i, j), '')}".rstrip() for j, cell in enumerate(row)]
        for i, row in enumerate(table.rows)
    )
    print_table(table.caption, table.columns, rows, range(1, len(table.columns)))


def _print_problem_summaries(results: Sequence[Result]) -> None:
    """Print a table, a statistical comparison and the best solution for each problem."""
    for label, runs in group_by(results, lambda r: r.problem_label).items():
        groups = group_by(runs, lambda result: result.algorithm_label)
        seed_count, optimum = max(map(len, groups.values())), find_known_optimum(runs)
        rows = [
            _make_summary_row(algorithm, group, runs, seed_count)
            for algorithm, group in groups.items()
        ]
        objective_labels = [f"{sense}imize {name}" for name, sense in runs[0].objectives.items()]
        annotations = objective_labels or [f"{runs[0].sense}imize"]
        if optimum is not None:
            annotations.append(f"optimum {numeral(optimum)}")
        if seed_count > 1:
            annotations.append(
                f"medians of {seed_count} seeds"
                + ("" if objective_labels else "; best is the best run")
            )
        cells, numeric_columns = (list(row.values()) for row in rows), range(1, len(rows[0]) - 1)
        print_table(f"{label} ({', '.join(annotations)})", list(rows[0]), cells, numeric_columns)
        entries = make_comparison_entries([run for run in runs if run.status == "ok"])
        if 1 < len(entries) <= _MAX_COMPARED_ENTRIES and seed_count >= MIN_SEED_COUNT:
            print(
                printable(describe_comparison(entries, compare_entries(entries, "evaluations"))),
                end="\n\n",
            )
        _print_best_solution(min(runs, key=get_cost))
        for algorithm, group in groups.items():
            notes = [group[0].chose]
            notes += [r.message for r in group if r.status != "failed" and r.message][:1]
            for note in filter(None, notes):
                print(printable(f"{algorithm}: {note}"))


def _make_summary_row(
    algorithm: str, group: list[Result], runs: list[Result], seed_count: int
) -> dict[str, str]:
    """Return the cells, by column, for one algorithm's `group` among all `runs` on a problem."""
    summary, row = RunSummary.from_results(group), {"algorithm": algorithm}
    if runs[0].objectives:
        row |= {
            name: numeral(compute_median_metric(group, name), 4)
            for name in ("hypervolume", "front size")
        }
    else:
        row["best"] = numeral(summary.best)
        if any(run.stderr is not None for run in runs):
            row["stderr"] = numeral(min(group, key=get_cost).stderr, 2)
        if seed_count > 1:
            row["median"] = numeral(summary.median)
        if (optimum := find_known_optimum(runs)) is not None:
            row["gap"] = format_gap(summary.median, optimum, get_sign(runs[0].sense))
        row |= {
            name: numeral(compute_median_metric(group, name), 3)
            for name in list_headline_metrics(runs)
        }
    row |= {"evals": brief(summary.evaluations), "time": duration(summary.seconds)}
    profile = compute_time_profile(group)
    row["obj time"] = f"{profile.objective_fraction:.0%}" if profile else "–"
    return row | {"evals/s": brief(summary.evaluations_per_second), "stop": summary.stop_reasons}


def _format_named_solution(solution: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={format_variable_value(value)}" for name, value in solution.items())


def _print_best_solution(best: Result) -> None:
    """Print the front, the named variables and the term contributions of `best`, if it has them."""
    if front := best.front:
        is_named, rows = isinstance(front.solutions, list), []
        for name, row in front.landmarks.items():
            settings = [_format_named_solution(front.solutions[row])] if is_named else []
            rows.append([name, *map(numeral, front.values[row].tolist()), *settings])
        columns = ["point", *front.objectives]
        if is_named:
            columns.append("solution")
        title = f"The front of {best.algorithm_label}, seed {best.seed}"
        print_table(title, columns, rows, range(1, len(front.objectives) + 1))
    if isinstance(best.solution, dict):
        print(
            printable(f"Best, by {best.algorithm_label}: {_format_named_solution(best.solution)}")
        )
    if len(best.contributions) > 1:
        parts = ", ".join(f"{name} {numeral(v)}" for name, v in best.contributions.items())
        print(printable(f"By kind of term: {parts}"))


def print_runs(results: Sequence[Result]) -> None:
    rows = (
        [
            r.problem_label,
            r.algorithm_label,
            str(r.seed),
            numeral(r.best),
            f"{r.evaluations:,}",
            duration(r.seconds),
            r.stop,
        ]
        for r in sorted(convert_to_hypervolume(results), key=lambda result: result.configuration)
    )
    columns = "problem", "algorithm", "seed", "best", "evals", "time", "stop"
    print_table("", columns, rows, range(2, 6))


def print_failures(results: Sequence[Result]) -> None:
    """Print the failed runs to stderr, grouped by error message."""
    failed = group_by((r for r in results if r.status == "failed"), lambda result: result.message)
    for message, runs in list(failed.items())[:_MAX_PRINTED_FAILURES]:
        first = runs[0]
        more = f" (and {len(runs) - 1} more like it)" if len(runs) > 1 else ""
        header = (
            f"rofw: {first.algorithm_label} on {first.problem_label}, seed {first.seed}, failed"
        )
        print(printable(f"{header}{more}:\n{message.rstrip()}"), file=sys.stderr)
    if len(failed) > _MAX_PRINTED_FAILURES:
        print(f"rofw: {sum(map(len, failed.values())):,} runs failed in total", file=sys.stderr)
