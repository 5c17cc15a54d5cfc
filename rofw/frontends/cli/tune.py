"""`rofw tune`."""

import itertools
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rofw.frontends.cli.options import (
    build_definition,
    make_single_option,
    parse_execution_options,
    store_options,
    study_options,
)

if TYPE_CHECKING:
    from rofw.analysis.tuning import TuningResult
    from rofw.engine.results.result import Result
    from rofw.study.planning.definition import StudyDefinition
    from rofw.study.planning.plan import Plan

_DEFAULT_DRAW_COUNT = 48
_DEFAULT_VALIDATION_SEED_COUNT = 20
_MAX_PRINTED_CANDIDATES = 12
_STUDY_FILE_HEADER = "# Written by rofw tune.\n"


@click.command()
@study_options
@store_options
@make_single_option(
    "--figure",
    default="race.png",
    show_default=True,
    metavar="FILE",
    help="Plot of the race, as PNG, PDF or SVG.",
)
@make_single_option(
    "--out",
    metavar="FILE.toml",
    help="Study file with the tuned parameters.  [default: tuned.toml]",
)
@click.option(
    "--over",
    multiple=True,
    metavar="KEY=VALUES",
    help="What to tune: a range (t0=0.1..10) or a list (population=[20,50]). "
    "By default, the ranges that the algorithm declares.",
)
@click.option("--grid", is_flag=True, help="Try every combination, not random draws.")
@make_single_option(
    "--draws",
    type=click.IntRange(1),
    help=f"Number of random configurations.  [default: {_DEFAULT_DRAW_COUNT}]",
)
def tune(
    over: tuple[str, ...],
    grid: bool,
    draws: int | None,
    figure: str,
    out: str | None,
    **cli_options: Any,
) -> int:
    """Tune an algorithm by racing, then evaluate the winner and the defaults on unseen seeds.

    --seeds is the number of unseen seeds (default 20). Both phases are stored as studies.
    """
    import attrs

    from rofw.analysis.reports.options import ReportOptions
    from rofw.analysis.reports.race import make_race_chart
    from rofw.analysis.reports.report import save_figure
    from rofw.analysis.tuning import Race
    from rofw.frontends.cli.headless import make_progress_observers
    from rofw.frontends.cli.summary import print_failures
    from rofw.study.execution.execute import check_files
    from rofw.study.execution.plan_series import PlanSeries
    from rofw.study.planning.notation import parse_value
    from rofw.utils.errors import InputError
    from rofw.utils.formatting import printable
    from rofw.utils.params import validate_argument

    if not cli_options["study"] and not (cli_options["problems"] and cli_options["algorithms"]):
        raise InputError("name a problem and an algorithm, as in rofw tune -p tsp:n=50 -a ga")
    if cli_options["seed"] is not None:
        raise InputError("a race needs many seeds, so it takes no --seed")
    if grid and draws:
        raise InputError("give --grid or --draws, not both")
    validation_seed_count = validate_argument(
        "seeds",
        parse_value(cli_options["seeds"] or str(_DEFAULT_VALIDATION_SEED_COUNT)),
        int,
        low=1,
    )
    ranges = dict(map(_parse_range, over))
    options = attrs.evolve(parse_execution_options(cli_options), isolates_user_code=True)
    series = PlanSeries(options, make_progress_observers)
    study_ids = series.study_ids
    if out and Path(out).suffix.lower() != ".toml":
        raise InputError(f"--out {out}: its name must end in .toml")
    if Path(figure).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--figure {figure}: its name must end in .png, .pdf or .svg")

    def run_plan(plan: "Plan") -> Sequence["Result"]:
        """Run one round of the race, and add its runs to the stored study of the same name."""
        outputs = [(f"--figure {path}", path) for path in figure_paths]
        check_files(plan, options, [*outputs, (f"--out {study_path}", study_path)])
        results = series.run_plan(plan)
        if all(result.status == "failed" for result in results):
            print_failures(results)
            raise click.exceptions.Exit(1)
        return results

    definition = build_definition(cli_options)
    if not definition.values.get("algorithms"):
        raise InputError("the study has no algorithm to tune: name one with -a")
    study_path = Path(out) if out else _choose_study_path(definition)
    races = [(e["name"], Race(definition, e)) for e in definition.values["algorithms"]]
    candidate_lists = [
        race.generate_candidates(ranges, None if grid else draws or _DEFAULT_DRAW_COUNT)
        for _, race in races
    ]
    figure_paths = [Path(figure)]
    figure_paths += [
        Path(figure).with_stem(f"{Path(figure).stem}-{i + 1}") for i in range(1, len(races))
    ]
    winners = []
    for (name, race), candidates, path in zip(races, candidate_lists, figure_paths, strict=True):
        study_ids.clear()
        tuning_result = race.run(candidates, validation_seed_count, run_plan)
        winners.append(tuning_result.winner)
        _print_race(tuning_result)
        _print_validation(name, tuning_result)
        save_figure(make_race_chart(next(iter(study_ids)), tuning_result), ReportOptions(), [path])
        message = f"The race is plotted in {path}"
        if options.store:
            message += f", and stored as studies {' and '.join(map(str, study_ids.values()))}"
        click.echo(printable(f"{message}."), err=True)
    _write_study_file(study_path, definition, winners, validation_seed_count)
    command = f"rofw run {shlex.quote(str(study_path))}"
    click.echo(printable(f"To run the tuned parameters: {command}"), err=True)
    return 0


