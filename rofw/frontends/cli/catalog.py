"""`rofw list` and `rofw show`."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rofw.frontends.cli.options import plugin_option

if TYPE_CHECKING:
    from rofw.utils.params import Parameterized

_KIND_BY_PLURAL = {
    "problems": "problem",
    "algorithms": "algorithm",
    "observers": "observer",
    "studies": "study",
}


@click.command("list")
@click.argument("what", required=False, type=click.Choice([*_KIND_BY_PLURAL, "plugins"]))
@plugin_option
def list_installed(what: str | None, plugins: tuple[str, ...]) -> None:
    """List the installed problems, algorithms, observers, studies or plugins."""
    from rofw.frontends.cli.summary import print_table
    from rofw.host import get_host, load_plugin

    for path in plugins:
        load_plugin(path)
    if what == "plugins":
        rows = (
            (
                p.name,
                p.version,
                "off" if p.load_error else "ok",
                p.load_error or ", ".join(p.provided_names),
            )
            for p in get_host().plugins
        )
        print_table("", ("plugin", "version", "state", "provides"), rows)
    else:
        for kind in [_KIND_BY_PLURAL[what]] if what else _KIND_BY_PLURAL.values():
            items = get_host().catalog[kind].items()
            print_table(
                "", (kind, "summary"), ((name, get_summary_line(item)) for name, item in items)
            )


def get_summary_line(item: type["Parameterized"] | str | Path) -> str:
    """Return the one-line summary of a plugin class, or of the study file at the path `item`."""
    from rofw.study.planning.definition import StudyDefinition

    if isinstance(item, type):
        return item.get_summary()
    return str(StudyDefinition.from_source(item).values.get("description", "")).partition("\n")[0]


@click.command()
@click.argument("name")
@plugin_option
def show(name: str, plugins: tuple[str, ...]) -> None:
    """Show the description and parameters of NAME, or the TOML of a bundled study."""
    from rofw.frontends.cli.summary import print_table
    from rofw.host import get_host, load_plugin
    from rofw.utils.errors import make_unknown_name_error
    from rofw.utils.files.text import read_text
    from rofw.utils.formatting import printable

    for path in plugins:
        load_plugin(path)
    catalog = {kind: get_host().catalog[kind] for kind in _KIND_BY_PLURAL.values()}
    items_by_kind = {kind: items[name] for kind, items in catalog.items() if name in items}
    if not items_by_kind:
        raise make_unknown_name_error(
            "name", name, (n for items in catalog.values() for n in items)
        )
    for kind, item in items_by_kind.items():
        if kind == "study":
            click.echo(read_text(item), nl=False)
            continue
        click.echo(printable(f"{name} ({kind})\n\n{format_description(item)}\n"))
        if rows := make_parameter_rows(item):
            print_table("", PARAMETER_COLUMNS, rows)


PARAMETER_COLUMNS = ("parameter", "default", "meaning")


def format_description(item: type["Parameterized"]) -> str:
    """Return the docstring of the plugin class `item`, with its supported spaces and files."""
    lines = [inspect.cleandoc(item.__doc__ or "")]
    if requires := getattr(item, "requires", ()):
        from rofw.model.spaces.capabilities import describe_capabilities

        lines.append(f"It requires {describe_capabilities(requires)}.")
    spaces = getattr(item, "spaces", ())
    if spaces and not (requires and spaces[0].__name__ == "Space"):
        names = {"Space": "all", "Integers": "Bits, Integers"}
        lines.append(
            "Spaces: " + ", ".join(names.get(s.__name__, s.__name__) for s in spaces) + "."
        )
    if getattr(item, "several_objectives", False):
        lines.append("It also supports multi-objective problems.")
    if extensions := getattr(item, "extensions", ()):
        lines.append(f"Instance file extensions: {', '.join(extensions)}.")
    return "\n\n".join(lines)


def make_parameter_rows(item: type["Parameterized"]) -> list[tuple[str, str, str]]:
    """Return a row of `PARAMETER_COLUMNS` for each parameter of `item`, with `optimum` last."""
    from rofw.study.planning.notation import format_value

    rows = []
    for p in sorted(item.get_parameters().values(), key=lambda p: p.name == "optimum"):
        default = (
            "required" if p.is_required else "" if p.default is None else format_value(p.default)
        )
        accepts = "" if p.type_description == "a value" else f" ({p.type_description})"
        rows.append((p.name, default, p.help + accepts))
    return rows
