"""The schedule of trace rows, and the assembly of the trace."""

import bisect
import functools
import math
from collections.abc import Mapping

import numpy as np

from rofw.engine.protocol.budget import UNLIMITED, BudgetUsage
from rofw.engine.results.trace import Trace
from rofw.engine.state.run_state import (
    BEST,
    BEST_ROW,
    CURRENT,
    EVALUATIONS,
    FIRST_READING,
    ITERATION,
    TARGET_ROW,
    RunState,
)
from rofw.utils.containers import Array

MAX_METRIC_ROWS = 49  # and one at the end
_RESERVED_NAMES = {
    *("iteration", "evaluations", "seconds", "best", "current", "gap"),
    *("run", "seed", "problem", "problem_label", "algorithm", "algorithm_label"),
}
_MAX_SCHEDULED_EVALS = 10**13


@functools.lru_cache(maxsize=64)
def make_trace_schedule(evals: int | None, is_multi_objective: bool = False) -> Array:
    """Return the evaluation counts that get a row: a few percent apart, at most 1% of `evals`.

    A multi-objective run gets only a few dozen rows, since each has a copy of the front.
    """
    growth_divisor, row_count = (2, 16) if is_multi_objective else (16 if evals else 24, 100)
    schedule = [1]
    while schedule[-1] < (evals or _MAX_SCHEDULED_EVALS):
        step = min(schedule[-1] // growth_divisor, (evals or UNLIMITED) // row_count)
        schedule.append(schedule[-1] + max(1, step))
    return np.array([*schedule, UNLIMITED])


@functools.lru_cache(maxsize=64)
def _select_metric_rows(rows: int, last_evaluation: int) -> tuple[int, ...]:
    """Return the trace rows that get metrics: evenly spaced, or geometric without a limit."""
    if last_evaluation < _MAX_SCHEDULED_EVALS or rows < 2 * MAX_METRIC_ROWS:
        return tuple(range(0, rows, math.ceil(rows / MAX_METRIC_ROWS)))
    counts = np.geomspace(1, _MAX_SCHEDULED_EVALS, MAX_METRIC_ROWS)
    return tuple(np.searchsorted(make_trace_schedule(None), counts).tolist())


class TraceRecorder:
    """Adds the time and the problem's metrics to the trace rows that the kernels write."""

    def __init__(self, run_state: RunState, reading_names: list[str]) -> None:
        self._run_state, self._reading_names = run_state, reading_names
        self._metric_rows = _select_metric_rows(
            len(run_state.trace.schedule) - 1, int(run_state.trace.schedule[-2])
        )
        self._metrics: dict[int, Mapping[str, object]] = {}
        self._times = {0: 0.0}
        self._times_around_best: dict[int, float] = {}
        self._last_timestamp = (0, 0.0)
        self._next_row_evaluation, self._metric_rows_reached = 1, 0

    def record_time(self, evaluations: int, seconds: float) -> None:
        """Record the time after a chunk. Times of rows inside the chunk are interpolated."""
        previous_evaluations, previous_seconds = self._last_timestamp
        if evaluations >= self._next_row_evaluation:
            self._times[previous_evaluations], self._times[evaluations] = previous_seconds, seconds
            self._next_row_evaluation = self._run_state.trace.state.next_evaluation
        elif self._run_state.best.state.found_at > previous_evaluations:
            self._times_around_best = {previous_evaluations: previous_seconds, evaluations: seconds}
        self._last_timestamp = evaluations, seconds

    def should_compute_metrics(self) -> bool:
        """Return whether the trace has reached a new metric row since the last call."""
        reached = bisect.bisect_left(self._metric_rows, int(self._run_state.trace.state.row_count))
        is_new, self._metric_rows_reached = reached > self._metric_rows_reached, reached
        return is_new

    def get_next_row_evaluation(self, with_metrics: bool) -> int:
        """Return the evaluation count of the next trace row, or of the next with metrics."""
        index = int(self._run_state.trace.state.row_count)
        if with_metrics:
            index = next((row for row in self._metric_rows if row >= index), -1)
        return int(self._run_state.trace.schedule[index])

    def add_metrics(self, evaluations: int, metrics: Mapping[str, object]) -> None:
        self._metrics[evaluations] = metrics

    def list_improvements(self, best: float) -> Trace:
        """Return the count and the value at each new best. The last value is `best` itself."""
        rows = self._run_state.best.improvements[: self._run_state.best.state.improvement_count]
        values = rows[:, 1].copy()
        values[-1:] = best
        return Trace({"evaluations": rows[:, 0].astype(np.int64), "best": values})

    def build_trace(
        self, now: BudgetUsage, best: float, metrics: Mapping[str, object], is_monotonic: bool
    ) -> Trace:
        """Return the rows so far, followed by a row for `now`.

        If `is_monotonic`, `best` replaces the value in all rows since it was reached, which may be
        a sum of deltas.
        """
        run_state, trace, names = self._run_state, self._run_state.trace, self._reading_names
        best_at, row_count = (
            run_state.best.state.found_at if is_monotonic else 0,
            trace.state.row_count,
        )
        width = FIRST_READING + len(names)
        readings = run_state.trace.readings[: len(names)]
        last = [now.evaluations, now.iterations, best, trace.state.current, *readings]
        first = BEST_ROW if best_at else BEST_ROW + 1
        rows = np.vstack(
            [
                last,
                run_state.trace.rows[first : row_count + 1, :width],
                run_state.trace.rows[TARGET_ROW, :width],
            ]
        )
        rows = rows[rows[:, EVALUATIONS] <= now.evaluations]  # unwritten rows hold NaN
        rows = rows[np.unique(rows[:, EVALUATIONS], return_index=True)[1]]
        if not now.evaluations:
            rows = rows[:0]
        counts = rows[:, EVALUATIONS].astype(np.int64)
        if best_at:
            rows[counts >= best_at, BEST] = best
        times = sorted(
            {**self._times, **self._times_around_best, now.evaluations: now.seconds}.items()
        )
        columns = {
            "iteration": rows[:, ITERATION].astype(np.int64),
            "evaluations": counts,
            "seconds": np.interp(counts, *np.transpose(times)),
            "best": rows[:, BEST],
            "current": rows[:, CURRENT],
        }
        for name, column in zip(names, rows[:, FIRST_READING:].T, strict=True):
            columns[name] = np.fmax(column, columns.get(name, column))
        for count, row_metrics in {**self._metrics, now.evaluations: metrics}.items():
            for name, value in row_metrics.items():
                if isinstance(value, int | float):
                    column_name = (
                        f"metric.{name}" if name in _RESERVED_NAMES or name in names else name
                    )
                    column = columns.setdefault(column_name, np.full(len(counts), np.nan))
                    column[counts == count] = value
        return Trace(columns)
