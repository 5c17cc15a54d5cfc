"""The main loop, which handles each type of request that an algorithm yields."""

import contextlib
import functools
import math
import weakref

import numpy as np

from rofw.engine.batch_engine import BatchEngine
from rofw.engine.engine_base import BudgetExhaustedError
from rofw.engine.event_dispatch import EventSink
from rofw.engine.job import Job
from rofw.engine.local_search.driver import LocalSearchDriver
from rofw.engine.noise import SEARCH_FRACTION, plan_confirmation, select_candidates
from rofw.engine.protocol.algorithm import Algorithm, Request, Stage, require_supported_space
from rofw.engine.protocol.budget import UNLIMITED, BudgetUsage, BudgetWindow
from rofw.engine.protocol.populations import Batch, ConstraintRequest, FirstCompleted, Generations
from rofw.engine.protocol.run import Run
from rofw.engine.protocol.walk import LocalSearch
from rofw.engine.state.penalty_weights import restart_adaptation
from rofw.engine.state.run_state import FAILED
from rofw.engine.timing import ChunkSizeController, SearchClock
from rofw.jit.excluded_time import exclude_from_timing
from rofw.model.evaluators.base import Evaluator, Steps
from rofw.model.evaluators.buffer import compute_key
from rofw.model.evaluators.values import WORST
from rofw.utils.containers import Array
from rofw.utils.errors import InputError


