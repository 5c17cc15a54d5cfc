"""Figures of metrics over a run, and of the time to a target."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.plotting.bands import compute_band
from rofw.analysis.plotting.curves import draw_band
from rofw.analysis.plotting.panels import add_panels
from rofw.analysis.plotting.style import LineStyles, escape_label, label_axes, set_log_scale
from rofw.analysis.ranking import find_time_to_target
from rofw.analysis.summary import (
    compute_median_metric,
    get_declared_metrics,
    group_metrics_by_quantity,
)
from rofw.engine.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RunsByLabel = Mapping[str, Sequence[Result]]
_SPLIT_DASHES = (":", "--", "-.", "-")


def draw_metric(
    ax: "Axes", groups: RunsByLabel, styles: LineStyles, quantity: str, title: str, x: str
) -> "Axes":
    """Draw the declared metrics of `quantity`, each with its own dash style. The last is solid.

    With several metrics, such as one for each data split, each algorithm has its own panel.
    """
    all_results = [result for runs in groups.values() for result in runs]
    metrics = group_metrics_by_quantity(all_results)[quantity][-len(_SPLIT_DASHES) :]
    dashes = _SPLIT_DASHES[: len(metrics) - 1] + _SPLIT_DASHES[-1:]
    has_panels = len(metrics) > 1 and len(groups) > 1
    panels = add_panels(ax, list(groups)) if has_panels else [ax] * len(groups)
    for curve_index, (panel, (label, runs)) in enumerate(zip(panels, groups.items(), strict=True)):
        for declared, dash in zip(metrics, dashes, strict=True):
            is_last = declared is metrics[-1]
            if curve := compute_band(runs, x, declared.name, log=True, spread=styles.spread):
                line_style = {**styles.get_line_style(label), "linestyle": dash}
                if len(metrics) > 1:
                    line_style["marker"] = ""
                if not is_last:  # more than one band per algorithm is unreadable
                    curve = curve._replace(low=curve.median, high=curve.median)
                draw_band(panel, curve, label if is_last else "", line_style, curve_index)
                ax.update_datalim(panel.dataLim.get_points())
    if len(metrics) > 1:
        for declared, dash in zip(metrics, dashes, strict=True):
            legend_label = escape_label(declared.split or declared.name)
            ax.plot([], [], color="black", linestyle=dash, label=legend_label)
    baselines = [
        m
        for m in get_declared_metrics(all_results)
        if (m.role, m.quantity) == ("baseline", quantity)
    ]
    if baselines and (level := compute_median_metric(all_results, baselines[-1].name)) is not None:
        for panel in dict.fromkeys(panels):
            panel.axhline(level, color="grey", linewidth=2.5, alpha=0.4)
        ax.plot([], [], color="grey", linewidth=2.5, alpha=0.4, label="baseline")
    set_log_scale(ax, "x")
    return label_axes(ax, x, quantity, title)


def draw_ecdf(
    ax: "Axes", groups: RunsByLabel, styles: LineStyles, target: float, title: str
) -> "Axes":
    """Draw each group's empirical cumulative distribution of the evaluations to reach `target`.

    Unsuccessful runs stay in the denominator, so a curve may end below 1.
    """
    for label, runs in groups.items():
        times = np.sort([find_time_to_target(result, target, "evaluations")[1] for result in runs])
        times = times[np.isfinite(times)]
        end = max(result.evaluations for result in runs)
        fractions = np.array([*range(len(times) + 1), len(times)]) / len(runs)
        line_style = {**styles.get_line_style(label), "markevery": [-1]}
        start = times[0] if len(times) else end / 2
        ax.step(
            [start, *times, end], fractions, where="post", label=escape_label(label), **line_style
        )
    set_log_scale(ax, "x")
    ax.set_ylim(-0.04, 1.04)
    return label_axes(ax, "evaluations", "fraction of successful runs (ECDF)", title)
