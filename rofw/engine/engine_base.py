"""The engine's work between chunks: counters, limits, events and the result."""

import contextlib
import math
from collections.abc import Callable
from time import perf_counter

import attrs
import numpy as np

from rofw.engine.archive import ParetoArchive
from rofw.engine.event_dispatch import EventSink
from rofw.engine.history_buffer import SAMPLE_SIZE, HistoryBuffer
from rofw.engine.incumbents import Incumbent, NoisyIncumbent
from rofw.engine.job import Job
from rofw.engine.log_collector import LogCollector
from rofw.engine.objective_time import ObjectiveClock
from rofw.engine.protocol.budget import UNLIMITED, BudgetUsage, BudgetWindow
from rofw.engine.protocol.run import RunResources
from rofw.engine.reporter import Reporter
from rofw.engine.results.history import History
from rofw.engine.results.result import Result
from rofw.engine.state.recording import MAX_INITIAL_FAILURES
from rofw.engine.state.run_state import FAILED, RUNNING, TARGET_REACHED, TARGET_ROW, make_run_state
from rofw.engine.targets import StopTargets
from rofw.engine.timing import CHUNK_SECONDS, ChunkSizeController, SearchClock
from rofw.engine.trace_recorder import make_trace_schedule
from rofw.jit.excluded_time import exclude_from_timing
from rofw.jit.random import make_rng
from rofw.model.evaluators.base import Evaluator
from rofw.model.evaluators.factory import make_evaluator
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, ObjectiveError


class BudgetExhaustedError(Exception):
    """Unwinds to the stage whose budget window is exhausted, or out of the run."""


