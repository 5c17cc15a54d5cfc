"""Pareto front plots: a scatter plot for up to three objectives, else parallel coordinates."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rofw.analysis.plotting.legend import add_legend
from rofw.analysis.plotting.style import (
    MAX_VECTOR_POINTS,
    LineStyles,
    escape_label,
    label_axes,
    set_log_scale,
)
from rofw.engine.results.front import Front
from rofw.utils.formatting import numeral

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LINES = 150
_ROTATED_LABEL_WIDTH = 12  # characters per line of a rotated label
_LOG_SCALE_RATIO = 100  # use a log axis if maximum / first quartile exceeds this


def draw_fronts(ax: "Axes", fronts: Mapping[str, Any], styles: LineStyles, title: str) -> "Axes":
    """Draw `fronts`, which maps labels to the `Front` objects of one problem.

    Return the axes, which replace `ax` if there are three objectives.
    """
    objectives = next(iter(fronts.values())).objectives
    names = [f"{name} ({sense})" for name, sense in objectives.items()]
    if not (fronts := {label: front for label, front in fronts.items() if len(front)}):
        ax.text(0.5, 0.5, "no feasible solution was found", ha="center", transform=ax.transAxes)
        return label_axes(ax, names[0], names[1], title)
    if len(names) > 3:
        return _draw_parallel_coordinates(ax, fronts, styles, names, title)
    known = next(iter(fronts.values())).known
    if len(names) == 3:
        figure, subplot_spec = ax.figure, ax.get_subplotspec()
        ax.remove()
        ax = figure.add_subplot(subplot_spec, projection="3d")
    elif known is not None:
        ax.scatter(known[:, 0], known[:, 1], s=2, color="0.6", lw=0, label="true Pareto front")
    untyped_ax: Any = ax  # Matplotlib's types know only two dimensions
    for label, front in fronts.items():
        line_style = styles.get_line_style(label)
        size = float(np.clip(1500 / len(front), 5, 25))
        untyped_ax.scatter(
            *front.values.T,
            s=size,
            color=line_style["color"],
            marker=line_style["marker"],
            lw=0,
            alpha=0.8,
            rasterized=len(front) > MAX_VECTOR_POINTS,
            label=escape_label(label),
        )
    if len(names) == 2:
        all_values = np.vstack([front.values for front in fronts.values()])
        for axis_letter, values in zip("xy", all_values.T, strict=True):
            if values.min() > 0 and values.max() > _LOG_SCALE_RATIO * np.quantile(values, 0.25):
                set_log_scale(ax, axis_letter)
        return label_axes(ax, names[0], names[1], title)
    ax.set(**dict(zip(("xlabel", "ylabel", "zlabel"), map(escape_label, names), strict=True)))
    ax.set_title(escape_label(title), fontsize="medium")
    ax.locator_params(nbins=4)
    ax.tick_params(labelsize="small", pad=0)
    add_legend(ax, lines_below=1)
    untyped_ax.view_init(25, 45)
    untyped_ax.set_box_aspect(None, zoom=0.88)
    return ax


def _draw_parallel_coordinates(
    ax: "Axes", fronts: Mapping[str, Front], styles: LineStyles, names: list[str], title: str
) -> "Axes":
    from matplotlib import rcParams

    all_values = np.vstack([front.values for front in fronts.values()])
    low, high, positions = all_values.min(axis=0), all_values.max(axis=0), np.arange(len(names))
    for label, front in fronts.items():
        normalized = (front.values[:: len(front) // _MAX_LINES + 1] - low) / np.maximum(
            high - low, 1e-300
        )
        colour = styles.get_line_style(label)["color"]
        ax.plot(positions, normalized.T, color=colour, lw=0.6, alpha=0.35)
        ax.plot([], [], color=colour, label=escape_label(label))
    for position in range(len(names)):
        ax.axvline(position, 0.09, 0.91, color="0.3", lw=0.8)
        for height, value, side in (
            (-0.02, low[position], "top"),
            (1.02, high[position], "bottom"),
        ):
            ax.text(position, height, numeral(value, 3), ha="center", va=side, size="small")
    characters_per_axis = (
        72 * ax.figure.bbox.width / ax.figure.dpi / len(names) / (0.55 * rcParams["font.size"])
    )
    is_rotated = max(len(word) for name in names for word in name.split()) > characters_per_axis
    width = _ROTATED_LABEL_WIDTH if is_rotated else int(characters_per_axis)
    lines = [textwrap.wrap(name, width, break_long_words=False) for name in names]
    label_height = max(
        max(map(len, label_lines)) / 2 if is_rotated else len(label_lines) for label_lines in lines
    )
    ax.set_xticks(
        positions, [escape_label("\n".join(label_lines)) for label_lines in lines], size="small"
    )
    ax.tick_params(length=0, labelrotation=90 if is_rotated else 0)
    ax.set(yticks=[], ylim=(-0.11, 1.11), xlim=(-0.4, len(names) - 0.6))
    ax.set_title(escape_label(title), fontsize="medium")
    add_legend(ax, lines_below=label_height)
    ax.spines[:].set_visible(False)
    return ax
