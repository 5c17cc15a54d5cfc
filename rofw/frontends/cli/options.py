"""The options that describe a study, shared by `run`, `tui` and `tune`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rofw.study.execution.execute import ExecutionOptions
    from rofw.study.planning.definition import StudyDefinition

Command = Callable[..., object]
Decorator = Callable[[Command], Command]
ENTRY_METAVAR = "NAME[:KEY=VALUE,...]"


def _compose_decorators(*decorators: Decorator) -> Decorator:
    def apply_decorators(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


def make_single_option(*names: str, default: str | None = None, **option_kwargs: Any) -> Decorator:
    """Return a single-valued click option that warns if it is repeated with different values.

    By default, click silently discards all values but the last.
    """

    def take_last_value(
        context: click.Context, option: click.Parameter, values: tuple[object, ...]
    ) -> object:
        if len(set(values)) > 1:
            click.echo(
                f"rofw: {option.opts[0]} takes one value, so only the last is used", err=True
            )
        return values[-1] if values else None

    defaults = () if default is None else (default,)
    return click.option(
        *names, multiple=True, default=defaults, callback=take_last_value, **option_kwargs
    )


plugin_option = click.option(
    "--plugin", "plugins", multiple=True, metavar="FILE", help="Use a Python file as a plugin."
)
store_option = make_single_option(
    "--store",
    default="rofw.db",
    show_default=True,
    metavar="PATH",
    help="Path of the result store.",
)
study_options = _compose_decorators(
    click.argument("study", required=False),
    click.option(
        "-p",
        "--problem",
        "problems",
        multiple=True,
        metavar=ENTRY_METAVAR,
        help="A problem, an instance file, or FILE.py:VARIABLE. Repeatable. "
        "A value such as [50,100] or 1..5 is a grid.",
    ),
    click.option(
        "-a",
        "--algorithm",
        "algorithms",
        multiple=True,
        metavar=ENTRY_METAVAR,
        help="An algorithm.",
    ),
    click.option(
        "-o", "--observer", "observers", multiple=True, metavar=ENTRY_METAVAR, help="An observer."
    ),
    make_single_option(
        "--evals", metavar="N", help="Evaluations for each run, such as 1e6 or '100*n'."
    ),
    make_single_option("--iterations", metavar="N", help="Iterations for each run."),
    make_single_option("--seconds", metavar="S", help="Search time for each run."),
    make_single_option("--target", metavar="VALUE", help="Stop a run when it reaches this value."),
    click.option(
        "--no-stop-at-optimum", is_flag=True, help="Continue after reaching a known optimum."
    ),
    make_single_option("--start", metavar="SOLUTION", help="Initial solution, such as [1,0,2]."),
    make_single_option("--seeds", metavar="N", help="Use the seeds 0 to N-1."),
    make_single_option("--seed", metavar="S", help="Use this one seed.  [default: 0]"),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="KEY=VALUE",
        help="Override a value of the study, such as budget.evals or sa.t0.",
    ),
    plugin_option,
    make_single_option(
        "--jobs", type=int, metavar="N", help="Processes.  [default: the usable cores]"
    ),
    make_single_option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler."),
)
store_options = _compose_decorators(
    store_option,
    click.option("--no-store", is_flag=True, help="Do not store or reuse runs."),
    click.option("--fresh", is_flag=True, help="Repeat runs that are already stored."),
    click.option(
        "--resume", is_flag=True, help="Also reuse stored runs of user-defined objectives."
    ),
)


_SCALE_CHOICE = click.Choice(["linear", "log"])
layout_options = _compose_decorators(
    make_single_option(
        "--figures", metavar="DIR", help="Also write each figure and table as files here."
    ),
    click.option(
        "--only",
        multiple=True,
        metavar="WORDS",
        help="Keep only figures and tables whose name contains these words. Repeatable.",
    ),
    make_single_option(
        "--formats",
        metavar="LIST",
        help="Any of png, pdf, svg, csv, md and tex.  [default: all but svg]",
    ),
    make_single_option(
        "--width",
        metavar="LENGTH",
        help="column, page, a number of inches, or a length such as 8.4cm.",
    ),
    make_single_option("--height", metavar="LENGTH", help="[default: derived from the width]"),
    make_single_option(
        "--font-size", type=float, metavar="POINTS", help="[default: 8 in a column, else 10]"
    ),
    make_single_option("--title", metavar="TEXT", help="Replace each figure's title. '' omits it."),
    *(
        make_single_option(f"--{a}label", metavar="TEXT", help=f"Label of the {a} axis.")
        for a in "xy"
    ),
    *(
        make_single_option(f"--{a}scale", type=_SCALE_CHOICE, help=f"Scale of the {a} axis.")
        for a in "xy"
    ),
    *(
        make_single_option(f"--{a}lim", metavar="LOW,HIGH", help=f"Limits of the {a} axis.")
        for a in "xy"
    ),
)


def parse_layout_options(cli_options: dict[str, Any]) -> dict[str, object]:
    """Return the figure layout's keyword arguments, parsed from `cli_options`."""
    from rofw.analysis.reports.options import ReportOptions
    from rofw.study.planning.notation import parse_value

    layout = {
        key: cli_options[key]
        for key in ReportOptions.get_parameters()
        if cli_options.get(key) not in (None, ())
    }
    list_keys = layout.keys() & {"formats", "xlim", "ylim"}
    return layout | {key: parse_value(f"[{layout[key].lower().strip('[]')}]") for key in list_keys}


