"""`rofw explain`."""

import json
from typing import Any

import click

from rofw.frontends.cli.options import (
    ENTRY_METAVAR,
    layout_options,
    make_single_option,
    parse_layout_options,
    plugin_option,
)


@click.command()
@click.option(
    "-p",
    "--problem",
    "problems",
    multiple=True,
    required=True,
    metavar=ENTRY_METAVAR,
    help="As for rofw run.",
)
@make_single_option(
    "--evals", metavar="N", help="Evaluation budget.  [default: from the problem size]"
)
@make_single_option(
    "--seconds", type=float, metavar="S", help="Time limit in seconds.  [default: 30]"
)
@make_single_option("--seed", type=int, metavar="S", help="[default: 0]")
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print the measures as JSON. Write HTML only with --out or --figures.",
)
@make_single_option("--out", metavar="FILE.html", help="Output HTML file.  [default: explain.html]")
@layout_options
@plugin_option
def explain(problems: tuple[str, ...], as_json: bool, out: str | None, **cli_options: Any) -> None:
    """Analyze a problem's fitness landscape, and recommend a type of search algorithm."""
    import attrs

    from rofw.analysis.landscape.explain import explain as analyze_landscape
    from rofw.analysis.reports.landscapes import make_landscape_section
    from rofw.analysis.reports.options import ReportOptions
    from rofw.analysis.reports.report import filter_sections, prepare_outputs, write_page
    from rofw.frontends.cli.headless import reserve_stdout
    from rofw.host import load_plugin
    from rofw.study.planning.definition import StudyDefinition
    from rofw.study.planning.notation import parse_entry, parse_value
    from rofw.study.planning.plan import make_plan
    from rofw.utils.formatting import printable

    for path in cli_options["plugins"]:
        load_plugin(path)
    cli_options["evals"] = cli_options["evals"] and parse_value(cli_options["evals"])
    options = {
        key: cli_options[key]
        for key in ("evals", "seconds", "seed")
        if cli_options[key] is not None
    }
    layout = ReportOptions.create(parse_layout_options(cli_options))
    page_path = out or "explain.html"
    should_write_page, sections = out or cli_options["figures"] or not as_json, []
    with reserve_stdout(reserved=as_json) as stream:
        plan = make_plan(
            StudyDefinition({}).replace_values(problems=list(map(parse_entry, problems)))
        )
        inputs = dict.fromkeys(plan.inputs, "a file that the problem reads")
        if should_write_page:
            prepare_outputs(page_path, cli_options["figures"], layout, inputs)
        for job in (configuration.job for configuration in plan.configurations):
            for objective in list(job.problem.objective_senses) or [""]:
                label = " ".join(filter(None, [job.info.problem_label, objective]))
                explanation = attrs.evolve(
                    analyze_landscape(job.problem, objective=objective or None, **options),
                    problem=label,
                )
                sections.append(make_landscape_section(label, explanation))
                text = printable("\n  ".join([label, *explanation.sentences]) + "\n")
                print(json.dumps(explanation.to_dict()) if as_json else text, file=stream)
        if should_write_page:
            written_path = write_page(
                filter_sections(sections, layout),
                page_path,
                cli_options["figures"],
                layout,
                inputs,
                title="Landscapes",
            )
            print(printable(f"Open {written_path.resolve()}"))
