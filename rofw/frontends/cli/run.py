"""`rofw run` and `rofw tui`."""

import sys
from typing import Any

import click

from rofw.frontends.cli.options import (
    build_definition,
    make_single_option,
    parse_execution_options,
    store_options,
    study_options,
)


@click.command()
@study_options
@store_options
@make_single_option(
    "--tune",
    type=int,
    metavar="N",
    help="First tune each algorithm on each problem with N configurations, on other seeds.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each run.")
@make_single_option(
    "--save", metavar="FILE", help="Write the best solution, one item on each line."
)
@make_single_option("--report", metavar="FILE.html", help="Write a report at the end.")
@click.option("--explain", is_flag=True, help="Add each problem's landscape to that report.")
@click.option("--dry-run", is_flag=True, help="Validate the study and print its size.")
def run(
    as_json: bool, save: str | None, report: str | None, dry_run: bool, **cli_options: Any
) -> int:
    """Run a study, or algorithms on problems.

    STUDY is a TOML file, or the name of a bundled study. -p and -a replace its problems and its
    algorithms.
    """
    from rofw.frontends.cli import headless

    with headless.reserve_stdout(reserved=as_json) as out:
        if cli_options["explain"] and not report:
            raise click.UsageError("--explain adds to a report: give --report too")
        definition = build_definition(cli_options)
        if cli_options["tune"] is not None:
            definition = definition.replace_values(tune=cli_options["tune"])
        plan = headless.make_plan(
            definition.replace_values(explain=True) if cli_options["explain"] else definition
        )
        options = parse_execution_options(cli_options)
        if dry_run:
            headless.print_plan_size(plan, out if as_json else None)
            return 0
        return headless.execute_plan(plan, options, out if as_json else None, save, report)


@click.command()
@study_options
@store_options
def tui(**cli_options: Any) -> int:
    """Watch runs live in a terminal UI. It takes the arguments of `rofw run`."""
    from rofw.utils.errors import InputError

    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise InputError("the TUI needs a terminal. Without one, use rofw run.")
    from rofw.frontends.tui.app import launch_tui

    should_start = bool(cli_options["study"] or cli_options["problems"])
    return launch_tui(
        build_definition(cli_options),
        parse_execution_options(cli_options),
        should_start,
        is_study=bool(cli_options["study"]),
    )
