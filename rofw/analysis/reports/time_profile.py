"""The report's figures and table of where the search time goes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.entries import ComparisonEntry
from rofw.analysis.plotting.style import LineStyles, escape_label, label_axes, set_log_scale
from rofw.analysis.reports.contents import ReportSection, ReportTable
from rofw.analysis.time_profile import (
    CostModel,
    TimeProfile,
    compute_time_profile,
    describe_break_even,
    find_fastest_models,
    fit_cost_models,
)
from rofw.engine.results.chart import Chart
from rofw.utils.formatting import duration

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MIN_SECONDS = 1e-9
_MAX_BARS = 20


def make_time_parts(
    label: str, entries: Sequence[ComparisonEntry], target: float | None, styles: LineStyles
) -> ReportSection:
    """Return the findings, figures and table on the time of `entries`, on the problem `label`."""
    profiles = {e.label: profile for e in entries if (profile := compute_time_profile(e.runs))}
    if not profiles:
        return ReportSection(label)
    rows = [
        [name, duration(p.objective), duration(p.algorithm), f"{p.objective_fraction:.0%}"]
        for name, p in profiles.items()
    ]
    columns = "algorithm", "in the objective", "in the algorithm", "objective's fraction"
    caption = "Mean search time per evaluation. The objective includes constraints and deltas."
    table, findings, charts = ReportTable("time profile", caption, columns, rows), [], []
    if len(profiles) <= _MAX_BARS:
        charts.append(Chart("time profile", caption, partial(_draw_profiles, profiles, label)))
    if target is not None and len(models := fit_cost_models(entries, target)) > 1:
        findings.append(describe_break_even(models, target))
        caption = (
            "The expected time to the target if every evaluation had a given cost: ERT in "
            "evaluations, times the sum of that cost and the algorithm's time per evaluation. "
            "A marker shows the measured cost, and a vertical line a change of the fastest."
        )
        charts.append(Chart("break-even", caption, partial(_draw_models, models, styles, label)))
    return ReportSection(label, findings, charts=charts, tables=[table])


def _draw_profiles(profiles: Mapping[str, TimeProfile], title: str, ax: "Axes") -> "Axes":
    positions = np.arange(len(profiles))
    for part, offset, colour in (("objective", -0.2, "0.7"), ("algorithm", 0.2, "0.2")):
        seconds = [getattr(profile, part) for profile in profiles.values()]
        bars = ax.barh(positions + offset, seconds, 0.4, color=colour, label=f"in the {part}")
        ax.bar_label(bars, [*map(duration, seconds)], padding=2, fontsize="x-small")
    longest = max(max(profile) for profile in profiles.values())
    shortest = min(max(min(profile), _MIN_SECONDS) for profile in profiles.values())
    set_log_scale(ax, "x")
    ax.set_xlim(shortest / 3, 5 * max(longest, shortest))
    ax.set_yticks(positions, map(escape_label, profiles))
    ax.invert_yaxis()
    return label_axes(ax, "time per evaluation (s)", "", title)


def _draw_models(models: Sequence[CostModel], styles: LineStyles, title: str, ax: "Axes") -> "Axes":
    break_evens = [cost_range.min_seconds for cost_range in find_fastest_models(models)[1:]]
    landmarks = np.maximum([*break_evens, *(t for m in models for t in m.profile)], _MIN_SECONDS)
    for model in models:
        measured = max(model.profile.objective, _MIN_SECONDS)
        costs = np.sort([*np.geomspace(landmarks.min() / 3, 30 * landmarks.max(), 60), measured])
        ax.plot(
            costs,
            [*map(model.predict_seconds, costs)],
            label=escape_label(model.label),
            markevery=[int(costs.searchsorted(measured))],
            **styles.get_line_style(model.label),
        )
    for cost in break_evens:
        ax.axvline(cost, color="0.4", linewidth=0.7)
    set_log_scale(ax, "x")
    set_log_scale(ax, "y")
    return label_axes(ax, "cost of an evaluation (s)", "expected time to the target (s)", title)
