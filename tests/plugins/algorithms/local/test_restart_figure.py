"""The restart chart of a hill climber."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import rofw


@pytest.mark.parametrize("name", ["rhc", "hill"])
def test_constrained_climbs_are_drawn_at_their_penalized_values(name):
    weights = np.arange(1.0, 13)
    # The penalty is so low that every climb ends with all items: 78 - 0.5 * (12 - 8).
    problem = rofw.Problem(
        lambda x: x @ weights,
        rofw.Bits(12),
        "max",
        constraint=lambda x: x.sum() - 8,
        penalty=0.5,
        infeasible_value=0,
    )
    result = rofw.optimize(problem, rofw.get_algorithm(name, restarts=3), evals=2000, seed=0)
    [chart] = (c for title, c in rofw.charts_of([result]).items() if title.endswith("restarts"))
    chart.draw(ax := Figure().add_subplot())
    peaks = [np.nanmax(line.get_ydata()) for line in ax.lines[:4]]
    assert peaks == pytest.approx([76] * 4, abs=1)  # the trace may skip the last step of a climb
