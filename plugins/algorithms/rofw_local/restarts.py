"""The `restart` trace reading of hill climbers, and the report's figure of it."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import rofw

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def initialize_readings(run: rofw.Run) -> tuple[str, ...]:
    """Declare a climb's readings, and return their names.

    Under constraints a climb follows the penalized `cost`, which the trace's `current` omits.
    """
    names = ("restart", "cost") if run.problem.constrained else ("restart",)
    run.readings(*names)[0] = 0
    return names


def make_restart_charts(runs: Sequence[rofw.Result]) -> list[rofw.Chart]:
    """Return a chart for each algorithm whose first run restarted."""
    first_runs = {run.design.algorithm_entry or run.algorithm_label: run for run in reversed(runs)}
    return [
        rofw.Chart(
            f"{label} restarts", f"The climbs of seed {run.seed}.", partial(_plot_climbs, run)
        )
        for label, run in reversed(first_runs.items())
        if "restart" in run.trace and np.nanmax(run.trace["restart"], initial=0) > 0
    ]


def _plot_climbs(run: rofw.Result, ax: "Axes") -> None:
    """Plot the value of each climb by iteration, and highlight the climb that found the best."""
    trace, sign = run.trace, 1 if run.sense == "min" else -1
    x = trace["iteration"]
    is_penalized = "cost" in trace
    values = sign * trace["cost"] if is_penalized else trace.current
    current, best = (np.where(abs(y) < rofw.WORST, y, np.nan) for y in (values, trace.best))
    climbs = [trace["restart"] == n for n in np.unique(trace["restart"]) if not np.isnan(n)]
    for climb_index, rows in enumerate(climbs):
        label = "" if climb_index else "every climb"
        ax.plot(x[rows], current[rows], color="0.6", lw=1, marker=".", ms=2, label=label)
    best_climb_rows = trace["restart"] == run.at_best("restart")
    ax.plot(x[best_climb_rows], current[best_climb_rows], lw=2, label="best climb")
    ax.plot(x, best, color="black", lw=0.8, ls="--", label="best so far")
    y_label = (run.objective_label or "value") + (", with penalties" if is_penalized else "")
    rofw.label_axes(ax, "iteration", y_label, f"{run.problem_label}: {run.algorithm_label}")
