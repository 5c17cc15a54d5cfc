"""The evaluator that adds workers, a journal, timeouts and skipped failures to any objective."""

import collections
import functools
from collections.abc import Callable

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.function_pointers import guard_function_pointer
from rofw.model.evaluators.base import (
    FAILED_EVALUATION,
    EvaluationKernel,
    EvaluationTuple,
    Evaluator,
    Steps,
    evaluate_by_pointer,
    make_example_arguments,
)
from rofw.model.evaluators.buffer import EvaluationBuffer, EvaluationJournal, compute_key
from rofw.model.evaluators.buffered_evaluator import BufferedEvaluator
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.evaluators.factory import make_evaluator
from rofw.model.problems.problem import Problem
from rofw.parallel.backends import Backend, LocalBackend
from rofw.utils.containers import Array

_MIN_FAST_CALLS = 10  # consecutive ones, after which the objective counts as fast


@kernel
def _evaluate_by_switch(
    switch: tuple[Array, Array, Array], x: Array, row: int, constraint_values: Array
) -> EvaluationTuple:
    is_direct, direct, supervised = switch
    return evaluate_by_pointer(direct if is_direct[0] else supervised, x, row, constraint_values)


class SupervisedEvaluator(BufferedEvaluator):
    """Evaluates through `backend`, writes each result to `journal`, and replays the stored ones.

    Calls may start before the engine requests their results, which it still receives in order.
    Once the objective has proved fast, compiled loops call it directly, unless a call must be
    isolated in a worker or journaled by itself.
    """

    may_add_constraints = False

    def __init__(
        self,
        problem: Problem,
        jobs: int,
        backend: Backend,
        journal: EvaluationJournal | None,
        is_journal_requested: bool,
    ) -> None:
        keeps_history = problem.is_fault_tolerant or is_journal_requested or backend.is_remote
        super().__init__(problem, jobs, EvaluationBuffer(journal, problem.noisy), keeps_history)
        self._backend, self._journal, self.journals_log = backend, journal, is_journal_requested
        self._direct = make_evaluator(problem)
        self._is_local = isinstance(backend, LocalBackend)
        # A loop's log, from which direct calls are journaled, has no constraint values.
        is_loggable = problem.is_compiled and not problem.constrained
        self._may_call_directly = not keeps_history or (
            self._is_local and (is_loggable or not is_journal_requested)
        )
        self._is_direct = np.array([problem.batch and self._may_call_directly and not journal])
        self._fast_call_count, self._has_run_concurrently = 0, False
        self._outstanding_calls = collections.Counter[bytes]()  # by solution key
        self._fatal_error: BaseException | None = None
        self._write_error: OSError | None = None

    @functools.cached_property
    def kernel(self) -> EvaluationKernel:
        supervised = self._callback_buffer.make_kernel(self._space, self._evaluate_candidate)
        if not self._may_call_directly:
            return supervised
        switch = self._is_direct, self._guard_kernel(self._direct).data, supervised.data
        return EvaluationKernel(_evaluate_by_switch, switch).to_pointer(self._space)

    @property
    def is_inline(self) -> bool:  # type: ignore[override]
        return bool(self._is_local and self._is_direct[0] and self._direct.is_inline)

    @property
    def _splits_evenly(self) -> bool:
        """Whether each worker gets one block of a population, and not one row at a time."""
        # A block that times out is retried row by row, which a kernel has no means to observe.
        is_fast_kernel = self._problem.is_compiled and self._fast_call_count >= _MIN_FAST_CALLS
        is_fast = bool(self._is_direct[0]) or is_fast_kernel
        return self._problem.batch or (is_fast and not self._is_local)

    def _guard_kernel(self, evaluator: Evaluator) -> EvaluationKernel:
        pointer, example = (
            evaluator.kernel.get_pointer(self._space),
            make_example_arguments(self._space),
        )
        return EvaluationKernel(
            evaluate_by_pointer, self.guard_pointer(pointer, FAILED_EVALUATION, example)
        )

    def make_partial_kernel(self, part: Evaluator) -> EvaluationKernel:
        return self.kernel if self._journal or not self._is_local else self._guard_kernel(part)

    def guard_pointer(self, handle: Array, fallback: object, example: tuple[object, ...]) -> Array:
        if self._problem.on_error != "skip":
            return handle
        return guard_function_pointer(handle, fallback, example, self._report_exception)

    def _report_exception(self, error: BaseException) -> None:
        record = Evaluations.from_failure(self._callback_buffer.x[np.newaxis], error)
        if not record.is_skippable:
            raise error
        if self.on_evaluations:
            self.on_evaluations(record)

    def submit_rows(self, rows: Array) -> None:
        """Queue a call for each row that has no completed, in-flight or pending call."""
        self._has_run_concurrently |= len(rows) > 1
        if self._fatal_error or self._evaluates_directly:
            return
        required_counts, indices = collections.defaultdict[bytes, int](int), []
        for index in self.buffer.find_missing(rows):
            required_counts[key := compute_key(rows[index])] += 1
            if required_counts[key] > self._outstanding_calls[key]:
                self._outstanding_calls[key] += 1
                indices.append(index)
        if indices:
            block_count = min(self.jobs, len(indices)) if self._splits_evenly else len(indices)
            new_rows = rows[indices].astype(self._space.dtype, copy=False)
            self._backend.pending += (
                np.array_split(new_rows, block_count) if block_count > 1 else [new_rows]
            )

    @property
    def _evaluates_directly(self) -> bool:
        """Whether populations bypass the backend and the buffer."""
        return self.is_inline and not self.journals_log

    def _collect_results(self) -> None:
        """Poll the backend once, and add the completed calls to the buffer and the journal."""
        if self.on_wait and not self._fast_call_count:
            self.on_wait()
        for block, records in self._backend.poll_calls():
            is_retried = len(records[0].values) > 1 and records[0].status != "ok"
            if is_retried and not self.find_fatal_error(records[0]):
                self._backend.pending.extendleft(block[::-1, np.newaxis])  # find the rows that fail
                continue
            done_count = sum(len(record.values) for record in records)
            if done_count < len(block) and not self._fatal_error:
                self._backend.pending.appendleft(block[done_count:])
            for key in map(compute_key, block[:done_count]):
                self._outstanding_calls[key] -= 1
                if not self._outstanding_calls[key]:
                    del self._outstanding_calls[key]
            for record in records:
                self.buffer.put_record(record)
                is_fast = not record.is_slow
                self._fast_call_count = self._fast_call_count + len(record.values) if is_fast else 0
                if error := self.find_fatal_error(record):  # a resumed run must retry it
                    self._abort_run(error)
                else:
                    self._write_journal([record])

    def _write_journal(self, records: list[Evaluations]) -> None:
        try:
            if self._journal and records:
                self._journal.append([record._replace(error=None) for record in records])
        except OSError as error:  # the run ends, but only after counting these calls
            self._write_error = error
            self._abort_run(error)

    def _abort_run(self, error: BaseException) -> None:
        """Start no more calls. The engine raises `error` when it next requests one."""
        self._fatal_error = self._fatal_error or error
        self._backend.pending.clear()

    def _wait_until(self, is_ready: Callable[[], bool]) -> bool:
        """Collect results until `is_ready()`. Return False if the run was aborted first."""
        while not is_ready():
            if self._fatal_error and not self._backend.in_flight_count:
                return False
            self._collect_results()
        return True

    def _take_leading(self, rows: Array) -> list[Evaluations]:
        """Wait for the first of `rows`, or for all if they are split evenly."""
        if self._splits_evenly:
            self._wait_until(lambda: not self._outstanding_calls)
        self._wait_until(lambda: not self.buffer.find_missing(rows[:1]))
        records = self.buffer.take_leading(rows)
        is_idle = not (self._fatal_error or self._outstanding_calls or self.buffer)
        if is_idle and self._may_call_directly and self._fast_call_count >= _MIN_FAST_CALLS:
            self._is_direct[0] = True
        return records or [Evaluations.from_failure(rows[:1], self._fatal_error or "")]

    def _take_available(self, rows: Array) -> list[Evaluations]:
        self.submit_rows(rows)
        return self._take_leading(rows)

    def take_evaluations(self, rows: Array, chunk_size: int) -> Steps[list[Evaluations]]:
        yield from ()
        if self._evaluates_directly:
            return self._direct.evaluate_rows(rows[:chunk_size])
        return self._take_leading(rows)

    def wait_for_first(self, rows: Array) -> Steps[int]:
        yield from ()
        if self._is_direct[0] and not self.journals_log:
            return 0
        self.submit_rows(rows)
        self._wait_until(lambda: self.buffer.find_earliest(rows) is not None)
        return self.buffer.find_earliest(rows) or 0

    def evaluate_rows(self, rows: Array) -> list[Evaluations]:
        return self._direct.evaluate_rows(rows)

    def find_fatal_error(self, record: Evaluations) -> BaseException | None:
        if record.error and record.error is self._fatal_error:
            return record.error
        return super().find_fatal_error(record)

    def finish_calls(self) -> list[Evaluations]:
        self._wait_until(lambda: not self._backend.in_flight_count)
        return self.buffer.list_finished()

    def store_logged(self, records: list[Evaluations]) -> None:
        new_records = []
        for record in records:
            replayed_count = sum(
                len(part.values) for part in self.buffer.take_leading(record.solutions)
            )
            if replayed_count < len(record.values):
                new_records.append(record.select_rows(replayed_count, len(record.values)))
        self._write_journal(new_records)
        self.check_journal()

    def check_journal(self) -> None:
        if self._write_error:
            raise self._write_error

    @property
    def in_flight_count(self) -> int:
        return min(self._outstanding_calls.total(), self.jobs)

    def list_warnings(self) -> list[str]:
        warnings = super().list_warnings()
        if self.jobs > 1 and not self._has_run_concurrently:
            warnings.append(
                f"jobs={self.jobs} had no effect: this run evaluated one candidate at a time"
            )
        return warnings
