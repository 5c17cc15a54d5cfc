"""The table of the algorithms' parameters, and the scatter plots of a sweep."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.entries import ComparisonEntry, rank_configurations
from rofw.analysis.plotting.bands import compute_spread, replace_huge_with_inf
from rofw.analysis.plotting.style import (
    MAX_VECTOR_POINTS,
    LineStyles,
    escape_label,
    get_value_label,
    label_axes_verbatim,
    set_log_scale,
)
from rofw.analysis.ranking import choose_ranking_metric, compute_final_costs
from rofw.analysis.reports.contents import ReportTable
from rofw.engine.results.result import Result
from rofw.host import get_host
from rofw.study.planning.notation import format_value
from rofw.utils.formatting import numeral

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LISTED_VALUES = 3


def _select_numbers(values: Iterable[object]) -> list[float]:
    return [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]


def sort_parameter_values(values: Iterable[object]) -> list[str]:
    """Return the distinct `values` as text: numbers in increasing order, then the others."""
    values = list(values)
    numbers = dict.fromkeys(map(format_value, sorted(_select_numbers(values))))
    return [*numbers, *sorted(set(map(format_value, values)) - numbers.keys())]


def _format_values(values: Sequence[object]) -> str:
    """Format the values of one parameter in several runs: all of them, or else their range."""
    distinct = list({repr(value): value for value in values}.values())
    texts, numbers = sort_parameter_values(distinct), _select_numbers(distinct)
    if len(texts) > 1 and len(numbers) == len(distinct):
        if len(texts) > _MAX_LISTED_VALUES:
            return f"{numeral(min(numbers), 4)} to {numeral(max(numbers), 4)}"
        return " or ".join(f"{number:.6g}" for number in sorted(numbers))
    suffix = " or …" if len(texts) > _MAX_LISTED_VALUES else ""
    return " or ".join(texts[:_MAX_LISTED_VALUES]) + suffix


def _describe_source(name: str, runs: Sequence[Result]) -> str:
    """Return where the value of parameter `name` in `runs` comes from."""
    if any(name in run.design.algorithm_varied for run in runs):
        return "swept"
    used, given = runs[0].algorithm_params, runs[0].given_params or runs[0].algorithm_params
    if name not in given or format_value(given[name]) != format_value(used.get(name)):
        return "resolved"
    algorithm = get_host().catalog["algorithm"].get(runs[0].algorithm)
    parameter = algorithm.get_parameters().get(name) if algorithm else None
    if parameter is None:
        return "–"
    return "default" if format_value(parameter.default) == format_value(given[name]) else "set"


def make_parameters_table(entries: Sequence[ComparisonEntry]) -> ReportTable | None:
    """Return the table of the parameter values that the runs of `entries` used."""
    rows = []
    for entry in entries:
        for name in dict.fromkeys(name for run in entry.runs for name in run.algorithm_params):
            runs = [run for run in entry.runs if name in run.algorithm_params]
            values = _format_values([run.algorithm_params[name] for run in runs])
            rows.append([entry.label, name, values, _describe_source(name, runs)])
    caption = (
        "The parameters of the compared runs. A resolved value was chosen by the algorithm, and "
        "may differ between runs. For a sweep, these are the selected configurations."
    )
    columns = ("algorithm", "parameter", "value", "source")
    return ReportTable("parameters", caption, columns, rows) if rows else None


def draw_parameter_scatter(
    ax: "Axes", entry: ComparisonEntry, key: str, styles: LineStyles, title: str
) -> "Axes":
    """Draw the final value of each configuration of `entry` against its parameter `key`."""
    configurations = {
        label: runs
        for label in rank_configurations(entry.configurations)
        if key in (runs := entry.configurations[label])[0].design.algorithm_varied
    }
    all_runs = [run for runs in configurations.values() for run in runs]
    column, sign = choose_ranking_metric(all_runs, for_selection=True)
    low, centre, high = np.hstack(
        [
            compute_spread(
                np.c_[replace_huge_with_inf(sign * compute_final_costs(runs, column, sign))],
                styles.spread,
            )
            for runs in configurations.values()
        ]
    )
    values = [runs[0].design.algorithm_varied[key] for runs in configurations.values()]
    x = np.array(_select_numbers(values), float)
    is_numeric = len(x) == len(values)
    if not is_numeric:
        categories = sort_parameter_values(values)
        x = np.array([categories.index(format_value(value)) for value in values], float)
        x += np.random.default_rng(0).uniform(-0.2, 0.2, len(x))
        rotation = 90 if sum(map(len, categories)) > 40 else 0
        ax.set_xticks(range(len(categories)), map(escape_label, categories), rotation=rotation)
        ax.set_xlim(-0.5, len(categories) - 0.5)
    colour, is_large = styles.get_colour(entry.label), len(x) > MAX_VECTOR_POINTS
    order = np.argsort(x)
    ax.vlines(x, low, high, color=colour, alpha=0.4, linewidth=1, rasterized=is_large)
    ax.plot(x[order], centre[order], "o", color=colour, ms=4, rasterized=is_large)
    ax.scatter(x[:1], centre[:1], s=110, c="none", ec="black", label="best configuration")
    if is_numeric and x.max() >= 30 * x.min() > 0:
        set_log_scale(ax, "x")
    elif is_numeric and all(isinstance(value, int) for value in values):
        ax.locator_params("x", integer=True)
    finite = centre[np.isfinite(centre)]
    if sign > 0 and len(finite) and finite.max() > 300 * finite.min() > 0:
        set_log_scale(ax, "y")
    return label_axes_verbatim(ax, key, get_value_label(column, all_runs[0].objective_label), title)