class Engine(BatchEngine):
    """Executes one run, by handling an algorithm's requests in chunks of compiled work.

    Its methods are generators only so that an ask/tell run can suspend until `tell`.
    """

    def __init__(self, job: Job, event_sink: EventSink, evaluator: Evaluator | None = None) -> None:
        super().__init__(job, event_sink, evaluator)
        self._drivers = weakref.WeakKeyDictionary[LocalSearch, LocalSearchDriver]()
        self._has_started_evaluations = False
        self._timed_algorithm: Algorithm | None = None
        self._stage_best = self._run_state.best.solution[:0]  # buffer for `Stage.keeps_best`
        self._walk_solution: Array | None = None  # `x` of the latest local search

    def execute_run(self) -> Steps[None]:
        """Execute the run. Yield candidates only if the evaluator waits for external values."""
        full_window = window = BudgetWindow.from_budget(self._job.budget)
        if self._needs_confirmation:
            window = full_window.make_subwindow(BudgetUsage(), SEARCH_FRACTION, None)
        run = Run(self._problem, self._user_start, window, self._shared)
        self._used_params = run.used
        with contextlib.suppress(BudgetExhaustedError):
            yield from self._evaluate_starts(run)
            yield from self._run_algorithm(self._job.algorithm, run)
        if self._needs_confirmation:
            yield from self._confirm_solution(full_window, run)
        self._finish_iteration()
        self._incumbent.check_value_range()
        self._evaluator.check_journal()
        self._stop_reason = self._stop_reason or self._find_reached_limit(run.window) or run.ending
        if (
            self._stop_reason == "converged"
            and self._best.found_at <= 1 < self._evaluations
            and not self._problem.objective_senses
        ):
            self._stop_reason = "stalled"  # it never improved on its start
        if self._evaluations:  # include any work after the last evaluation
            self._seconds = max(self._seconds, self._clock.read_seconds())
        self._reporter.on_run_end(self._get_usage())

    def _evaluate_starts(self, run: Run) -> Steps[None]:
        """Evaluate multiple or resumed starts first, and set `run.start` to the best of them."""
        starts, earlier = self._job.starts, self._job.earlier
        if earlier is not None:
            earlier_keys = set() if starts is None else {*map(compute_key, earlier)}
            new_starts = [
                x for x in (() if starts is None else starts) if compute_key(x) not in earlier_keys
            ]
            starts = np.concatenate([earlier, new_starts]) if new_starts else earlier
        if starts is not None and (len(starts) > 1 or earlier is not None):
            evaluated = yield from self._evaluate_with_constraints(ConstraintRequest(starts), run)
            run.known = starts, evaluated
            run.start = run.closest if evaluated.costs.min() < WORST else None
            if self._problem.objective_senses:
                run.start = starts[evaluated.order[0]]

    def _confirm_solution(self, full_window: BudgetWindow, search_run: Run) -> Steps[None]:
        """Use the rest of a noisy run's budget to select a solution and estimate its value."""
        stop = self._stop_reason or self._find_reached_limit(search_run.window)
        spent = self._evaluations
        incumbent = self._incumbent
        if incumbent.recommend and spent:
            candidates = incumbent.recommend()[0][np.newaxis]
        else:
            candidates = select_candidates(self._problem, self._history, needs_margin=False)
        safe_candidates = candidates[:0]
        if self._run_state.penalty_weights.state.count:
            safe_candidates = select_candidates(self._problem, self._history, needs_margin=True)
        if not len(candidates) and stop in ("evals", "iterations", "seconds"):
            # No candidate to re-evaluate.
            stop = self._find_reached_limit(full_window) or "infeasible"
        if self._stop_reason != "interrupted" and len(candidates):
            # An ask/tell caller never gets a larger batch than during the search.
            max_batch_size = (
                self._max_batch_size if self._evaluator.may_add_constraints else UNLIMITED
            )
            remaining_evals, self._stop_reason = full_window.end.evaluations - spent, None
            incumbent.confirmation = plan_confirmation(
                candidates, safe_candidates, spent, remaining_evals, max_batch_size, stop == "evals"
            )
            window = BudgetWindow(self._get_usage(), full_window.end._replace(iterations=UNLIMITED))
            yield from self._run_algorithm(
                incumbent.confirmation, Run(self._problem, None, window, self._shared)
            )
        self._stop_reason = self._stop_reason or stop

    def _run_algorithm(self, algorithm: Algorithm, run: Run) -> Steps[None]:
        """Handle the requests of `algorithm` until it returns or exhausts `run.window`."""
        if self._constrained:
            restart_adaptation(
                self._run_state.penalty_weights, run.expected_evals(), run.start is not None
            )
        requests = algorithm.search(run)
        response: object = None
        try:
            while True:
                try:
                    request = requests.send(response)
                except StopIteration:
                    return
                if not (self._evaluations or self._has_started_evaluations):
                    # The algorithm's set-up is excluded from search time, but `Run.prepare` counts.
                    self._clock = SearchClock(sum(s for _, s in self._shared.prepared.values()))
                self._has_started_evaluations |= isinstance(request, FirstCompleted)
                self._incumbent.recommend = run.recommend or self._incumbent.recommend
                response = yield from self._handle_request(request, run)
        except BudgetExhaustedError:
            return
        finally:
            requests.close()

    def _handle_request(self, request: Request, run: Run) -> Steps[object]:
        match request:
            case LocalSearch():
                return self._run_local_search(request, run)
            case Generations():
                return self._run_generations(request, run)
            case Stage():
                return self._run_stage(request, run)
            case ConstraintRequest():
                return self._evaluate_with_constraints(request, run)
            case FirstCompleted():
                self._require_budget(run.window, new_iteration=False)
                rows = np.asarray(request.candidates, run.space.dtype)
                return self._objective_clock.time_steps(self._evaluator.wait_for_first(rows))
        return self._evaluate_batch(request if isinstance(request, Batch) else Batch(request), run)

    def _run_stage(self, stage: Stage, run: Run) -> Steps[float]:
        """Run `stage.algorithm` in a part of `run.window`, and return its lowest cost."""
        self._require_budget(run.window, new_iteration=True)
        window = run.window.make_subwindow(self._get_usage(), stage.share, stage.evals)
        start = None if stage.start is None else run.space.check_vector(stage.start)
        population = self._incumbent.get_population() if run.used.get("stages") else None
        stage_run = Run(self._problem, start, window, self._shared, known=population or run.known)
        stage.used = {"algorithm": stage.algorithm.name, **stage.algorithm.changed}
        if stage.is_listed:
            run.used.setdefault("stages", []).append(stage.used)
        outer_stage_best = self._stage_best
        if stage.keeps_best:
            self._stage_best = (run.sample(1)[0] if start is None else start).copy()
        previous_lowest_cost = self._best.lowest_cost
        self._best.lowest_cost = math.inf
        self._walk_solution = None
        if stage.algorithm is not self._timed_algorithm:  # their speeds may differ widely
            require_supported_space(stage.algorithm, self._problem)
            self._chunk_controller, self._timed_algorithm = ChunkSizeController(), stage.algorithm
        try:
            yield from self._run_algorithm(stage.algorithm, stage_run)
        finally:
            stage.used.update(stage_run.used, evaluations=stage_run.spent)
        self._run_state.trace.readings[:] = np.nan
        penalty_weights = self._run_state.penalty_weights
        end = (
            penalty_weights.anchor
            if penalty_weights.state.anchor_cost < WORST
            else self._walk_solution
        )
        stage.end = None if end is None else end.copy()
        if stage.keeps_best:
            stage.best, self._stage_best = self._stage_best, outer_stage_best
        run.ending = stage_run.ending
        lowest = float(self._best.lowest_cost)
        self._best.lowest_cost = min(previous_lowest_cost, lowest)
        return lowest

    def _run_local_search(self, search: LocalSearch, run: Run) -> Steps[float]:
        """Run `search` until a kernel calls `finish`, and return the current solution's cost."""
        if self._problem.objective_senses:
            raise InputError(
                "a local search needs one objective, but this problem is multi-objective"
            )
        if search not in self._drivers:
            self._finish_iteration()
            with exclude_from_timing():
                self._drivers[search] = LocalSearchDriver(
                    search,
                    run,
                    self._run_state,
                    self._evaluator,
                    self._user_start,
                    self._stage_best,
                )
        driver = self._drivers[search]
        self._walk_solution, cursor = driver.walk.x, driver.walk.cursor
        self._incumbent.needs_reevaluation |= driver.resume_search()
        if self._job.earlier is not None and run.known and not cursor.is_started:
            start = driver.walk.candidate[np.newaxis]
            [cursor.is_start_counted] = self._evaluator.restore_from_journal(start)
        self._has_paused = False
        try:
            while not cursor.is_finished:
                yield from self._run_walk_chunk(driver, run.window)
        except BudgetExhaustedError:
            driver.verify_values()
            raise
        driver.verify_values()
        return float(cursor.cost)

    def _run_walk_chunk(self, driver: LocalSearchDriver, window: BudgetWindow) -> Steps[None]:
        cursor, candidate = driver.walk.cursor, driver.walk.candidate
        self._require_budget(window, new_iteration=not cursor.continues_iteration)
        driver.set_progress_scale(window, self._get_usage())
        last_evaluation = min(window.end.evaluations, self._evaluations + self._get_chunk_size())
        last_iteration = min(window.end.iterations, self._reporter.due_iteration)
        self._resume_clock(functools.partial(driver.advance_walk, 0, 0))
        driver.advance_walk(last_evaluation, last_iteration)
        while cursor.is_pending:
            self._require_in_space([candidate])
            yield from self._objective_clock.time_steps(self._evaluator.wait_for_pending(candidate))
            driver.advance_walk(last_evaluation, last_iteration)
        self._iterations = int(self._counters.iterations)
        self._require_in_space([driver.walk.x, candidate])
        self._require_in_space([self._run_state.best.solution] if self._best.found_at else [])
        if self._counters.halt == FAILED:
            candidate = driver.get_proposal()
        elif self._counters.evaluations >= driver.verifier.next_check:
            driver.verify_values()
        self._finish_chunk(window, candidate)
        self._check_targets()
        if not cursor.continues_iteration:
            self._finish_iteration()
