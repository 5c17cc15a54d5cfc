"""`rofw study`: the studies in a store."""

import sys

import click

from rofw.frontends.cli.options import make_single_option, store_option

_study_name_argument = click.argument("name", required=False)


@click.group()
def study() -> None:
    """List, show, combine, rename and delete stored studies.

    Identify a study by its id or by its name. A name selects the latest study with that name.
    """


@study.command("list")
@store_option
def list_studies(store: str) -> None:
    """List the studies."""
    from rofw.frontends.cli.summary import print_table
    from rofw.study.store.store import Store

    with Store(store) as open_store:
        listings = open_store.list_studies()
    rows = (
        [
            str(s.id),
            s.name,
            s.started,
            f"{s.finished_count:,}",
            f"{s.failed_count:,}",
            f"{s.planned_count:,}",
        ]
        for s in listings
    )
    print_table("", ("id", "study", "started", "done", "failed", "planned"), rows, range(3, 6))


@study.command()
@_study_name_argument
@store_option
def show(name: str | None, store: str) -> None:
    """Show a study's configurations, and summarize its results."""
    from rofw.analysis.study_result import load_study
    from rofw.frontends.cli.summary import print_summary, print_table
    from rofw.study.planning.entries import select_non_default_params
    from rofw.study.planning.notation import format_entry
    from rofw.study.store.store import Store
    from rofw.utils.containers import group_by

    with Store(store) as open_store:
        study_id, study_name = open_store.find_study(name)
        planned = open_store.read_planned_runs(study_id)
    study_result, rows = load_study(store, study_id), []
    finished_runs = group_by(
        (r for r in study_result if r.status == "ok"), lambda result: result.configuration
    )
    for key, (first, *others) in group_by(planned, lambda info: info.configuration).items():
        params = select_non_default_params("problem", first.problem, first.problem_params)
        is_user_defined = not first.problem_params
        problem = first.problem_label if is_user_defined else format_entry(first.problem, params)
        if first.start_label not in problem:
            problem += f" from {first.start_label}"
        algorithm = format_entry(
            first.algorithm,
            select_non_default_params("algorithm", first.algorithm, first.given_params),
        )
        counts = f"{len(finished_runs.get(key, ())):,} of {1 + len(others):,}"
        rows.append([problem[:200], algorithm[:200], format_entry("", first.budget)[1:], counts])
    print_table(
        f"Study {study_id}: {study_name}",
        ("problem", "algorithm", "budget", "done"),
        rows,
        range(3, 4),
    )
    print_summary(study_result.results, 0)
    print_table("", ("software", "version"), study_result.software.items())


@study.command()
@_study_name_argument
@store_option
def runs(name: str | None, store: str) -> None:
    """List each of a study's runs."""
    from rofw.analysis.study_result import load_study
    from rofw.frontends.cli.summary import print_runs

    print_runs(load_study(store, name).results)


@study.command()
@click.argument("names", nargs=-1, required=True)
@make_single_option("--name", help="The new study's name.  [default: the NAMES, joined by +]")
@store_option
def combine(names: tuple[str, ...], name: str | None, store: str) -> None:
    """Combine studies into a new study. The originals are unchanged."""
    from rofw.study.store.editing import StoreEditor

    with StoreEditor(store) as editor:
        names_by_id = dict(map(editor.find_study, names))
        study_id = editor.combine_studies(
            list(names_by_id), name or " + ".join(dict.fromkeys(names_by_id.values()))
        )
    click.echo(f"Combined them into study {study_id}.")


@study.command()
@click.argument("name")
@click.argument("new_name")
@store_option
def rename(name: str, new_name: str, store: str) -> None:
    """Rename a study."""
    from rofw.study.store.editing import StoreEditor

    with StoreEditor(store) as editor:
        editor.rename_study(editor.find_study(name)[0], new_name)


@study.command()
@click.argument("names", nargs=-1, required=True)
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
@store_option
def delete(names: tuple[str, ...], yes: bool, store: str) -> None:
    """Delete studies, and the runs that no other study references."""
    from rofw.study.store.editing import StoreEditor
    from rofw.utils.errors import InputError
    from rofw.utils.formatting import printable

    with StoreEditor(store) as editor:
        names_by_id = dict(map(editor.find_study, names))
        description = printable(
            ", ".join(f"study {study_id} ({name})" for study_id, name in names_by_id.items())
        )
        if not yes and not sys.stdin.isatty():
            raise InputError(f"this would delete {description} permanently. Add --yes to confirm.")
        if yes or click.confirm(f"Delete {description} permanently?"):
            for study_id in names_by_id:
                editor.delete_study(study_id)
            click.echo(f"Deleted {description}.")
