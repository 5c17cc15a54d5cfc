"""Log-log plots of costs against the problem size, with their fitted power laws."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.plotting.panels import add_panels
from rofw.analysis.plotting.style import (
    LineStyles,
    escape_label,
    label_axes_verbatim,
    set_log_scale,
)
from rofw.analysis.scaling import ProblemSeries, Quantity, ScalingPoint, fit_power_law

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXIS_LABELS: dict[Quantity, str] = {
    "evaluations": "evaluations",
    "ERT": "ERT (evaluations)",
    "search time": "search time (s)",
    "time per evaluation": "time per evaluation (s)",
}
_MAX_SIZE_TICKS = 8


def format_exponent(exponent: float) -> str:
    return f"{round(exponent, 2) + 0.0:.2f}"  # adding 0.0 turns -0.0 into 0.0


def _draw_points(
    ax: "Axes", points_by_label: Mapping[str, Sequence[ScalingPoint]], styles: LineStyles
) -> dict[str, str]:
    """Draw the points, hollow if censored, and the fitted lines. Return the legend's texts."""
    texts = {}
    for label, points in points_by_label.items():
        style = styles.get_line_style(label)
        for is_censored in {point.is_censored for point in points}:
            x, y = np.transpose([(p.size, p.value) for p in points if p.is_censored == is_censored])
            [markers] = ax.plot(x, y, **style)
            markers.set_linestyle("none")
            if is_censored:
                markers.set(fillstyle="none", markersize=6)
        texts[label] = f"{label} (no fit)"
        if fit := fit_power_law(points):
            sizes = np.array(fit.sizes, float)
            ax.plot(sizes, fit.coefficient * sizes**fit.exponent, markevery=[], **style)
            texts[label] = f"{label} (exponent {format_exponent(fit.exponent)})"
    return texts


def _add_legend_entries(
    ax: "Axes", texts: Mapping[str, str], styles: LineStyles, has_censored_points: bool
) -> None:
    if has_censored_points:  # first, so that a truncated legend includes it
        ax.plot([], [], "o", color="black", fillstyle="none", label="hollow: censored")
    for label, text in texts.items():
        ax.plot([], [], label=escape_label(text), **styles.get_line_style(label))


def _set_scales(ax: "Axes", sizes: Sequence[float], max_tick_count: int) -> None:
    """Make both axes logarithmic, with ticks at those `sizes` that are far enough apart."""
    set_log_scale(ax, "x")
    set_log_scale(ax, "y")
    ticks, min_ratio = [sizes[0]], (sizes[-1] / sizes[0]) ** (1 / max_tick_count)
    for size in sizes[1:]:
        if size >= min_ratio * ticks[-1]:
            ticks.append(size)
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])


def draw_scaling(
    ax: "Axes", series: ProblemSeries, quantity: Quantity, styles: LineStyles
) -> "Axes":
    """Draw `quantity` against the size, with each algorithm's exponent in the legend."""
    points = series.compute_points(quantity)
    is_censored = any(point.is_censored for line in points.values() for point in line)
    _add_legend_entries(ax, _draw_points(ax, points, styles), styles, is_censored)
    _set_scales(ax, series.sizes, _MAX_SIZE_TICKS)
    return label_axes_verbatim(ax, series.parameter, _AXIS_LABELS[quantity], series.title)


def draw_scaling_panels(
    ax: "Axes", all_series: Sequence[ProblemSeries], quantity: Quantity, styles: LineStyles
) -> "Axes":
    """Draw a panel of `quantity` against the size for each of `all_series`."""
    labels: dict[str, str] = {}
    is_censored = False
    panels = add_panels(ax, [series.title for series in all_series])
    for panel, series in zip(panels, all_series, strict=True):
        points = series.compute_points(quantity)
        is_censored |= any(point.is_censored for line in points.values() for point in line)
        labels |= {label: label for label in _draw_points(panel, points, styles)}
        ax.update_datalim(panel.dataLim.get_points())
    _add_legend_entries(ax, labels, styles, is_censored)
    ax.margins(0.12)
    _set_scales(ax, sorted({size for series in all_series for size in series.sizes}), 3)
    return label_axes_verbatim(ax, all_series[0].parameter, _AXIS_LABELS[quantity])
