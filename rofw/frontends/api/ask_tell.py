"""The ask/tell interface, in which the caller evaluates the candidates."""

import collections
import os
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NoReturn

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rofw.engine.engine import Engine
from rofw.engine.job import Job
from rofw.engine.protocol.algorithm import Algorithm
from rofw.engine.protocol.budget import Budget
from rofw.engine.results.result import Result
from rofw.engine.run_job import PartialResultGuard
from rofw.frontends.api.optimize import attach_journal, notify_end, notify_start, prepare_job
from rofw.frontends.api.pending import PendingCandidates, compute_candidate_keys
from rofw.model.evaluators.buffer import EvaluationBuffer
from rofw.model.evaluators.buffered_evaluator import BufferedEvaluator
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.evaluators.values import ResultParser, make_nan_error
from rofw.model.objective import TOLERANCE, Sense
from rofw.model.problems.problem import Problem
from rofw.model.spaces.space import Space
from rofw.model.spaces.variables import Variable
from rofw.study.execution.resume import open_journal, resume_from_journal
from rofw.utils.containers import Array
from rofw.utils.errors import InputError
from rofw.utils.params import validate_argument

# For each kind of constraint, the argument of `tell` that supplies its values.
_TELL_ARGUMENTS = {"constraint": "violations", "equality": "equalities"}


def raise_no_objective(x: Array) -> NoReturn:
    """Stand in for a function whose values come from `tell`. It is never called."""
    raise RuntimeError("an ask/tell search has no objective to call")


