"""The public plotting functions for results."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from rofw.analysis.hypervolumes import HYPERVOLUME, convert_to_hypervolume
from rofw.analysis.plotting.curves import draw_curves, plot_runs
from rofw.analysis.plotting.style import FIGURE_SIZE, LineStyles, Spread
from rofw.analysis.study_result import as_study
from rofw.engine.results.result import Result
from rofw.utils.containers import group_by
from rofw.utils.params import validate_argument

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_PANELS = 24


def make_line_styles(algorithms: Mapping[str, str], spread: Spread) -> LineStyles:
    """Return the styles for `algorithms`, which maps labels to algorithm names."""
    return LineStyles(validate_argument("band", spread, Spread)).assign_colours(algorithms)


def _resolve_y_column(runs: list[Result], y: str) -> str:
    return HYPERVOLUME.name if y == "best" and any(run.objectives for run in runs) else y


def plot_curves(
    results: Iterable[Result],
    x: str = "evaluations",
    y: str = "best",
    ax: "Axes | None" = None,
    log_x: bool | None = None,
    band: Spread = "quartiles",
) -> "Axes":
    """Plot each algorithm's convergence curve on one problem, with the spread of its runs shaded.

    Parameters
    ----------
    results
        The runs, all of one problem.
    x
        "evaluations", "iterations" or "seconds".
    y
        A trace column, or "gap". For a multi-objective problem, "best" is the hypervolume.
    ax
        The Matplotlib axes to draw on. By default, those of a new pyplot figure.
    log_x
        Whether the x axis is logarithmic. By default chosen from the data.
    band
        "quartiles" (median and interquartile range), "sd" (mean and standard deviation), "range"
        (median, minimum and maximum) or "none" (median only).

    Returns
    -------
    Axes
        The axes with the plot.
    """
    runs = convert_to_hypervolume(as_study(results).results)
    styles = make_line_styles({run.algorithm_label: run.algorithm for run in runs}, band)
    return plot_runs(runs, x, _resolve_y_column(runs, y), ax, styles, log_x)


def plot_study(
    results: Iterable[Result], x: str = "evaluations", y: str = "best", band: Spread = "quartiles"
) -> "Figure":
    """Plot one panel of `plot_curves` for each problem, up to 24.

    Parameters
    ----------
    results
        A study, or any iterable of results.
    x
        "evaluations", "iteration" or "seconds".
    y, band
        As in `plot_curves`.

    Returns
    -------
    Figure
        A new Matplotlib figure.
    """
    from matplotlib.figure import Figure

    traced = [
        result for result in convert_to_hypervolume(as_study(results).results) if len(result.trace)
    ]
    problems = list(group_by(traced, lambda result: result.problem_label).items())[:_MAX_PANELS]
    column_count = max(1, min(3, len(problems)))
    row_count = max(1, math.ceil(len(problems) / column_count))
    figure = Figure(
        (FIGURE_SIZE[0] * column_count, FIGURE_SIZE[1] * row_count), layout="constrained"
    )
    styles = make_line_styles({run.algorithm_label: run.algorithm for run in traced}, band)
    for panel_index, (label, runs) in enumerate(problems, start=1):
        groups = group_by(runs, lambda result: result.algorithm_label)
        draw_curves(
            figure.add_subplot(row_count, column_count, panel_index),
            groups,
            styles,
            x,
            _resolve_y_column(runs, y),
            label,
        )
    return figure
