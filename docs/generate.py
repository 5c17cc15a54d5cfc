"""Generate reference.md and api.md from the code. With --picture, also generate tui.svg."""

import asyncio
import functools
import inspect
import re
import sys
from pathlib import Path
from typing import Any

import attrs

import rofw.public
import rofw.testing
from rofw.frontends.cli.catalog import (
    PARAMETER_COLUMNS,
    format_description,
    get_summary_line,
    make_parameter_rows,
)
from rofw.host import get_host

DOCS_DIRECTORY = Path(__file__).parent
SECTION_HEADER = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)
SECTION_ENTRY = re.compile(r"^(\S.*)((?:\n {4}.*)+)", re.MULTILINE)

# Descriptions of the public constants, type aliases and objects that have no docstring.
NOTES = {
    "MOST_VARIABLES": "The maximum number of variables `n` in a space.",
    "hookimpl": "The decorator that marks a function as a plugin [hook](plugins.md#hooks).",
    "Picture": "The type of a solution's visualization: a `Drawing`, a `Grid` or `Bars`.",
    "SpaceCapability": "The type of the entries of `Algorithm.requires`: the name of a capability "
    "of `Space`.",
    "Requests": "The type of the generator that `Algorithm.search` returns.",
    "WORST": "The cost of an infinitely bad objective value. Every usable candidate has a lower "
    "cost.",
    "RANDOM_MOVE": "Returned by `propose` to evaluate a random move.",
    "RANDOM_SOLUTION": "Returned by `propose` to evaluate a new random solution.",
    "CANDIDATE": "Returned by `propose` to evaluate the solution in `walk.candidate`.",
    "OWN_MOVE": "Returned by `propose` to evaluate the move in `walk.move`.",
    "ROLLBACK": "Returned by `propose` to restore the solution saved by the latest `checkpoint`.",
    "ACCEPT": "Returned by `decide` to make the proposed candidate the current solution.",
    "REJECT": "Returned by `decide` to keep the current solution.",
    "ACCEPT_SHORTLISTED": "Returned by `decide` to apply the move that `shortlist` saved.",
    "Kernel": "The type of a function that may have the decorator `kernel`.",
    "Array": "The type of a NumPy array.",
    "Rng": "The type of the random number generator that kernels receive.",
    "one_blas_thread": "A context manager that limits BLAS to one thread, so that matrix products "
    "are bit-identical on machines of the same type, regardless of their core count.",
    "MISSING": "The lower-case cell texts that denote a missing value in a table.",
    "SPREADSHEETS": "The file extensions that `read_table` reads as spreadsheets.",
}


def render_reference() -> str:
    """Return reference.md, which documents the built-in plugins and their parameters."""
    built_in = {
        name
        for plugin in get_host().plugins
        if plugin.is_built_in
        for name in plugin.provided_names
    }
    lines = [
        "# Reference",
        "",
        "This page lists the built-in problems, algorithms and observers with their parameters,",
        "the bundled studies, and the strategies of `auto`. `docs/generate.py` generates it.",
    ]
    for kind, items in get_host().catalog.items():
        built_in_items = {name: item for name, item in items.items() if name in built_in}
        if kind == "strategy":
            lines += ["", "## Strategies", "", *_render_strategies(built_in)]
            continue
        if kind == "study":
            lines += ["", "## Studies", ""]
            lines += [
                f"- `{name}`: {get_summary_line(path)}" for name, path in built_in_items.items()
            ]
            continue
        lines += ["", f"## {kind.capitalize()}s", ""]
        lines.append(" · ".join(f"[{name}](#{name})" for name in built_in_items))
        if kind == "problem":
            lines += [
                "",
                "Every problem also accepts `optimum`, the optimal value, if it is known.",
            ]
        for name, item in built_in_items.items():
            lines += ["", f"### {name}", "", format_description(item)]
            if rows := [row for row in make_parameter_rows(item) if row[0] != "optimum"]:
                lines += ["", _format_table_row(PARAMETER_COLUMNS), "|---|---|---|"]
                lines += [_format_table_row((f"`{key}`", *cells)) for key, *cells in rows]
    return "\n".join([*lines, ""])


def _render_strategies(names: set[str]) -> list[str]:
    """Return a table of the strategies in `names`, summarized by their `search` docstrings."""
    rows = [
        (f"`{strategy.name}`", f"{strategy.priority:g}", inspect.getdoc(strategy.search))
        for strategy in rofw.list_strategies()
        if strategy.name in names
    ]
    return [
        "[`auto`](auto.md) runs those that apply in this order, until the budget is spent.",
        "",
        _format_table_row(("strategy", "priority", "plan")),
        "|---|---|---|",
        *(_format_table_row((*cells, doc.partition("\n")[0])) for *cells, doc in rows),
    ]


