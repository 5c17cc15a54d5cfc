"""Execute one run with the workers and the journal that it requires."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from rofw.engine.event_dispatch import EventSink
from rofw.engine.job import Job
from rofw.engine.results.result import Result
from rofw.engine.run_job import run_job
from rofw.jit.excluded_time import exclude_from_timing
from rofw.model.evaluators.evaluations import Evaluations
from rofw.parallel.backends import Backend, LocalBackend, WorkerPool
from rofw.parallel.evaluation_service import make_worker_setup
from rofw.parallel.supervised_evaluator import SupervisedEvaluator
from rofw.study.execution.cached_functions import journal_functions, memoize_terms
from rofw.study.execution.resume import (
    find_journal,
    open_journal,
    resume_from_journal,
    start_journal,
)
from rofw.study.store.journal import Journal
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, ObjectiveError


class ParallelOptions(NamedTuple):
    """The number of concurrent evaluations in one run, and the address of its cluster, if any."""

    jobs: int = 1
    cluster: str | None = None


def _create_backend(job: Job, event_sink: EventSink, parallel_options: ParallelOptions) -> Backend:
    """Return a backend that evaluates on a cluster, in local workers or in this process."""
    problem = memoize_terms(job.problem)
    if parallel_options.cluster:
        from rofw.study.execution.remote_calls import ClusterBackend

        with exclude_from_timing():
            setup = make_worker_setup(problem)
            return ClusterBackend(
                setup,
                parallel_options.jobs,
                parallel_options.cluster,
                job.budget.seconds,
                event_sink.notify,
            )
    needs_workers = parallel_options.jobs > 1 or problem.timeout
    return (
        WorkerPool(make_worker_setup(problem), parallel_options.jobs)
        if needs_workers
        else LocalBackend(problem)
    )


def run_with_supervision(
    job: Job, event_sink: EventSink, parallel_options: ParallelOptions
) -> Result:
    """Run `job`, with workers, a journal and fault tolerance if it needs them.

    All workers are closed before this returns.
    """
    problem, jobs = job.problem, parallel_options.jobs
    if not (problem.is_fault_tolerant or job.journal or jobs > 1 or parallel_options.cluster):
        return run_job(job, event_sink)
    if problem.for_run:
        raise InputError(
            f"{problem.name} keeps state during a run, so one run needs one process, "
            "and can have no journal, timeout or skipped failure"
        )
    with contextlib.ExitStack() as cleanup:
        backend = cleanup.enter_context(
            contextlib.closing(_create_backend(job, event_sink, parallel_options))
        )
        location, journal, lazy_journal = job.journal, None, None
        if location and (location.is_requested or location.resume):
            journal = cleanup.enter_context(open_journal(job))
            stored = find_journal(job, journal, jobs) if location.resume else None
            if location.resume and (location.is_requested or (stored and stored.success_count)):
                evaluate = functools.partial(_evaluate_once, backend)
                job = resume_from_journal(job, journal, jobs, evaluate)
            elif location.is_requested:
                start_journal(job, journal, jobs)
            else:
                journal = None
        if journal:
            job = attrs.evolve(job, problem=journal_functions(problem, journal))
        elif location:
            lazy_journal = cleanup.enter_context(contextlib.closing(_LazyJournal(job, jobs)))
        is_journal_requested = bool(location and location.is_requested)
        supervisor = SupervisedEvaluator(
            job.problem, jobs, backend, journal or lazy_journal, is_journal_requested
        )
        result = run_job(job, event_sink, supervisor)
        if journal and supervisor.buffer.unused_count and result.status == "ok":
            journal.disable_replay()
        return result


def _evaluate_once(backend: Backend, x: Array) -> Evaluations:
    """Evaluate `x` through `backend` outside the run's budget. Raise if the call fails."""
    backend.pending.append(x[np.newaxis])
    while not (calls := list(backend.poll_calls())):
        pass
    [record] = calls[0].records
    if record.status != "ok":
        error = record.error or ObjectiveError(record.cause)
        error.add_note("This call was to check that the journal's values still hold.")
        raise error
    return record


class _LazyJournal:
    """An `EvaluationJournal` that stores only slow calls, and is created at the first one."""

    stored_count = inherited_count = 0

    def __init__(self, job: Job, jobs: int) -> None:
        self._job, self._jobs = job, jobs
        self._journal: Journal | None = None

    def iterate_stored(self) -> Iterator[Evaluations]:
        return iter(())

    def append(self, records: Sequence[Evaluations]) -> None:
        if any(record.is_slow for record in records):
            if not self._journal:
                self._journal = open_journal(self._job)
                start_journal(self._job, self._journal, self._jobs)
            self._journal.append(records)

    def close(self) -> None:
        if self._journal:
            self._journal.close()