class Search:
    """An ask/tell run. With the same seed, it is identical to the run that `optimize` makes.

    Parameters
    ----------
    space
        A `Space`, or a dict of named variables.
    algorithm, evals, iterations, seconds, target, seed, start, observers
        As in `optimize`.
    sense, penalty, tolerance
        As in `Problem`.
    objectives
        The number or the names of the objectives. With more than one, each value is a row.
    noisy
        Whether repeated evaluations of a candidate vary, as in an experiment.
    journal
        The path of a store that saves every told value. After Python restarts, the same call
        resumes from it.
    jobs
        The number of candidates that you can evaluate concurrently.
    on_error
        With "skip", a NaN marks a failed evaluation instead of raising an error.
    """

    def __init__(
        self,
        space: Space | Mapping[str, Variable],
        algorithm: str | Algorithm | None = None,
        *,
        sense: Sense | list[Sense],
        objectives: int | list[str] | None = None,
        evals: float | None = None,
        iterations: float | None = None,
        seconds: float | None = None,
        target: float | None = None,
        seed: int | None = None,
        start: Any = None,
        observers: Iterable[Any] = (),
        penalty: float | None = None,
        tolerance: float = TOLERANCE,
        noisy: bool = False,
        journal: str | os.PathLike[str] | None = None,
        jobs: int = 1,
        on_error: Literal["raise", "skip"] = "raise",
    ) -> None:
        problem_options: dict[str, Any] = {
            "constraint": None if penalty is None else raise_no_objective,
            "penalty": penalty,
        }
        problem_options |= {
            "equality": None if tolerance == TOLERANCE else raise_no_objective,
            "tolerance": tolerance,
        }
        problem_options["objectives"] = objectives
        problem = Problem(
            raise_no_objective, space, sense, noisy=noisy, on_error=on_error, **problem_options
        )
        limits = {"evals": evals, "iterations": iterations, "seconds": seconds, "target": target}
        budget = Budget.create(limits)
        self._job, self._dispatcher = prepare_job(
            problem, algorithm, budget, seed, start, observers
        )
        self._journal, self._jobs = None, validate_argument("jobs", jobs, int, low=1, high=1024)
        if journal is not None:
            self._job = attach_journal(self._job, journal, seed is None)
            self._journal = open_journal(self._job)
            weakref.finalize(self, self._journal.close)
        self._space = problem.space
        self._reader = ResultParser(tolerance, len(problem.objective_senses))
        self._lock = threading.RLock()
        # Whether there is a "constraint" or an "equality" is unknown until the first `tell`.
        self._constraint_kinds: set[str] | None = None
        self._initial_failures: list[Evaluations] = []
        self._result: Result | None = None
        self._read_journal()
        notify_start(self._job, self._dispatcher)
        self._replay_journal()
        self._notify_if_done()

    def _read_journal(self) -> None:
        """Resume the job from the journal, and infer the constraint kinds from its values."""
        if self._journal:
            self._job = resume_from_journal(self._job, self._journal, self._jobs, evaluate=None)
            successes = (r for r in self._journal.iterate_stored() if r.status == "ok")
            if first := next(successes, None):
                self._constraint_kinds = _find_constraint_kinds(first)

    def _replay_journal(self) -> None:
        """Replay with or without declared constraints, whichever uses more of the journal."""
        self._restart_run(self._job)
        if self._constraint_kinds:
            unused_count = self._evaluator.buffer.unused_count
            self._restart_run(self._add_constraint_kinds(self._constraint_kinds))
            if self._evaluator.buffer.unused_count > unused_count:
                self._restart_run(self._job)

    def _add_constraint_kinds(self, kinds: set[str]) -> Job:
        """Return the job with a placeholder function for each of the constraint `kinds`."""
        functions: dict[str, Any] = dict.fromkeys(kinds, raise_no_objective)
        problem = attrs.evolve(self._job.problem, **functions)
        self._job.algorithm.fit(problem, self._job.budget)
        return attrs.evolve(self._job, problem=problem)

    def _restart_run(self, job: Job) -> None:
        """Start `job` from the beginning, and advance it through the values told so far."""
        buffer = EvaluationBuffer(self._journal, job.problem.noisy)
        for record in self._initial_failures:
            buffer.put_record(record)
        keeps_history = bool(self._journal) or job.problem.is_fault_tolerant
        self._evaluator = BufferedEvaluator(job.problem, self._jobs, buffer, keeps_history)
        self._engine = Engine(job, self._dispatcher.make_event_sink(), self._evaluator)
        self._steps, self._result = self._engine.execute_run(), None
        self._advance_engine()

    def _check_constraint_kinds(self, scores: Evaluations) -> None:
        """Require the same kinds of constraints in every `tell`.

        An algorithm's plan may depend on the constraints. So when they first appear, restart the
        run with them declared, and keep that run if it asks for the same candidates.
        """
        kinds, problem = _find_constraint_kinds(scores), self._job.problem
        if not kinds and np.isnan(scores.values).reshape(len(scores.values), -1).any(axis=1).all():
            return
        if self._constraint_kinds is not None:
            kind = min(kinds ^ self._constraint_kinds)
            change = "are given now, and were not" if kind in kinds else "are missing, and were"
            raise InputError(
                f"{_TELL_ARGUMENTS[kind]} {change} given before. Give them in every tell, or in "
                "none."
            )
        if problem.penalty is not None and not kinds:
            raise InputError("penalty needs violations or equalities in each tell")
        if problem.tolerance != TOLERANCE and "equality" not in kinds:
            raise InputError("tolerance needs equalities in each tell")
        if kinds:
            asked = self._get_pending_rows()
            self._restart_run(self._add_constraint_kinds(kinds))
            if self._result or not np.array_equal(asked, self._get_pending_rows()):
                self._restart_run(self._job)
        self._constraint_kinds, self._initial_failures = kinds, []

    @property
    def done(self) -> bool:
        """Whether the run has ended."""
        return self._result is not None

    @property
    def result(self) -> Result:
        """The result. Until `done`, it covers the complete batches, with status "interrupted"."""
        with self._lock:
            return self._result or self._engine.build_result()

    def ask(self) -> Any:
        """Return the candidates to evaluate. Each is returned again until it is told.

        Returns
        -------
        candidates
            A matrix with one candidate per row, or a list of dicts for named variables.
        """
        with self._lock:
            return self._space.shown_rows(self._get_pending_rows())

    def _get_pending_rows(self) -> Array:
        if self._result:
            raise RuntimeError(f"this search is done: it stopped at {self._result.stop}")
        return self._pending.get_rows()

    def tell(
        self,
        values: ArrayLike,
        violations: ArrayLike | None = None,
        equalities: ArrayLike | None = None,
        *,
        candidates: Iterable[Any] | None = None,
    ) -> None:
        """Report the candidates' values. After an error, the same candidates can be told again.

        Parameters
        ----------
        values
            The objective value of each candidate.
        violations, equalities
            For each candidate, what a `constraint` and an `equality` function would return.
        candidates
            The candidates that the values belong to, to tell a subset or to use another order. By
            default, all that `ask` returns.
        """
        with self._lock:
            candidates = None if candidates is None else list(candidates)
            rows, indices = self._match_candidates(candidates)
            scores = self._reader.parse_batch(rows, values, violations, equalities)
            if (nan_rows := scores.list_nan_rows()) and not self._job.problem.is_fault_tolerant:
                raise make_nan_error(self._space.shown(rows[nan_rows[0]]))
            if _find_constraint_kinds(scores) != self._constraint_kinds:
                self._check_constraint_kinds(scores)
                rows, indices = self._match_candidates(candidates)  # the run may have restarted
            evaluator = self._evaluator
            is_whole_batch = indices is None and evaluator.needs_all and not evaluator.buffer
            if is_whole_batch and not evaluator.keeps_history:
                evaluator.told = [scores]
                self._advance_engine()
            else:
                self._buffer_results(scores._replace(solutions=rows.copy(), seconds=0.0), indices)
            self._notify_if_done()

    def _buffer_results(self, scores: Evaluations, indices: Sequence[int] | None) -> None:
        """Journal and buffer the told `scores`, and advance the run if it has enough of them."""
        records = [
            part if part.status == "ok" else part._replace(seconds=0.0, cause="NaN was told")
            for part in self._evaluator.split_at_nan(scores)
        ]
        if self._journal:
            self._journal.append(records)
        if self._journal and indices is not None and len(indices) < len(scores.values):
            self._journal.disable_replay()  # they become starts of a replanned run
            self._initial_failures = []
            self._read_journal()
            self._replay_journal()
            return
        if self._constraint_kinds is None:
            self._initial_failures += records
        for record in records:
            self._evaluator.buffer.put_record(record)
        self._pending.remove_rows(indices)
        if not (self._pending and self._evaluator.needs_all):
            self._advance_engine()

    def _match_candidates(self, candidates: list[Any] | None) -> tuple[Array, list[int] | None]:
        """Return the candidates' vectors, and the indices of those that are pending."""
        if candidates is None or self._result:
            return self._get_pending_rows(), None
        rows, indices, counts = [], [], collections.Counter[bytes]()
        for given in candidates:
            x = self._space.check(given)
            key = compute_candidate_keys(self._space, x[np.newaxis])[0]
            index = self._pending.find_index(key, counts[key])
            if index is not None:
                indices.append(index)
                x = self._pending.rows[index]
            elif counts[key] or not self._is_from_abandoned_plan(key):
                raise InputError(f"{given!r:.200} was not asked for, or has been told already")
            counts[key] += 1
            rows.append(x)
        if not rows:
            raise InputError("candidates is empty")
        return np.array(rows), indices

    def _is_from_abandoned_plan(self, key: bytes) -> bool:
        """Return whether `key` may be an untold candidate of a plan that the journal abandoned."""
        if not (self._journal and self._journal.is_replanned):
            return False
        told_rows = (record.solutions for record in self._journal.iterate_all())
        return all(compute_candidate_keys(self._space, rows) != [key] for rows in told_rows)

    def _advance_engine(self) -> None:
        """Resume the engine, until it needs more values or finishes."""
        try:
            with PartialResultGuard(self._engine):
                try:
                    rows = next(self._steps)
                except StopIteration:
                    self._result = self._engine.build_result()
                else:
                    buffer = self._evaluator.buffer
                    self._pending = PendingCandidates(
                        self._space, rows[buffer.find_missing(rows)] if buffer else rows
                    )
        except BaseException as error:
            self._result = getattr(error, "result", None)
            self._notify_if_done()
            raise

    def _notify_if_done(self) -> None:
        if self._result:
            is_finished = self._result.status == "ok"
            if is_finished and self._journal and self._evaluator.buffer.unused_count:
                self._journal.disable_replay()
            notify_end(self._job, self._dispatcher, self._result)


def _find_constraint_kinds(scores: Evaluations) -> set[str]:
    """Return which of "constraint" and "equality" have values in `scores`."""
    kinds = {"equality"} if scores.equality_count else set()
    return (
        kinds | {"constraint"}
        if scores.constraint_values.shape[1] > 2 * scores.equality_count
        else kinds
    )