class EngineBase:
    """Owns the counters, the best solution and the limits, so that algorithms need not.

    Work is done in chunks of about 20 ms. Between chunks the engine reads the clock, sends events
    and handles Ctrl-C. Results never depend on chunk boundaries.
    """

    def __init__(self, job: Job, event_sink: EventSink, evaluator: Evaluator | None = None) -> None:
        # A resumed run needs a new random stream, or it would repeat the earlier candidates.
        spawn_key = () if job.earlier is None else (len(job.earlier),)
        seeds = np.random.SeedSequence(job.info.seed, spawn_key=spawn_key)
        problem = job.problem
        if problem.for_run:
            problem = problem.for_run(seeds.spawn(1)[0])
        self._user_start = user_start = None if job.starts is None else job.starts[0]
        if (
            user_start is not None
            and (space := problem.space.around(user_start)) is not problem.space
        ):
            problem = attrs.evolve(problem, space=space)
        self._job, self._event_sink = job, event_sink
        self._evaluator = evaluator or make_evaluator(problem)
        self._targets = StopTargets(problem, job.budget)
        self._constrained = problem.constrained or self._evaluator.may_add_constraints
        self._needs_confirmation = problem.noisy and not problem.recommend
        keeps_history = self._evaluator.keeps_history or job.earlier is not None
        is_named = bool(problem.space.variables and not problem.objective_senses)
        self._reports_history = job.history or keeps_history or is_named
        self._run_state = make_run_state(
            problem,
            make_trace_schedule(job.budget.evals, bool(problem.objective_senses)),
            self._targets.pause_cost,
            self._constrained,
            has_log=self._reports_history or self._needs_confirmation,
        )
        self._counters, self._best = self._run_state.counters, self._run_state.best.state
        self._objective_clock = ObjectiveClock(self._run_state.timer)
        self._problem = self._objective_clock.time_derivatives(problem)
        self._history = HistoryBuffer(
            problem, job.history, math.inf if keeps_history else SAMPLE_SIZE
        )
        if job.history and (evals := self._get_certain_evals()):
            self._history.allocate_rows(evals)
        self._collector = LogCollector(
            job, problem, self._run_state, self._evaluator, self._history
        )
        self._incumbent = self._make_incumbent()
        self._reporter = Reporter(
            job,
            problem,
            self._run_state,
            self._incumbent,
            event_sink,
            self._get_history,
            self._count_calls,
        )
        names = self._reporter.reading_names
        self._shared = RunResources(
            make_rng(seeds),
            seeds,
            self._run_state,
            names,
            self._get_usage,
            self._evaluator,
            self._collector.open_compound_log,
            {},
        )
        self._clock, self._chunk_controller = SearchClock(), ChunkSizeController()
        # Copies of `counters` as of the last chunk, which are faster to read from Python.
        self._evaluations = self._iterations = 0
        self._seconds = 0.0
        self._has_paused = False  # the last chunk ended where an observer was due
        self._next_poll_time = (
            0.0 if event_sink.proceed or None in event_sink.cadences else math.inf
        )
        self._used_params: dict[str, object] = {}
        self._stop_reason: str | None = None
        if None in event_sink.cadences:
            self._evaluator.on_wait = self._send_waiting_event

    def _get_certain_evals(self) -> int | None:
        """Return the budget in evaluations, unless something else is likely to end the run."""
        budget = self._job.budget
        has_target = not math.isnan(self._targets.pause_cost)
        may_end_early = budget.seconds or budget.iterations or has_target or self._job.stoppers
        return None if may_end_early else budget.evals

    def _make_incumbent(self) -> Incumbent:
        parts = self._problem, self._run_state, self._evaluator
        if self._problem.objective_senses:
            return ParetoArchive(*parts)
        return NoisyIncumbent(*parts, self._history) if self._problem.noisy else Incumbent(*parts)

    def _get_history(self, max_rows: float) -> History | None:
        return self._history.to_history(max_rows) if self._reports_history else None

    def _count_calls(self) -> tuple[int, int]:
        """Return the numbers of calls in flight, and of failed evaluations."""
        return self._evaluator.in_flight_count, self._collector.failure_counts.total()

    def build_result(self) -> Result:
        """Return the result. Before the run ends, it is partial and has status "interrupted"."""
        stop = self._stop_reason or "interrupted"
        warnings = self._evaluator.list_warnings() + self._collector.list_warnings()
        objective_seconds = self._objective_clock.read_seconds(self._evaluations, self._seconds)
        return self._reporter.build_result(
            self._get_usage(), objective_seconds, stop, self._used_params, warnings
        )

    def build_partial_result(self, stop: str) -> Result:
        """Return the result of a run that an exception ended, possibly in the middle of a chunk."""
        self._stop_reason = stop
        if self._counters.evaluations > self._evaluations:
            self._seconds = self._clock.read_seconds()
            with contextlib.suppress(InputError, MemoryError, OSError):  # no space is left
                self._collector.collect_log(0.0)
        return self.build_result()

    def _get_usage(self) -> BudgetUsage:
        """Return the current counters, with the search time at the end of the last chunk."""
        return BudgetUsage(
            int(self._counters.evaluations), int(self._counters.iterations), self._seconds
        )

    def _count_until_due(self, minimum: int = 1) -> int:
        """Return the number of evaluations until a report is due, or the log may be full."""
        until_due = max(self._reporter.due_evaluation - self._evaluations, minimum)
        return min(until_due, len(self._run_state.log.rows) or UNLIMITED)

    def _get_chunk_size(self, min_until_due: int = 1) -> int:
        """Return the maximum number of evaluations in the next chunk."""
        return min(self._chunk_controller.chunk_size, self._count_until_due(min_until_due))

    def _resume_clock(self, make_empty_call: Callable[[], object]) -> None:
        """After a pause for observers, exclude it and the loop's call overhead from search time."""
        if self._has_paused:
            self._has_paused = False
            make_empty_call()  # the first call after other work is slower than the next will be
            start = self._clock.read_seconds()
            make_empty_call()
            self._clock.set_seconds(self._seconds - (self._clock.read_seconds() - start))

    def _finish_chunk(self, window: BudgetWindow, candidate: Array) -> None:
        """Update time and history, and send due events. `candidate` is reported if it gave NaN."""
        if self._counters.halt == FAILED:
            if not self._problem.is_fault_tolerant:
                raise self._evaluator.make_nan_error(candidate)
            cause = self._collector.describe_failure(MAX_INITIAL_FAILURES, candidate).cause
            raise ObjectiveError(
                f"the first {MAX_INITIAL_FAILURES} evaluations all failed: {cause}"
            )
        evaluations = int(self._counters.evaluations)
        seconds = max(self._clock.read_seconds(), self._seconds)
        chunk_evaluations, chunk_seconds = evaluations - self._evaluations, seconds - self._seconds
        self._chunk_controller.update_chunk_size(
            chunk_evaluations, chunk_seconds, window.end.seconds - seconds
        )
        self._objective_clock.on_chunk(evaluations, seconds)
        self._evaluations, self._seconds = evaluations, seconds
        if self._run_state.log.state.row_count or self._collector.has_records:
            with exclude_from_timing():
                self._collector.collect_log(chunk_seconds / max(chunk_evaluations, 1))
        self._reporter.recorder.record_time(evaluations, seconds)
        self._has_paused = (
            evaluations >= self._reporter.due_evaluation
            or self._counters.iterations >= self._reporter.due_iteration
        )
        if evaluations >= self._reporter.due_evaluation or perf_counter() > self._next_poll_time:
            with exclude_from_timing():
                self._poll_observers()

    def _poll_observers(self) -> None:
        """Compute due metrics, send timed events, and check for an interrupt request."""
        reporter, now, proceed = self._reporter, self._get_usage(), self._event_sink.proceed
        if now.evaluations >= reporter.due_evaluation:
            reporter.on_evaluation(now)
        if perf_counter() > reporter.due_time:
            reporter.on_timer(now)
        if proceed and not self._stop_reason and not proceed():
            self._stop_reason = "interrupted"
        if self._next_poll_time < math.inf:
            self._next_poll_time = perf_counter() + CHUNK_SECONDS

    def _send_waiting_event(self) -> None:
        """Keep observers up to date while a slow evaluation is running."""
        if perf_counter() > self._reporter.due_time or not self._evaluations:
            self._reporter.on_timer(self._get_usage()._replace(seconds=self._clock.read_seconds()))

    def _check_targets(self) -> None:
        """If a loop paused at a target, stop the run if the re-evaluated incumbent reaches it."""
        if self._counters.halt == TARGET_REACHED:
            with exclude_from_timing():
                value = self._incumbent.get_best().value
            if value is not None:
                self._stop_reason = (
                    self._targets.find_stop_reason(self._problem.sign * value) or self._stop_reason
                )
            if not self._stop_reason:
                self._run_state.trace.rows[TARGET_ROW] = np.nan
            self._counters.halt, self._best.target_cost = RUNNING, self._targets.pause_cost

    def _finish_iteration(self) -> None:
        """Call the observers and stoppers that are due at this iteration."""
        if self._iterations == self._reporter.due_iteration:
            with exclude_from_timing():
                self._reporter.on_iteration(self._get_usage())
            self._stop_reason = self._stop_reason or self._reporter.stop

    def _require_budget(self, window: BudgetWindow, new_iteration: bool) -> None:
        """Raise `BudgetExhaustedError` if `window` is exhausted or the run has a stop reason."""
        if self._stop_reason or self._find_reached_limit(window, new_iteration):
            raise BudgetExhaustedError

    def _find_reached_limit(self, window: BudgetWindow, new_iteration: bool = True) -> str | None:
        """Return the name of the limit that forbids another evaluation, or None."""
        limits = window.end
        if self._evaluations >= limits.evaluations:
            return "evals"
        if new_iteration and self._iterations >= limits.iterations:
            return "iterations"
        return "seconds" if self._seconds >= limits.seconds else None
