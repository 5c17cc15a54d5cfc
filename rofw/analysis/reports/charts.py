"""Figures of final results: heat maps, trends over a parameter, and pictures of solutions."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rofw.analysis.plotting.bands import compute_spread
from rofw.analysis.plotting.bars import draw_labelled_bars
from rofw.analysis.plotting.style import (
    COLOURS,
    MAX_VECTOR_POINTS,
    LineStyles,
    escape_label,
    label_axes_verbatim,
    set_log_scale,
)
from rofw.engine.results.result import Result
from rofw.model.evaluators.values import WORST
from rofw.model.problems.pictures import Bars, Drawing, Picture
from rofw.utils.containers import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_VECTOR_LINES = 20_000


def draw_heat_map(
    ax: "Axes",
    intensity: Array,
    texts: Sequence[Sequence[str]],
    rows: Sequence[object],
    columns: Sequence[object],
    names: tuple[str, str, str],
) -> "Axes":
    """Draw `texts` on cells shaded by `intensity`, from 0 (light) to 1 (dark).

    `names` holds the x label, the y label and the title.
    """
    import matplotlib

    ax.imshow(np.ma.masked_invalid(intensity), cmap="Blues", vmin=-0.1, vmax=1.15, aspect="auto")
    size = "small" if max(len(rows), len(columns)) <= 6 else "xx-small"
    for (row, column), level in np.ndenumerate(intensity):
        colour = "white" if level > 0.6 else "black"
        text = escape_label(texts[row][column])
        ax.text(
            column, row, text, ha="center", va="center", color=colour, size=size, in_layout=False
        )
    character_count = len(columns) * max(
        len(line) for name in columns for line in str(name).split("\n")
    )
    is_rotated = (
        character_count * 0.5 * matplotlib.rcParams["font.size"]
        > 60 * ax.figure.bbox.width / ax.figure.dpi
    )
    rotation: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_rotated else {}
    ax.set_xticks(range(len(columns)), map(escape_label, columns), size="small", **rotation)
    ax.set_yticks(range(len(rows)), map(escape_label, rows), size="small")
    ax.set(xlabel=escape_label(names[0]), ylabel=escape_label(names[1]))
    ax.set_title(escape_label(names[2]), fontsize="medium")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def compute_rank_intensity(costs: ArrayLike) -> Array:
    """Map `costs` by rank to 1 for the lowest and 0 for the highest. NaN stays NaN."""
    costs = np.array(costs, dtype=float)
    levels = np.unique(costs[~np.isnan(costs)])
    positions = np.searchsorted(levels, costs) / max(len(levels) - 1, 1)
    return np.where(np.isnan(costs), np.nan, 1 - positions)


def draw_trend(
    ax: "Axes",
    lines: Mapping[str, Mapping[float, Sequence[Result]]],
    styles: LineStyles,
    values: Mapping[str, Callable[[Result], float | None]],
    names: tuple[str, str, str],
    log_y: bool = False,
) -> "Axes":
    """Draw the centre and spread of the runs at each value of a parameter.

    `lines` maps a label and a parameter value to runs. `values` maps each quantity to a function
    that reads it from a run, and all quantities but the last are dotted. `names` holds the x label,
    the y label and the title.
    """
    for label, points in lines.items():
        for number, get_value in enumerate(values.values(), start=1):
            known = {
                x: [v for r in points[x] if (v := get_value(r)) is not None] for x in sorted(points)
            }
            known = {x: v for x, v in known.items() if v and np.abs(v).max() <= WORST}
            if not known:
                continue
            low, centre, high = np.hstack(
                [compute_spread(np.c_[v], styles.spread) for v in known.values()]
            )
            line_style, is_last = styles.get_line_style(label), number == len(values)
            if len(values) > 1:
                line_style["linestyle"] = "-" if is_last else ":"
            ax.plot(list(known), centre, label=escape_label(label) if is_last else "", **line_style)
            ax.vlines(list(known), low, high, color=line_style["color"], alpha=0.5, linewidth=1)
    if len(values) > 1:
        for number, name in enumerate(values, start=1):
            dash = "-" if number == len(values) else ":"
            ax.plot([], [], color="black", linestyle=dash, label=escape_label(name))
    all_x = [x for points in lines.values() for x in points]
    if min(all_x) > 0 and max(all_x) >= 30 * min(all_x):
        set_log_scale(ax, "x")
    if log_y:
        set_log_scale(ax, "y")
    return label_axes_verbatim(ax, *names)


def draw_picture(ax: "Axes", picture: Picture, title: str) -> "Axes":
    """Draw a solution's `picture`: a bar chart, a graph drawing or a grid."""
    from matplotlib.collections import LineCollection
    from matplotlib.colors import ListedColormap

    ax.set_title(escape_label("\n".join(filter(None, (title, picture.caption)))), fontsize="medium")
    if isinstance(picture, Bars):
        positions = np.arange(len(picture.heights))
        if picture.labels:
            draw_labelled_bars(ax, picture.heights, picture.labels)
        elif len(positions) > 100:
            is_large = len(positions) > MAX_VECTOR_POINTS
            ax.stairs(picture.heights, fill=True, color=COLOURS[0], rasterized=is_large)
        else:
            ax.bar(positions, picture.heights, color=COLOURS[0])
        if not picture.labels:
            ax.set(xlabel="variable", ylabel="value")
        ax.spines[["top", "right"]].set_visible(False)
        return ax
    if isinstance(picture, Drawing):
        for lines, colour in ((picture.lines, "0.35"), (picture.stressed, "#C1121F")):
            if lines is not None and len(lines):
                is_rasterized = len(lines) > _MAX_VECTOR_LINES
                segments = list(picture.points[lines])
                ax.add_collection(
                    LineCollection(segments, colors=colour, lw=0.8, rasterized=is_rasterized)
                )
        groups = np.zeros(len(picture.points), int) if picture.groups is None else picture.groups
        size, is_rasterized = max(0.2, min(30, 600 / len(groups))), len(groups) > MAX_VECTOR_POINTS
        colours = np.array(COLOURS)[groups % len(COLOURS)]
        x, y = picture.points.T
        ax.scatter(x, y, s=size, c=colours, zorder=2, lw=0, rasterized=is_rasterized)
        ax.set_aspect("equal")
    else:
        cells = picture.folded(math.ceil(math.sqrt(2 * picture.cells.size)))
        colour_map = ListedColormap(["white", "#C1121F", "0.9", *COLOURS])
        levels = np.where(cells > 0, (cells - 1) % len(COLOURS) + 1, cells)
        ax.imshow(levels, cmap=colour_map, vmin=-2.5, vmax=len(COLOURS) + 0.5, interpolation="none")
    ax.set_axis_off()
    return ax
