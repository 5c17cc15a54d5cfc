"""The outputs of a run in progress: events, metrics, stopper calls and the result."""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter

import attrs

from rofw.engine.event_dispatch import EventSink
from rofw.engine.incumbents import Incumbent, ReportedSolution
from rofw.engine.job import Job
from rofw.engine.protocol.budget import UNLIMITED, BudgetUsage, BudgetWindow
from rofw.engine.results.events import Iteration, Stop
from rofw.engine.results.history import History
from rofw.engine.results.result import Result, Status
from rofw.engine.results.trace import Trace
from rofw.engine.state.run_state import BEST, RunState
from rofw.engine.trace_recorder import TraceRecorder
from rofw.model.problems.problem import Problem
from rofw.model.spaces.variables import copy_solution
from rofw.utils.containers import Solution
from rofw.utils.errors import ObjectiveError
from rofw.utils.json_values import to_json_value

EVENT_SECONDS = 0.1
_MAX_SNAPSHOT_VARIABLES = 5000
_MAX_EVENT_HISTORY = 2000  # rows
_STATUSES: dict[str, Status] = {"interrupted": "interrupted", "failed": "failed"}


class Reporter:
    """Produces a run's events and its result.

    The engine calls `on_evaluation`, `on_iteration` and `on_timer` when it reaches
    `due_evaluation`, `due_iteration` and `due_time`. `stop` is a stopper's stop reason, or None.
    """

    def __init__(
        self,
        job: Job,
        problem: Problem,
        run_state: RunState,
        incumbent: Incumbent,
        event_sink: EventSink,
        history: Callable[[float], History | None],
        count_calls: Callable[[], tuple[int, int]],
    ) -> None:
        self._info, self._window = job.info, BudgetWindow.from_budget(job.budget)
        self._problem, self._run_state = problem, run_state
        self._incumbent, self._event_sink = incumbent, event_sink
        self._history, self._count_calls = history, count_calls
        self.reading_names: list[str] = []
        self.recorder = TraceRecorder(run_state, self.reading_names)
        self.stop: str | None = None
        self._stopper_solution: Solution | None = None  # reported in place of the best
        self._stop_checks = [(s.cadence(problem), s.judge(problem)) for s in job.stoppers]
        self._observer_cadences = [cadence for cadence in event_sink.cadences if cadence]
        self._cadences = [*self._observer_cadences, *(cadence for cadence, _ in self._stop_checks)]
        self._metrics: Mapping[str, object] = {}
        self._snapshots: dict[int, Solution] = {}
        fills_rows = problem.metrics or event_sink.snapshots or not incumbent.is_monotonic
        # A snapshot can wait until a generation ends, but metrics need exact evaluation counts.
        self.is_due_exactly = bool(problem.metrics) or not incumbent.is_monotonic
        self.due_evaluation = 1 if fills_rows else UNLIMITED
        self.due_iteration = min(self._cadences, default=UNLIMITED)
        self.due_time = perf_counter() + EVENT_SECONDS if None in event_sink.cadences else math.inf

    def on_evaluation(self, now: BudgetUsage) -> None:
        """Complete the latest trace row with the incumbent's value, metrics and a snapshot."""
        incumbent = self._incumbent.get_best()
        best, solution = incumbent.value, incumbent.solution
        if not self._incumbent.is_monotonic:
            self._run_state.trace.rows[self._run_state.trace.state.row_count, BEST] = best
            self._incumbent.record_trace_row(now)
        if self.recorder.should_compute_metrics():
            self._metrics = self._compute_metrics(self._incumbent.get_representative(incumbent))
            self.recorder.add_metrics(now.evaluations, self._metrics)
            is_small = self._problem.space.n <= _MAX_SNAPSHOT_VARIABLES
            if self._event_sink.snapshots and solution is not None and is_small:
                self._snapshots[now.evaluations] = solution
        self.due_evaluation = self.recorder.get_next_row_evaluation(
            with_metrics=self._incumbent.is_monotonic
        )

    def on_iteration(self, now: BudgetUsage) -> None:
        """Call the observers and stoppers whose cadence divides the iteration count."""
        event = self._make_event(now, with_trace=False)
        if any(now.iterations % cadence == 0 for cadence in self._observer_cadences):
            self._event_sink.send(attrs.evolve(event, solution=copy_solution(event.solution)))
        for cadence, check_stop in self._stop_checks:
            if now.iterations % cadence == 0:
                self._call_stopper(check_stop, event)
        self.due_iteration = min((now.iterations // n + 1) * n for n in self._cadences)

    def _call_stopper(
        self, check_stop: Callable[[Iteration], Stop | None], event: Iteration
    ) -> None:
        """Call `check_stop`, and store any stop reason and solution that it returns."""
        if decision := check_stop(event):
            self.stop = self.stop or decision.reason
            self._stopper_solution = (
                self._stopper_solution if decision.solution is None else decision.solution
            )

    def on_timer(self, now: BudgetUsage) -> None:
        """Send a timed event, if any observer needs one."""
        if None in self._event_sink.cadences and (now.evaluations or any(self._count_calls())):
            self._event_sink.send(self._make_event(now, with_trace=True))
            self.due_time = perf_counter() + EVENT_SECONDS

    def on_run_end(self, now: BudgetUsage) -> None:
        """Let stoppers update their solution a last time, and send the final event."""
        if self._stopper_solution is not None:  # the last iterations may have found a better one
            for _, check_stop in self._stop_checks:
                self._call_stopper(check_stop, self._make_event(now, with_trace=False))
        if self._event_sink.last_event:
            self.on_timer(now)

    def _compute_metrics(self, solution: Solution | None) -> Mapping[str, object]:
        if solution is None or self._problem.metrics is None:
            return {}
        metrics = self._problem.metrics(copy_solution(solution))
        if not hasattr(metrics, "items"):
            raise ObjectiveError(f"metrics must return a dict, not {metrics!r:.80}")
        return dict(to_json_value(dict(metrics.items())))

    def _build_trace(
        self, now: BudgetUsage, best: float | None, metrics: Mapping[str, object]
    ) -> Trace:
        value = math.nan if best is None else best
        trace = self.recorder.build_trace(now, value, metrics, self._incumbent.is_monotonic)
        return self._incumbent.complete_trace(trace)

    def _make_event(self, now: BudgetUsage, with_trace: bool) -> Iteration:
        incumbent = self._incumbent.get_best()
        best, solution = incumbent.value, incumbent.solution
        readings = zip(self.reading_names, self._run_state.trace.readings.tolist(), strict=False)
        in_flight_count, failure_count = self._count_calls()
        return Iteration(
            run=self._info,
            iteration=now.iterations,
            evaluations=now.evaluations,
            seconds=now.seconds,
            progress=self._window.compute_progress(now),
            best=best,
            current=math.nan
            if self._problem.objective_senses
            else float(self._run_state.trace.state.current),
            solution=solution,
            front=self._incumbent.get_front(now, is_final=False),
            readings={name: value for name, value in readings if not math.isnan(value)},
            metrics=dict(self._metrics),
            trace=self._build_trace(now, best, {}) if with_trace else None,
            history=self._history(_MAX_EVENT_HISTORY)
            if with_trace and self._problem.space.variables
            else None,
            in_flight=in_flight_count,
            failed=failure_count,
        )

    def build_result(
        self,
        now: BudgetUsage,
        objective_seconds: float,
        stop: str,
        used_params: Mapping[str, object],
        warnings: Sequence[str],
    ) -> Result:
        """Return the result so far. After a failure, omit any part that raises again."""
        found = reported = ReportedSolution()
        metrics: Mapping[str, object] = {}
        contributions, broken = dict[str, float](), dict[str, list[int]]()
        history = improvements = None
        has_failed = stop == "failed"
        with contextlib.suppress(MemoryError) if has_failed else contextlib.nullcontext():
            history = self._history(math.inf)
        with contextlib.suppress(Exception) if has_failed else contextlib.nullcontext():
            found = reported = self._incumbent.get_best()
            if self._stopper_solution is not None:
                reported = ReportedSolution(
                    self._problem.evaluate(self._stopper_solution), self._stopper_solution
                )
            metrics = self._compute_metrics(self._incumbent.get_representative(reported))
            contributions, broken = self._incumbent.compute_term_breakdown(reported.solution)
        if found.value is not None and self._incumbent.is_monotonic:
            improvements = self.recorder.list_improvements(found.value)
        return Result.from_run_info(
            self._info,
            algorithm_params={**self._info.algorithm_params, **to_json_value(used_params)},
            status=_STATUSES.get(stop, "ok"),
            stop=stop,
            optimum=self._incumbent.get_optimum(found.value),
            best=reported.value,
            solution=reported.solution,
            front=self._incumbent.get_front(now, is_final=True),
            stderr=reported.stderr,
            history=history,
            improvements=improvements,
            closest=self._incumbent.get_closest(),
            evaluations=now.evaluations,
            iterations=now.iterations,
            seconds=now.seconds,
            objective_seconds=objective_seconds,
            metrics=metrics,
            trace=self._build_trace(now, found.value, metrics),
            snapshots=self._snapshots,
            contributions=contributions,
            broken=broken,
            message="\n".join([*self._incumbent.list_warnings(found.value), *warnings]),
        )