def _format_table_row(cells: tuple[str, ...]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def render_api() -> str:
    """Return api.md, with one section for each commented group of names in `rofw.public`."""
    source = inspect.getsource(rofw.public).partition("__all__ = [")[2]
    lines = [
        "# The Python interface",
        "",
        "This page documents every public name in `rofw` and `rofw.testing`. `docs/generate.py`",
        "generates it from the docstrings. In a signature, `...` replaces a complex default value.",
    ]
    for title, group in re.findall(r"^    # (.*)\n((?:    \".*\n)+)", source, re.MULTILINE):
        names = re.findall(r"\w+", group)
        lines += ["", f"## {title}"]
        for name in names:
            if name not in NOTES:
                lines += ["", f"### {name}", "", *_render_item(name, getattr(rofw, name))]
        if notes := [f"- `{name}`: {NOTES[name]}" for name in names if name in NOTES]:
            lines += ["", "### Other names", "", *notes]
    lines += ["", "## Plugin authors: testing"]
    for name in rofw.testing.__all__:
        item = getattr(rofw.testing, name)
        lines += ["", f"### {name}", "", *_render_item(f"testing.{name}", item)]
    return "\n".join([*lines, ""])


def _render_item(name: str, item: Any) -> list[str]:
    """Return the Markdown lines for the function or class `item`, including its public members."""
    if not (item.__doc__ and getattr(item, "__module__", "").startswith("rofw")):
        raise ValueError(f"{name} has no docstring of its own, so it needs an entry in NOTES")
    # A base class that is not public is documented with each of its public subclasses.
    classes = [
        cls
        for cls in getattr(item, "__mro__", ())
        if cls is item or (cls.__module__.startswith("rofw.") and cls.__name__ not in rofw.__all__)
    ]
    if name in ("Budget", "Delta", "Moves", "Metric"):  # users do not subclass these
        classes = [item]
    base_docstrings = [
        base.__doc__ for base in reversed(classes[1:]) if base.__name__ != "Validated"
    ]
    signature = _format_signature(item)
    lines = [f"`rofw.{name}{signature}`", "", _render_docstring(item.__doc__, *base_docstrings)]
    members = {key: value for cls in reversed(classes) for key, value in vars(cls).items()}
    for key, member in members.items():
        is_method = inspect.isfunction(member)
        is_property = isinstance(member, property | functools.cached_property)
        if (is_method or is_property) and key[0] != "_" and member.__doc__:
            signature = _format_signature(member) if is_method else ""
            lines += ["", f"**`.{key}{signature}`** {_render_docstring(member.__doc__)}"]
    return lines


def _render_docstring(*docstrings: str) -> str:
    """Convert `docstrings` to Markdown, merging their NumPy-style sections into one list each."""
    paragraphs, sections = [], {}
    for docstring in docstrings:
        description, *parts = SECTION_HEADER.split(inspect.cleandoc(docstring))
        if not (paragraphs and parts):  # a base class's parameters need no introduction
            paragraphs.append(description.strip())
        for title, body in zip(parts[::2], parts[1::2], strict=True):
            content = body if title == "Notes" else SECTION_ENTRY.sub(_format_entry, body)
            sections.setdefault(title, []).append(content.strip())
    for title, contents in sections.items():
        paragraphs += [f"*{title}*", "\n".join(contents)]
    return "\n\n".join(paragraphs)


def _format_entry(entry: re.Match[str]) -> str:
    """Format a match of `SECTION_ENTRY` (names, then an indented description) as a list item."""
    names, text = entry.groups()
    return f"- `{names.replace(', ', '`, `')}`: " + text.strip().replace("\n    ", "\n  ")


def _format_signature(item: Any) -> str:
    """Return the signature of `item` without annotations, or "" if it has no signature."""
    try:
        signature = inspect.signature(item.__init__ if attrs.has(item) else item)
    except (TypeError, ValueError):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty, default=_simplify_default(parameter.default))
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def _simplify_default(default: Any) -> Any:
    """Return `default` if it is absent or a simple literal, and otherwise `...`."""
    is_scalar = type(default) in (int, float, str, bool)
    return default if is_scalar or default in (None, (), inspect.Parameter.empty) else ...


async def capture_screenshot() -> str:
    """Run a TSP study in the TUI, and return the final screen as SVG."""
    from rofw.frontends.tui.app import RofwApp
    from rofw.study.execution.execute import ExecutionOptions
    from rofw.study.planning.definition import StudyDefinition
    from rofw.study.planning.plan import make_plan

    study = StudyDefinition.from_source("tour").replace_values(problems=[{"name": "tsp", "n": 120}])
    app = RofwApp(study, ExecutionOptions(store=None), make_plan(study))
    async with app.run_test(size=(132, 34)) as pilot:
        await pilot.pause(0.5)
        while not all(row.is_closed for row in app.screen.study_state.rows):
            await pilot.pause(0.2)
        app.clear_notifications()
        await pilot.press("down")
        await pilot.pause(0.5)
        svg = app.export_screenshot(title="rofw tui")
    # Remove the web font URLs, so that the SVG loads no external resources.
    return re.sub(r',\s*url\("http[^)]*\) format\([^)]*\)', "", svg)


if __name__ == "__main__":
    (DOCS_DIRECTORY / "reference.md").write_text(render_reference(), encoding="utf-8")
    (DOCS_DIRECTORY / "api.md").write_text(render_api(), encoding="utf-8")
    if "--picture" in sys.argv:
        (DOCS_DIRECTORY / "tui.svg").write_text(asyncio.run(capture_screenshot()), encoding="utf-8")
