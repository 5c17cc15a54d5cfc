"""Figures across problems. Their lengths are in em, so that they suit any size of figure."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.plotting.legend import add_legend
from rofw.analysis.plotting.style import LineStyles, escape_label, label_axes, set_log_scale
from rofw.analysis.suite.comparison import AlgorithmComparison
from rofw.analysis.suite.profiles import Curves, ProblemProgress, compute_median_gaps
from rofw.utils.containers import Array
from rofw.utils.formatting import brief, numeral

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHARACTER_WIDTH = 0.52  # in em, at the size "small"
_PANEL_WIDTH, _PANEL_HEIGHT = 11.5, 9.0  # in em
# A panel's plot area, as fractions of the panel.
_PLOT_LEFT, _PLOT_BOTTOM, _PLOT_WIDTH, _PLOT_HEIGHT = 0.25, 0.16, 0.72, 0.68
_ZERO_MARGIN = 0.1  # the fraction of a logarithmic axis between zero and the lowest positive value


def _get_width_in_em(ax: "Axes") -> float:
    import matplotlib

    return float(72 * ax.figure.bbox.width / ax.figure.dpi / matplotlib.rcParams["font.size"])


def compute_diagram_height(comparison: AlgorithmComparison, width: float) -> float:
    return 5 + 1.4 * len(comparison.average_ranks)


def draw_critical_difference(
    ax: "Axes", comparison: AlgorithmComparison, styles: LineStyles
) -> "Axes":
    """Draw a row for each algorithm's average rank, under a bar for each clique."""
    ranks, cliques = comparison.average_ranks, comparison.cliques
    bar_heights = [-0.8 - 0.4 * index for index in range(len(cliques))][::-1]
    top = min(bar_heights, default=-0.3) - 0.5
    for row, (label, rank) in enumerate(ranks.items()):
        style = styles.get_line_style(label)
        ax.plot([0.8, rank, rank], [row, row, top], color=style["color"], linewidth=0.8)
        ax.plot(rank, row, color=style["color"], marker=style["marker"], markersize=5)
    for clique, height in zip(cliques, bar_heights, strict=True):
        ends = ranks[clique[0]], ranks[clique[-1]]
        ax.plot([ends[0] - 0.02, ends[1] + 0.02], [height] * 2, color="black", linewidth=2.5)
    labels = [escape_label(f"{label} ({rank:.2f})") for label, rank in ranks.items()]
    ax.set_yticks(range(len(ranks)), labels, size="small")
    ax.set_xticks(range(1, len(ranks) + 1, math.ceil(len(ranks) / 12)))
    ax.set(xlim=(0.8, len(ranks) + 0.2), ylim=(len(ranks) - 0.4, top), xlabel="average rank")
    ax.xaxis.set_label_position("top")
    ax.xaxis.tick_top()
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set_bounds(1, len(ranks))
    return ax


def draw_fractions(ax: "Axes", curves: Curves, styles: LineStyles, x: str, y: str) -> "Axes":
    """Draw step functions with values from 0 to 1, on a logarithmic x axis."""
    for index, (label, fractions) in enumerate(curves.values.items()):
        style = {**styles.get_line_style(label), "markevery": (0.03 * (index % 5), 0.15)}
        ax.step(curves.x, fractions, where="post", label=escape_label(label), **style)
    set_log_scale(ax, "x")
    ax.set_ylim(-0.03, 1.03)
    return label_axes(ax, x, y)


def draw_rank_map(
    ax: "Axes", ranks: Array, problems: Sequence[str], algorithms: Sequence[str]
) -> "Axes":
    """Draw `ranks`, which has a row per problem, as a heat map with a narrow column per problem."""
    table = np.ma.masked_invalid(ranks.T)
    image = ax.imshow(table, cmap="Blues_r", vmin=1, vmax=1.1 * len(algorithms), aspect="auto")
    ax.set_facecolor("0.6")  # visible where an algorithm has no runs
    step = math.ceil(len(problems) / (1.55 * _get_width_in_em(ax)))
    labels = map(escape_label, problems[::step])
    ax.set_xticks(range(0, len(problems), step), labels, size="xx-small", rotation=90)
    ax.set_yticks(range(len(algorithms)), map(escape_label, algorithms), size="small")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    colour_bar = ax.figure.colorbar(image, ax=ax, label="rank", fraction=0.03, pad=0.01)
    colour_bar.set_ticks([1, len(algorithms)])
    colour_bar.ax.set_ylim(len(algorithms), 1)
    return ax


