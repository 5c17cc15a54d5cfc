"""The figure of a tuning race."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.plotting.bands import compute_spread, replace_huge_with_inf
from rofw.analysis.plotting.style import COLOURS, get_axis_label, label_axes
from rofw.analysis.tuning import TuningResult
from rofw.engine.results.chart import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def make_race_chart(title: str, tuning_result: TuningResult) -> Chart:
    caption = "Each configuration's median and interquartile range."
    return Chart("race", caption, partial(_draw_race, title, tuning_result))


def _draw_race(title: str, tuning_result: TuningResult, ax: "Axes") -> None:
    candidates = tuning_result.candidates
    low, medians, high = np.hstack(
        [
            compute_spread(np.c_[replace_huge_with_inf(np.array(r.values))], "quartiles")
            for r in candidates
        ]
    )
    positions = np.arange(1, len(candidates) + 1)
    rounds = np.array([r.round_count for r in candidates])
    for colour_index, round_number in enumerate(range(rounds.max(), 0, -1)):
        is_in_round = (rounds == round_number) & np.isfinite(medians)
        round_colour = COLOURS[colour_index % len(COLOURS)]
        label = (
            "final round" if round_number == rounds.max() else f"eliminated in round {round_number}"
        )
        ax.vlines(
            positions[is_in_round],
            low[is_in_round],
            high[is_in_round],
            color=round_colour,
            lw=1,
            alpha=0.5,
        )
        ax.scatter(
            positions[is_in_round],
            medians[is_in_round],
            s=12,
            color=round_colour,
            lw=0,
            label=label,
        )
    defaults = [
        index for index, candidate in enumerate(candidates) if candidate.label == "defaults"
    ]
    ax.scatter(
        positions[defaults],
        medians[defaults],
        s=70,
        facecolor="none",
        edgecolor="black",
        label="defaults",
    )
    ax.locator_params("x", integer=True)
    label_axes(ax, "rank in the race", get_axis_label(tuning_result.metric_name), title)
