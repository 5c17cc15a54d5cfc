"""The figures and the table of a problem with named variables."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.effects import VariableEffect, estimate_effects
from rofw.analysis.entries import ComparisonEntry
from rofw.analysis.plotting.bands import replace_huge_with_inf
from rofw.analysis.plotting.bars import draw_labelled_bars
from rofw.analysis.plotting.style import (
    COLOURS,
    MAX_VECTOR_POINTS,
    escape_label,
    label_axes_verbatim,
    set_log_scale,
)
from rofw.analysis.reports.contents import ReportTable
from rofw.analysis.summary import get_cost
from rofw.engine.results.chart import Chart
from rofw.engine.results.result import Result
from rofw.utils.formatting import format_variable_value
from rofw.utils.literals import format_literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_FIGURES = 12


def make_variable_charts(label: str, runs: Sequence[Result]) -> Iterator[Chart]:
    """Yield a figure of variable importance, and the objective against each important variable."""
    histories = [run.history for run in runs if run.history and run.history.variables]
    variable_effects = estimate_effects(histories)
    if not variable_effects:
        return
    caption = "Variable importance: the fraction of explained variance, over the sampled ranges."
    yield Chart(
        "which variables matter", caption, partial(_draw_importances, variable_effects, label)
    )
    best = min(runs, key=get_cost)
    for effect in variable_effects[:_MAX_FIGURES]:
        caption = f"Objective against {effect.name}. Points are evaluations, the star the best."
        yield Chart(
            f"value against {effect.name}", caption, partial(_draw_effect, effect, best, label)
        )


def _draw_importances(variable_effects: Sequence[VariableEffect], title: str, ax: "Axes") -> None:
    percentages = np.array([100 * effect.importance for effect in variable_effects])
    draw_labelled_bars(ax, percentages, [effect.name for effect in variable_effects])
    label_axes_verbatim(ax, ax.get_xlabel(), "importance (%)", title)


def _draw_effect(effect: VariableEffect, best: Result, title: str, ax: "Axes") -> None:
    positions = effect.variable_values
    if effect.labels:
        positions = positions + np.random.default_rng(0).uniform(-0.2, 0.2, len(positions))
        ax.set_xticks(range(len(effect.labels)), map(escape_label, effect.labels), size="small")
    values = replace_huge_with_inf(effect.objective_values)
    is_large = len(positions) > MAX_VECTOR_POINTS
    ax.plot(positions, values, ".", color=COLOURS[0], alpha=0.5, ms=4, rasterized=is_large)
    if best.solution and effect.name in best.solution:
        best_value = best.solution[effect.name]
        text = format_literal(best_value)
        if text in effect.labels or not effect.labels:
            position = effect.labels.index(text) if effect.labels else best_value
            ax.plot([position], [best.best or 0.0], "*", color=COLOURS[1], ms=11)
    if effect.kind == "log" and len(positions):
        set_log_scale(ax, "x")
    if len(positions) and effect.objective_values.max() > 300 * effect.objective_values.min() > 0:
        set_log_scale(ax, "y")
    label_axes_verbatim(ax, effect.name, best.objective_label or "objective value", title)


def make_variables_table(entries: Sequence[ComparisonEntry]) -> ReportTable | None:
    """Return the table of each entry's best solution, or None without named variables."""
    best_runs = [min(entry.runs, key=get_cost) for entry in entries]
    names = dict.fromkeys(
        n for best in best_runs if isinstance(best.solution, dict) for n in best.solution
    )
    rows = [
        [name, *(format_variable_value((best.solution or {}).get(name, "–")) for best in best_runs)]
        for name in names
    ]
    columns = ["variable", *(entry.label for entry in entries)]
    return (
        ReportTable("variables", "Each algorithm's best solution.", columns, rows) if rows else None
    )
