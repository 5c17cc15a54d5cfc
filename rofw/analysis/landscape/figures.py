"""Figures of a landscape's features."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.landscape.features import LandscapeFeatures
from rofw.analysis.plotting.style import COLOURS, label_axes
from rofw.engine.results.chart import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def make_landscape_charts(features: LandscapeFeatures) -> Iterator[Chart]:
    if features.autocorrelations:
        yield Chart(
            "ruggedness",
            "Autocorrelation of the objective value along random walks.",
            partial(_draw_autocorrelation, features),
        )
    if len(features.sample.values) + len(features.optima.values) > 1 and features.best is not None:
        yield Chart(
            "local optima",
            "Distribution of the objective values of random solutions and of local optima.",
            partial(_draw_value_histograms, features),
        )
        yield Chart(
            "value against distance",
            "Fitness-distance plot: objective value against distance from the best solution found.",
            partial(_draw_fitness_distance, features),
        )
    if features.interactions is not None:
        yield Chart(
            "interactions",
            "Variable interactions (epistasis). A dark cell marks a non-additive pair.",
            partial(_draw_interaction_matrix, features),
        )


def _draw_autocorrelation(features: LandscapeFeatures, ax: "Axes") -> None:
    max_lag = 5 * (features.correlation_length or 0) + 5
    lags = [lag for lag in features.autocorrelations if lag <= max_lag]
    ax.plot(
        [0, *lags],
        [1, *map(features.autocorrelations.__getitem__, lags)],
        ".-",
        color=COLOURS[0],
        ms=3,
    )
    ax.axhline(0, color="0.5", lw=0.6)
    label_axes(ax, "lag (moves)", "autocorrelation", features.problem)


def _draw_value_histograms(features: LandscapeFeatures, ax: "Axes") -> None:
    all_values = np.concatenate(
        [features.sample.values, features.optima.values, [features.goal or 0.0]]
    )
    has_integer_bins = not (all_values % 1).any() and np.ptp(all_values) < 80
    edges = (
        np.arange(all_values.min() - 0.5, all_values.max() + 1)
        if has_integer_bins
        else np.histogram_bin_edges(all_values, 50)
    )
    for points, name, colour in zip(
        (features.sample, features.optima), ("random", "local optima"), COLOURS, strict=False
    ):
        if len(points.values):
            fractions = np.histogram(points.values, edges)[0] / len(points.values)
            ax.stairs(fractions, edges, fill=True, color=colour, alpha=0.6, label=name)
    name = "best found" if features.optimum is None else "optimum"
    ax.axvline(features.goal or 0.0, color="black", lw=0.8, ls=":", label=name)
    label_axes(ax, "objective value", "fraction of solutions", features.problem)


def _draw_fitness_distance(features: LandscapeFeatures, ax: "Axes") -> None:
    for points, name, colour in zip(
        (features.sample, features.optima), ("random", "local optima"), COLOURS, strict=False
    ):
        if len(points.values):
            ax.scatter(
                points.distances[:600],
                points.values[:600],
                s=8,
                color=colour,
                alpha=0.5,
                lw=0,
                label=name,
            )
    ax.scatter(
        [0], [features.best or 0.0], s=50, marker="*", color="black", lw=0, label="best found"
    )
    label_axes(ax, "distance from the best solution found", "objective value", features.problem)


def _draw_interaction_matrix(features: LandscapeFeatures, ax: "Axes") -> None:
    ax.imshow(np.asarray(features.interactions), cmap="Blues", vmin=-0.05, vmax=1.2)
    ax.locator_params(integer=True)
    label_axes(ax, "variable", "variable", features.problem).grid(visible=False)
