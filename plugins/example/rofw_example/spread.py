"""A figure for reports."""

from collections.abc import Sequence
from typing import Any

import rofw


def spread_chart(runs: Sequence[rofw.Result]) -> rofw.Chart:
    def draw(ax: Any) -> None:
        labels = list(dict.fromkeys(run.algorithm_label for run in runs))
        ax.plot([labels.index(run.algorithm_label) for run in runs], [r.best for r in runs], "o")
        rofw.label_axes(ax, "algorithm, in the study's order", "best", runs[0].problem_label)

    return rofw.Chart("spread", "The best value of each run.", draw)
