"""The evaluator whose results arrive from elsewhere: `Search.tell`, workers or a journal."""

import functools
import math

import numpy as np

from rofw.model.evaluators.base import PENDING, CallbackBuffer, EvaluationKernel, Evaluator, Steps
from rofw.model.evaluators.buffer import EvaluationBuffer
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.objective import ProblemBase
from rofw.utils.containers import Array


class BufferedEvaluator(Evaluator):
    """Takes its results from `buffer`, and yields the rows that are missing there.

    That is the ask-and-tell interface. `needs_all` is whether the engine waits for all of those
    rows, or only for the first. `told` may be set to their record, which bypasses the buffer.
    """

    is_inline, may_add_constraints = False, True

    def __init__(
        self, problem: ProblemBase, jobs: int, buffer: EvaluationBuffer, keeps_history: bool
    ) -> None:
        super().__init__(problem)
        self.jobs, self.buffer, self.keeps_history = jobs, buffer, keeps_history
        self.needs_all, self.told = True, list[Evaluations]()
        self._callback_buffer = CallbackBuffer.allocate(problem.space)

    @functools.cached_property
    def kernel(self) -> EvaluationKernel:
        return self._callback_buffer.make_kernel(self._space, self._evaluate_candidate)

    def _take_available(self, rows: Array) -> list[Evaluations]:
        records, self.told = self.told or self.buffer.take_leading(rows), []
        return records

    def _evaluate_candidate(self) -> float:
        """Return the value of a compiled loop's candidate, or else make the loop wait for it."""
        buffer = self._callback_buffer
        if not (records := self._take_available(buffer.x[np.newaxis])):
            buffer.counts[0] = PENDING
            return math.nan
        [record] = records
        if error := self.find_fatal_error(record):
            raise error
        if self.on_evaluations:
            self.on_evaluations(record)
        buffer.store_constraints(record.constraint_values[0], record.equality_count)
        return float(record.values[0])

    def take_evaluations(self, rows: Array, chunk_size: int) -> Steps[list[Evaluations]]:
        self.needs_all = True
        while not self.told and self.buffer.find_missing(rows):
            yield rows
        return self._take_available(rows)

    def wait_for_first(self, rows: Array) -> Steps[int]:
        self.needs_all = False
        while (index := self.buffer.find_earliest(rows)) is None:
            yield rows
        return index

    def wait_for_pending(self, x: Array) -> Steps[None]:
        self.told = yield from self.take_evaluations(x[np.newaxis], 1)

    def restore_from_journal(self, rows: Array) -> list[bool]:
        return self.buffer.restore_inherited(rows)

    def list_warnings(self) -> list[str]:
        return self.buffer.list_messages()