def _choose_study_path(definition: "StudyDefinition") -> Path:
    """Return tuned.toml, or a numbered name if that is the input or a file of the user's."""
    path = Path("tuned.toml")
    for number in itertools.count(2):
        if not path.exists() or (
            path.is_file()
            and path.resolve() != definition.file
            and path.read_bytes().startswith(_STUDY_FILE_HEADER.encode())
        ):
            break
        path = Path(f"tuned-{number}.toml")
    return path


def _write_study_file(
    path: Path,
    definition: "StudyDefinition",
    winners: Sequence[Mapping[str, object]],
    seed_count: int,
) -> None:
    """Write `definition` with one of `winners` for each algorithm, and the validation seeds."""
    import attrs

    from rofw.analysis.tuning import FIRST_VALIDATION_SEED
    from rofw.study.planning.entries import format_study_file
    from rofw.utils.files.output import write_file

    algorithms = [
        {key: entry[key] for key in ("name", "label", "problems", "budget") if key in entry}
        | {key: value for key, value in winner.items() if value is not None}  # TOML has no null
        for entry, winner in zip(definition.values["algorithms"], winners, strict=True)
    ]
    values = {k: v for k, v in definition.values.items() if k not in ("tune", "description")}
    tuned = attrs.evolve(definition, values={**values, "algorithms": algorithms})
    seeds = f"{FIRST_VALIDATION_SEED}..{FIRST_VALIDATION_SEED + seed_count - 1}"
    text = format_study_file(tuned.override_budget_and_seeds({}, seeds), path)
    write_file(path, _STUDY_FILE_HEADER + text)


def _parse_range(text: str) -> tuple[str, list[object] | tuple[float, float]]:
    """Parse an `--over` argument into (parameter name, list of choices or (low, high))."""
    from rofw.study.planning.notation import parse_value
    from rofw.utils.errors import InputError

    key, _, values = text.partition("=")
    if isinstance(choices := parse_value(values), list):
        return key, choices
    bounds = tuple(map(parse_value, values.split("..")))
    are_numbers = all(isinstance(end, int | float) and abs(end) < 1e300 for end in bounds)
    if len(bounds) != 2 or not are_numbers or bounds[0] > bounds[1]:
        raise InputError(f"--over {text}: give a range (t0=0.1..10) or a list (population=[20,50])")
    return key, bounds


def _print_race(tuning_result: "TuningResult") -> None:
    """Print the top-ranked configurations, the last-ranked one and the defaults."""
    from rofw.analysis.reports.problem_tables import format_with_spread
    from rofw.frontends.cli.summary import print_table

    rows = [
        [
            str(rank),
            str(r.round_count),
            str(len(r.values)),
            format_with_spread(r.values, "quartiles"),
            r.label,
        ]
        for rank, r in enumerate(tuning_result.candidates, 1)
        if rank <= _MAX_PRINTED_CANDIDATES
        or rank == len(tuning_result.candidates)
        or r.label == "defaults"
    ]
    title = (
        f"Raced {len(tuning_result.candidates):,} configurations in {tuning_result.run_count:,} "
        f"runs, by {tuning_result.metric_name}"
    )
    print_table(
        title,
        ("rank", "rounds", "runs", "median (interquartile range)", "configuration"),
        rows,
        range(4),
    )


def _print_validation(name: str, tuning_result: "TuningResult") -> None:
    """Print the results on unseen seeds, and the `-a` option that selects the winner."""
    from rofw.frontends.cli.summary import print_failures, print_summary
    from rofw.study.planning.notation import format_entry
    from rofw.utils.formatting import printable

    click.echo("On unseen seeds:\n")
    print_failures(tuning_result.validation_results)
    print_summary(tuning_result.validation_results, 0)
    click.echo(
        printable(
            f"The winner of the race:\n-a {shlex.quote(format_entry(name, tuning_result.winner))}"
        )
    )
