"""Convergence plots: trace columns over the course of a run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from rofw.analysis.plotting.bands import AXES, Band, TracedRun, compute_band
from rofw.analysis.plotting.style import (
    LineStyles,
    ensure_axes,
    escape_label,
    get_axis_label,
    get_value_label,
    label_axes_verbatim,
    set_log_scale,
)
from rofw.model.problems.metrics import Metric
from rofw.model.problems.optimum import find_known_optimum
from rofw.utils.containers import group_by
from rofw.utils.errors import InputError, make_unknown_name_error

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PlottableRun(TracedRun, Protocol):
    """The part of `Result` that a convergence plot needs."""

    @property
    def problem_label(self) -> str: ...
    @property
    def algorithm_label(self) -> str: ...
    @property
    def best(self) -> float | None: ...
    @property
    def declared_metrics(self) -> Sequence[Metric]: ...
    @property
    def objective_label(self) -> str: ...


def plot_runs(
    results: Iterable[PlottableRun],
    x: str,
    y: str,
    ax: "Axes | None",
    styles: LineStyles,
    log_x: bool | None = None,
) -> "Axes":
    """Validate the user's `results`, `x` and `y`, and call `draw_curves`."""
    results = [result for result in results if len(result.trace)]
    problems = list(dict.fromkeys(result.problem_label for result in results))
    if len(problems) != 1:
        raise InputError(f"expected the runs of one problem, got {len(problems)}: see plot_study")
    x = "iteration" if x == "iterations" else x
    columns = {"gap", *(name for result in results for name in result.trace)}
    for name, choices in ((x, AXES), (y, columns)):
        if name not in choices:
            raise make_unknown_name_error("column", name, choices)
    groups = group_by(results, lambda result: result.algorithm_label)
    return draw_curves(ensure_axes(ax), groups, styles, x, y, problems[0], log_x)


def draw_band(
    ax: "Axes", curve: Band, label: str, line_style: dict[str, Any], curve_index: int
) -> None:
    """Draw `curve` with its band. `curve_index` offsets the markers, to avoid overlaps."""
    marker_spacing = (0.03 * (curve_index % 5), 0.15) if len(curve.x) > 2 else None
    ax.plot(
        curve.x,
        curve.median,
        label=label and escape_label(label),
        markevery=marker_spacing,
        **line_style,
    )
    ax.fill_between(curve.x, curve.low, curve.high, color=line_style["color"], alpha=0.15, lw=0)


def draw_curves(
    ax: "Axes",
    groups: Mapping[str, Sequence[PlottableRun]],
    styles: LineStyles,
    x: str,
    y: str,
    title: str,
    log_x: bool | None = None,
) -> "Axes":
    """Draw one aggregated curve per group. Scales follow the data, unless `log_x` is set."""
    all_results = [result for runs in groups.values() for result in runs]
    # A metric with the role "score" is cumulative, and its slope is only readable on linear axes.
    is_score = any((m.name, m.role) == (y, "score") for m in all_results[0].declared_metrics)
    if log_x is None:
        log_x = not is_score and (x == "seconds" or max(r.trace[x][-1] for r in all_results) > 300)
    axis_labels = get_axis_label(x), get_value_label(y, all_results[0].objective_label)
    medians = []
    for curve_index, (label, runs) in enumerate(groups.items()):
        if curve := compute_band(runs, x, y, log_x, spread=styles.spread):
            draw_band(ax, curve, label, styles.get_line_style(label), curve_index)
            medians.append(curve.median)
    if not medians:
        ax.text(
            0.5,
            0.5,
            _describe_missing_data(all_results, y),
            ha="center",
            va="center",
            transform=ax.transAxes,
        )
        ax.set(xticks=[], yticks=[])
        return label_axes_verbatim(ax, *axis_labels, title)
    optimum = find_known_optimum(all_results) if y in ("best", "current") else None
    if log_x:
        set_log_scale(ax, "x")
    values = np.concatenate(medians)
    has_wide_range = values.min() > 0 and values.max() / 300 > values.min()
    if y in AXES or (
        has_wide_range and not is_score and (y == "gap" or all_results[0].sense == "min")
    ):
        set_log_scale(ax, "y")
    if optimum is not None and (optimum > 0 or ax.get_yscale() == "linear"):
        ax.axhline(optimum, color="black", linewidth=0.8, linestyle=(0, (1, 2)), label="optimum")
    return label_axes_verbatim(ax, *axis_labels, title)


def _describe_missing_data(runs: Sequence[PlottableRun], y: str) -> str:
    if y == "gap" and find_known_optimum(runs) is None:
        return "the optimum is not known"
    if all(result.best is None for result in runs):
        return "no feasible solution was found"
    return f"most runs have no feasible, finite {escape_label(get_axis_label(y))}"