def _count_panel_columns(panel_count: int, width: float) -> int:
    return max(1, min(panel_count, int(width / _PANEL_WIDTH)))


def compute_panels_height(panel_count: int, width: float) -> float:
    return 2 + _PANEL_HEIGHT * math.ceil(panel_count / _count_panel_columns(panel_count, width))


def _scale_gaps(gaps: Array) -> tuple[Array, dict[float, str]]:
    """Return `gaps` on a logarithmic scale from 0 to 1 that includes zero, and its tick labels."""
    positive = gaps[(gaps > 0) & np.isfinite(gaps)]
    if not positive.size:
        return np.where(gaps == 0, 0.0, np.nan), {0.0: "0"}
    low, high = float(positive.min()), float(positive.max())
    start = _ZERO_MARGIN if (gaps == 0).any() else 0.0
    heights = np.interp(np.log(np.maximum(gaps, low)), np.log([low, high]), [start, 1])
    ticks = {0.0: "0"} | ({start: numeral(low, 2)} if low < high else {})
    ticks[1.0] = numeral(high, 2)
    ticks = {
        y: text if len(text) < 7 else f"{high if y == 1 else low:.0e}" for y, text in ticks.items()
    }
    return np.where(np.isfinite(gaps), np.where(gaps == 0, 0.0, heights), np.nan), ticks


def draw_panels(ax: "Axes", problems: Mapping[str, ProblemProgress], styles: LineStyles) -> "Axes":
    """Draw a small convergence plot for each of `problems`.

    The panels share `ax`, because Matplotlib takes many times longer for axes of their own.
    """
    from matplotlib.collections import LineCollection

    column_count = _count_panel_columns(len(problems), width := _get_width_in_em(ax))
    max_title_length = int(width / column_count / _CHARACTER_WIDTH)
    lines: dict[str, list[Array]] = {}
    frames = []

    def add_text(position: Array, text: str, ha: str, va: str, size: str = "xx-small") -> None:
        x, y = position
        ax.text(x, y, escape_label(text), ha=ha, va=va, size=size, in_layout=False)

    for index, (title, progress) in enumerate(problems.items()):
        row, column = divmod(index, column_count)
        origin = np.array([column + _PLOT_LEFT, _PLOT_BOTTOM - row - 1])
        extent = np.array([_PLOT_WIDTH, _PLOT_HEIGHT])
        frames.append(origin + extent * [[0, 1], [0, -0.03], [1, -0.03]])
        curves = compute_median_gaps(progress)
        heights, ticks = _scale_gaps(np.array(list(curves.values.values())))
        xs = np.log(curves.x) / np.log(curves.x[-1])
        for label, ys in zip(curves.values, heights, strict=True):
            lines.setdefault(label, []).append(origin + extent * np.c_[xs, ys])
        for y, text in ticks.items():
            add_text(origin + extent * [-0.02, y], text, "right", "center")
        add_text(origin + extent * [0, -0.06], "1", "left", "top")
        add_text(origin + extent * [1, -0.06], brief(curves.x[-1]), "right", "top")
        size = "small" if len(title) <= 0.8 * max_title_length else "xx-small"
        add_text(origin + extent * [0.4, 1.04], title, "center", "bottom", size)
    ax.add_collection(LineCollection(frames, colors="0.4", linewidths=0.6))
    for label, segments in lines.items():
        style = styles.get_line_style(label)
        style.update(linewidth=1.0, markersize=3)
        points = np.vstack([np.vstack([segment, [np.nan] * 2]) for segment in segments])
        ends = np.cumsum([len(segment) + 1 for segment in segments]) - 2
        ax.plot(*points.T, label=escape_label(label), markevery=ends.tolist(), **style)
    ax.set(xlim=(0, column_count), ylim=(-math.ceil(len(problems) / column_count), 0))
    ax.set(xticks=[], yticks=[], xlabel="evaluations (log scale)", ylabel="median gap (log scale)")
    ax.spines[:].set_visible(False)
    add_legend(ax, lines_below=1)
    return ax
