"""Aggregation of many runs into one curve: their median or mean, with a band for the spread."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rofw.analysis.plotting.style import Spread
from rofw.model.evaluators.values import WORST
from rofw.model.objective import Sense, get_sign
from rofw.utils.containers import Array

AXES = ("evaluations", "iteration", "seconds")
MAX_RUNS_PER_BAND = 300
SPREAD_DESCRIPTIONS = {
    "quartiles": "the median and the interquartile range",
    "sd": "the mean ± one standard deviation",
    "range": "the median and the full range",
    "none": "the median",
}


class TraceColumns(Protocol):
    """The part of `Trace` that plotting needs."""

    def __getitem__(self, name: str) -> Array: ...
    def __iter__(self) -> Iterator[str]: ...
    def __len__(self) -> int: ...


class TracedRun(Protocol):
    """A finished or running run that has a trace."""

    @property
    def trace(self) -> TraceColumns: ...
    @property
    def sense(self) -> Sense: ...
    @property
    def optimum(self) -> float | None: ...


class Band(NamedTuple):
    """A curve with the edges of its band. For the spread "sd", `median` holds the mean."""

    x: Array
    low: Array
    median: Array
    high: Array


def extract_series(run: TracedRun, x: str, y: str) -> tuple[Array, Array]:
    """Return the columns `x` and `y` of the trace, where `y` is not NaN. `y` may also be "gap"."""
    trace, column = run.trace, "best" if y == "gap" else y
    if column not in trace or (y == "gap" and run.optimum is None):
        return np.zeros(0), np.zeros(0)
    values = trace[column]
    if y == "gap":
        values = get_sign(run.sense) * (values - run.optimum)
    known = ~np.isnan(values)
    return trace[x][known], values[known]


def replace_huge_with_inf(values: Array) -> Array:
    """Replace magnitudes above `WORST` with infinity, since they would overflow the axis limits."""
    return np.where(np.abs(values) > WORST, np.copysign(np.inf, values), values)


def interpolate_previous(
    xs: Array, ys: Array, positions: Array | float, initial_value: float
) -> Array:
    """Evaluate the step function (`xs`, `ys`) at `positions`. The last value holds forever."""
    values: Array = np.concatenate([[initial_value], ys])[
        np.searchsorted(xs, positions, side="right")
    ]
    return values


def _interpolate_effort(xs: Array, ys: Array, grid: Array) -> Array:
    """Interpolate between the last rows of each `xs` value. The result is NaN outside the run."""
    is_last = np.append(xs[1:] != xs[:-1], True)
    return np.asarray(np.interp(grid, xs[is_last], ys[is_last], left=np.nan, right=np.nan))


def compute_band(
    runs: Sequence[TracedRun],
    x: str,
    y: str,
    log: bool,
    point_count: int = 150,
    spread: Spread = "quartiles",
) -> Band | None:
    """Aggregate `y` against `x` over `runs`, on a linear or `log` grid of `point_count` points.

    A run without a feasible solution counts as the worst, to avoid survivorship bias. Return None
    if the aggregate is nowhere finite.
    """
    runs = [run for run in runs[:MAX_RUNS_PER_BAND] if len(run.trace)]
    all_series = [extract_series(run, x, y) for run in runs]
    is_objective = y in ("best", "gap")
    lines = [(xs, ys) for xs, ys in all_series if len(xs) or is_objective]
    starts = [xs[xs > 0][0] if log and xs[-1] > 0 else xs[0] for xs, _ in lines if len(xs)]
    if not starts:
        return None
    first, last = min(starts), max(xs[-1] for xs, _ in lines if len(xs))
    grid = (np.geomspace if log and first > 0 else np.linspace)(first, last, point_count)
    if not log:  # values change fastest at the start, so add points there
        grid = np.union1d(grid, first + (last - first) * np.geomspace(1e-4, 0.05, point_count // 5))
    grid = np.unique(grid if x == "seconds" else np.rint(grid))
    worst = np.inf if y == "gap" else get_sign(runs[0].sense) * np.inf
    if y in AXES:  # effort grows between rows, and is undefined once a run has ended
        table = [_interpolate_effort(xs, ys, grid) for xs, ys in lines]
    else:
        table = [
            interpolate_previous(
                xs, replace_huge_with_inf(ys), grid, worst if is_objective else np.nan
            )
            for xs, ys in lines
        ]
    low, median, high = compute_spread(np.array(table), spread)
    is_finite = np.isfinite(median)
    if not is_finite.any():
        return None
    low, high = (np.where(np.isfinite(edge), edge, median) for edge in (low, high))
    return Band(grid[is_finite], low[is_finite], median[is_finite], high[is_finite])


def compute_spread(table: Array, spread: Spread) -> tuple[Array, Array, Array]:
    """Return the lower edge, centre and upper edge of each column of `table`, ignoring NaN."""
    if spread == "sd":
        with np.errstate(all="ignore"):
            counts = (~np.isnan(table)).sum(axis=0)
            mean = np.nansum(table / counts, axis=0) * (counts / counts)
            mean = np.where(
                np.fmin.reduce(table) == np.fmax.reduce(table), np.fmin.reduce(table), mean
            )
            deviation = np.hypot.reduce(np.nan_to_num(table - mean), axis=0, initial=0.0)
            deviation /= np.sqrt(np.maximum(counts - 1, 1))
        return mean - deviation, mean, mean + deviation
    lower_quantile = {"quartiles": 0.25, "range": 0.0, "none": 0.5}[spread]
    table = np.sort(table, axis=0)
    return (
        _compute_quantile(table, lower_quantile),
        _compute_quantile(table, 0.5),
        _compute_quantile(table, 1 - lower_quantile),
    )


def _compute_quantile(table: Array, probability: float) -> Array:
    """Return a quantile of each column of `table`, which is sorted with NaN last.

    `np.nanquantile` is slow, and returns NaN next to infinite values.
    """
    position = probability * np.maximum((~np.isnan(table)).sum(axis=0) - 1, 0)
    columns = np.arange(table.shape[1])
    below, above = (
        table[round_index(position).astype(int), columns] for round_index in (np.floor, np.ceil)
    )
    with np.errstate(invalid="ignore"):
        interpolated: Array = np.where(
            below == above, below, below + (position % 1) * (above - below)
        )
    return interpolated