def build_definition(cli_options: dict[str, Any]) -> "StudyDefinition":
    """Return the study that `cli_options` describe, or the default if they name no problem."""
    import attrs

    from rofw.host import get_host, load_plugin
    from rofw.study.planning.budgets import BUDGET_LIMIT_KEYS
    from rofw.study.planning.definition import StudyDefinition
    from rofw.study.planning.notation import CommandLineText, parse_entry, parse_value
    from rofw.utils.errors import InputError, prefix_errors

    for path in cli_options["plugins"]:
        load_plugin(path)
    if cli_options["study"] and get_host().find_family_for_file(Path(cli_options["study"])):
        raise InputError(f"{cli_options['study']} is a problem, not a study: put -p before it")
    if cli_options["study"] or not cli_options["problems"]:
        definition = StudyDefinition.from_source(
            cli_options["study"] or get_host().get_default("study")
        )
    else:
        definition = StudyDefinition({})
    if cli_options["problems"]:  # these keys describe the study's original problems
        remaining_values = {
            k: v for k, v in definition.values.items() if k not in ("description", "explain")
        }
        definition = attrs.evolve(definition, values=remaining_values)
    for key in ("problems", "algorithms", "observers", "plugins"):
        if cli_options[key]:
            added = [
                CommandLineText(text) if key == "plugins" else parse_entry(text)
                for text in cli_options[key]
            ]
            kept = definition.values.get(key, []) if key in ("observers", "plugins") else []
            definition = definition.replace_values(**{key: [*kept, *added]})
    for assignment in cli_options["settings"]:
        key, equals, value = assignment.partition("=")
        with prefix_errors(f"--set {assignment}"):
            if not equals:
                raise InputError("it must be KEY=VALUE")
            definition = definition.override_key(key.strip(), parse_value(value))
    if cli_options["start"] is not None:
        definition = definition.override_key("start", parse_value(cli_options["start"]))
    budget = {
        key: parse_value(cli_options[key])
        for key in (*BUDGET_LIMIT_KEYS, "target")
        if cli_options[key] is not None
    }
    if cli_options["no_stop_at_optimum"]:
        budget["stop_at_optimum"] = False
    if cli_options["seed"] is not None and cli_options["seeds"] is not None:
        raise InputError("give --seeds or --seed, not both")
    seeds = None if cli_options["seeds"] is None else parse_value(cli_options["seeds"])
    return definition.override_budget_and_seeds(
        budget, seeds if cli_options["seed"] is None else [parse_value(cli_options["seed"])]
    )


def parse_execution_options(cli_options: dict[str, Any]) -> "ExecutionOptions":
    """Return the store, parallelism and reuse options in `cli_options`."""
    from rofw.study.execution.execute import ExecutionOptions
    from rofw.utils.errors import InputError

    source = click.get_current_context().get_parameter_source("store")
    if cli_options["no_store"] and source is not click.core.ParameterSource.DEFAULT:
        raise InputError("give --store or --no-store, not both")
    forwarded = {key: cli_options[key] for key in ("jobs", "cluster", "fresh", "resume")}
    return ExecutionOptions(
        store=None if cli_options["no_store"] else cli_options["store"], **forwarded
    )
