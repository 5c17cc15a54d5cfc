"""Backends, which evaluate blocks of rows in this process or concurrently in worker processes."""

import collections
import math
from collections.abc import Iterator
from time import monotonic
from typing import NamedTuple

import attrs

from rofw.engine.timing import SearchClock
from rofw.jit.excluded_time import exclude_from_timing
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.evaluators.factory import make_evaluator
from rofw.model.problems.problem import Problem
from rofw.parallel.evaluation_service import (
    EvaluationResponse,
    EvaluationService,
    LoadingStatus,
    WorkerSetup,
)
from rofw.parallel.executor import ExecutorDied, ExecutorPool, Outcome, PoolMember
from rofw.parallel.generators import GeneratorStates, set_generator_states
from rofw.parallel.process import OutputHandler, ProcessExecutor, WorkerDiedError
from rofw.utils.containers import Array

_LOADING_TIMEOUT_SECONDS = 600  # loading that takes longer is treated as a hang

CallMessage = LoadingStatus | EvaluationResponse


class CompletedCall(NamedTuple):
    """A block of rows, and the records of one or more of its leading rows."""

    block: Array
    records: list[Evaluations]

    @classmethod
    def from_timed(
        cls, block: Array, records: list[Evaluations], seconds: float
    ) -> "CompletedCall":
        seconds /= sum(len(record.values) for record in records)
        return cls(block, [record._replace(seconds=seconds) for record in records])


class Backend:
    """Evaluates the blocks of rows in `pending`, in FIFO order.

    `is_remote` is true if it does so on other machines.
    """

    is_remote = False

    def __init__(self) -> None:
        self.pending = collections.deque[Array]()

    @property
    def in_flight_count(self) -> int:
        return 0

    def poll_calls(self) -> Iterator[CompletedCall]:
        """Start pending calls, wait up to one second for an event, and yield completed calls."""
        raise NotImplementedError

    def close(self) -> None:
        """Terminate the calls that are in flight."""


class LocalBackend(Backend):
    """Makes one call at a time, in this process."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self._evaluator = make_evaluator(problem)

    def poll_calls(self) -> Iterator[CompletedCall]:
        block, clock = self.pending.popleft(), SearchClock()
        records = self._evaluator.evaluate_rows(block)
        yield CompletedCall.from_timed(block, records, clock.read_seconds())


class EvaluationExecutor(ProcessExecutor[WorkerSetup | Array, CallMessage]):
    """A worker that loads `setup`, then evaluates blocks of rows within `setup.timeout` each.

    Loading and compiling do not count against the timeout. If `setup` cannot be loaded, the pool's
    `receive_messages` raises the error.
    """

    def __init__(
        self,
        setup: WorkerSetup,
        pool: ExecutorPool[CallMessage],
        is_only_worker: bool = False,
        on_output: OutputHandler | None = None,
    ) -> None:
        super().__init__(pool, EvaluationService, False, is_only_worker, on_output)
        self._timeout, self._is_ready = setup.timeout or math.inf, False
        self.submit_request(setup)

    def submit_request(self, request: WorkerSetup | Array) -> None:
        self._start_time = monotonic() if self._is_ready else math.inf
        self._excluded_seconds, self.deadline = 0.0, self._start_time + self._timeout
        super().submit_request(request)

    def handle_message(self, message: CallMessage | Outcome) -> CallMessage | Outcome:
        if isinstance(message, LoadingStatus):
            self._excluded_seconds = message.seconds + message.is_active * _LOADING_TIMEOUT_SECONDS
            self.deadline = self._start_time + self._excluded_seconds + self._timeout
        elif isinstance(message, ExecutorDied):
            if not self._is_ready:
                raise message.error or WorkerDiedError(message.cause)
            seconds = self._close_time - self._start_time - self._excluded_seconds
            cause = f"no answer within {self._timeout:g} s" if message.is_timeout else message.cause
            return attrs.evolve(message, cause=cause, seconds=max(seconds, 0))
        elif isinstance(message, EvaluationResponse):
            if not self._is_ready and message.records:
                raise message.load_records()[0].error or WorkerDiedError(message.records[0].cause)
            self._is_ready, self.is_busy, self.deadline = True, False, math.inf
        return message

    def close(self) -> None:
        self._close_time = monotonic()
        super().close()
        self._reader.join(1)  # for the last log records of a call that timed out


class WorkerPool(Backend):
    """Keeps up to `jobs` calls in flight in worker processes, and replaces dead or hung workers."""

    def __init__(self, setup: WorkerSetup, jobs: int) -> None:
        super().__init__()
        self._setup, self._jobs, self._pool = setup, jobs, ExecutorPool[CallMessage]()
        self._blocks: dict[PoolMember[CallMessage], Array] = {}  # in flight
        self._continues_generators = jobs == 1
        self._generator_states: GeneratorStates = {}

    @property
    def in_flight_count(self) -> int:
        return len(self._blocks)

    def _add_executor(self) -> None:
        """Add an executor to the pool. It is busy until it has loaded the problem."""
        setup = self._setup.prepare_for_worker(self._continues_generators)
        EvaluationExecutor(setup, self._pool, is_only_worker=self._jobs == 1)
        self._continues_generators = False  # a replacement would repeat the last call's draws

    def _add_executors(self) -> None:
        while len(self._pool.executors) < min(self._jobs, len(self._blocks) + len(self.pending)):
            self._add_executor()

    def poll_calls(self) -> Iterator[CompletedCall]:
        if not (executors := self._pool.executors):
            with exclude_from_timing():  # no call is in flight
                self._add_executors()
                # Other clients may occupy some of a cluster's workers indefinitely.
                while executors and (all if self.is_remote else any)(e.is_busy for e in executors):
                    list(self._receive_calls())
        self._add_executors()
        for executor in executors:
            if self.pending and not executor.is_busy:
                self._blocks[executor] = self.pending.popleft()
                executor.submit_request(self._blocks[executor])
        yield from self._receive_calls()

    def _receive_calls(self) -> Iterator[CompletedCall]:
        """Wait up to one second for messages, and yield the calls that they complete."""
        for executor, message in self._pool.receive_messages(1):
            if isinstance(message, EvaluationResponse) and message.records:
                self._generator_states |= message.generator_states
                block = self._blocks.pop(executor)
                yield CompletedCall.from_timed(block, message.load_records(), message.seconds)
            elif isinstance(message, ExecutorDied):
                lost_block = self._blocks.pop(executor, None)
                if message.error:
                    raise message.error
                if lost_block is not None:
                    failure = (
                        Evaluations.from_failure(lost_block, message.cause, "timeout")
                        if message.is_timeout
                        else Evaluations.from_failure(lost_block, WorkerDiedError(message.cause))
                    )
                    yield CompletedCall.from_timed(lost_block, [failure], message.seconds)

    def close(self) -> None:
        self._pool.close()
        # Match a sequential run.
        set_generator_states(self._setup.generators, self._generator_states)
