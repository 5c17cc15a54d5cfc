"""`rofw report` and `rofw export`."""

from typing import Any

import click

from rofw.frontends.cli.options import (
    layout_options,
    make_single_option,
    parse_layout_options,
    plugin_option,
    store_option,
)

_study_option = make_single_option(
    "--study", help="Name or id of the study.  [default: the latest]"
)


@click.command()
@make_single_option(
    "--out", default="report.html", show_default=True, metavar="FILE.html", help="Output HTML file."
)
@click.option(
    "--list", "lists", is_flag=True, help="Only list the names of its figures and tables."
)
@click.option("--explain", is_flag=True, help="Add each problem's landscape, as rofw explain does.")
@make_single_option(
    "--band",
    type=click.Choice(["quartiles", "sd", "range", "none"]),
    help="The spread in curves and tables.  [default: quartiles]",
)
@click.option(
    "-a",
    "--algorithm",
    "algorithms",
    multiple=True,
    metavar="WORDS",
    help="Keep only the algorithm with this label, or those with these words. Repeatable.",
)
@click.option(
    "-p",
    "--problem",
    "problems",
    multiple=True,
    metavar="WORDS",
    help="Keep only the problem with this label, or those with these words. Repeatable.",
)
@make_single_option(
    "--baseline",
    metavar="LABEL",
    help="Count wins, ties and losses against this algorithm.  [default: the first]",
)
@layout_options
@store_option
@_study_option
@plugin_option
def report(
    out: str,
    lists: bool,
    explain: bool,
    algorithms: tuple[str, ...],
    problems: tuple[str, ...],
    baseline: str | None,
    store: str,
    study: str | None,
    **cli_options: Any,
) -> None:
    """Write a study's findings, figures, tables and statistical tests as one HTML page."""
    from rofw.analysis.reports.options import ReportOptions
    from rofw.analysis.reports.report import filter_sections, write_report
    from rofw.analysis.reports.sections import build_sections
    from rofw.analysis.selection import select_runs
    from rofw.analysis.study_result import load_study
    from rofw.host import load_plugin
    from rofw.utils.formatting import printable

    for path in cli_options["plugins"]:
        load_plugin(path)
    study_result, layout = load_study(store, study), parse_layout_options(cli_options)
    if lists:
        selected = select_runs(study_result, algorithms, problems)
        sections = build_sections(selected, explain=explain, baseline=baseline)
        for section in filter_sections(sections, ReportOptions.create(layout)):
            for name in section.names:
                click.echo(printable(name))
        return
    written_path = write_report(
        study_result,
        out,
        cli_options["figures"],
        explain=explain,
        algorithms=algorithms,
        problems=problems,
        baseline=baseline,
        **layout,
    )
    click.echo(printable(f"Open {written_path.resolve()}"))


@click.command()
@make_single_option(
    "--format", "kind", type=click.Choice(["csv", "ioh", "iohprofiler", "journals"]), default="csv"
)
@make_single_option(
    "--out", default="export", show_default=True, metavar="DIR", help="Output directory."
)
@store_option
@_study_option
def export(kind: str, out: str, store: str, study: str | None) -> None:
    """Write a study's runs and traces as CSV or for IOHprofiler, or the store's journals."""
    from rofw.analysis.reports.export import export_csv, export_journals
    from rofw.analysis.reports.ioh import export_ioh
    from rofw.analysis.study_result import load_study
    from rofw.study.store.journal import read_journals
    from rofw.study.store.store import Store
    from rofw.utils.errors import InputError
    from rofw.utils.formatting import printable

    with Store(store) as open_store:
        has_runs = any(listing.finished_count for listing in open_store.list_studies())
    journals = (
        read_journals(store) if kind == "journals" or (kind == "csv" and not has_runs) else {}
    )
    if kind == "journals" and (study or not journals):
        raise InputError(
            "--format journals takes no --study, because journals do not belong to a study"
            if study
            else f"{store} holds no journal"
        )
    if journals and not study:
        click.echo(printable(export_journals(journals, out)))
        return
    study_result = load_study(store, study)
    if not len(study_result):
        raise InputError(f"{study_result.name} has no finished run to export")
    for path in (export_csv if kind == "csv" else export_ioh)(study_result, out):
        click.echo(printable(path))
