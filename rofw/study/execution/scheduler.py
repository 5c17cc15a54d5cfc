"""Assign tasks to executors, and replace the executors that die."""

import contextlib
import functools
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

import attrs

from rofw.parallel.executor import (
    Executor,
    ExecutorDied,
    ExecutorPool,
    Outcome,
    PoolMember,
    RequestFinished,
)
from rofw.parallel.process import ProcessExecutor
from rofw.study.execution.batch_builder import BatchBuilder
from rofw.study.execution.batches import BatchService, JobRunner, report_batch_outcome
from rofw.study.execution.messages import Message, RunFinished, RunLost, RunMessage, StudyControl
from rofw.study.planning.plan import Task

_MAX_BATCH_SECONDS = 0.05
_RUN_OVERHEAD_SECONDS = 0.0005
_MESSAGE_BATCHING_SECONDS = 0.03  # results accumulate, and are stored in one transaction
# A run that ignores a stop request is first interrupted, and then killed.
_SECONDS_TO_INTERRUPT, _SECONDS_TO_KILL = 0.2, 1.2
# Starting a worker takes about this long, so a shorter study is faster without workers.
_WORKER_START_DELAY_SECONDS = 0.5


class _ThreadExecutor(Executor[Sequence[Task], Message]):
    """An executor with no startup cost, which shares the GIL with the storing of results."""

    def __init__(
        self, pool: ExecutorPool[Message], batch_builder: BatchBuilder, control: StudyControl
    ) -> None:
        super().__init__(pool)
        self._batch_builder = batch_builder
        self._runner = JobRunner(batch_builder.event_sink, control, self.post_message)

    def submit_request(self, request: Sequence[Task]) -> None:
        super().submit_request(request)
        threading.Thread(target=self._execute_tasks, args=[request], daemon=True).start()

    def _execute_tasks(self, tasks: Sequence[Task]) -> None:
        with report_batch_outcome(self.post_message):
            for task in tasks:
                self._runner.run_job(self._batch_builder.make_job(task))


class Scheduler:
    """Distributes `tasks` in batches among up to `max_concurrency` worker processes.

    With `starts_in_thread`, a thread executes tasks until the workers have started. `quiet`
    discards what the workers print.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        control: StudyControl,
        batch_builder: BatchBuilder,
        max_concurrency: int,
        starts_in_thread: bool = False,
        quiet: bool = False,
    ) -> None:
        self._pending, self._batch_builder = deque(tasks), batch_builder
        self._control, self._sent_control = control, StudyControl()
        self._max_concurrency = max_concurrency
        self._starts_in_thread, self._quiet = starts_in_thread, quiet
        self._pool = ExecutorPool[Message](batches_messages=True)
        # The unfinished tasks of each executor that has a batch, by run index.
        self._batches: dict[PoolMember[Message], dict[int, Task]] = {}
        self._max_run_seconds: dict[int, float] = {}  # by configuration index
        self._unbatched_runs: set[int] = set()  # runs of a failed batch, which are retried singly

    def execute_tasks(self, handle_messages: Callable[[*tuple[Message, ...]], None]) -> None:
        """Execute all tasks, and pass their new messages on many times per second."""
        start_time = last_running = time.perf_counter()
        interrupted = False
        with contextlib.closing(self._pool):
            self._dispatch_tasks(0.0)
            while self._pending or self._batches:
                arrived = self._poll_cluster()
                for executor, message in self._pool.receive_messages(_MESSAGE_BATCHING_SECONDS):
                    arrived += self._handle_message(executor, message)
                now = time.perf_counter()
                try:
                    # Before results are stored, so no executor idles.
                    self._dispatch_tasks(now - start_time)
                finally:
                    handle_messages(*arrived)
                if not self._control.stop_all:
                    last_running = time.perf_counter()
                elif now > last_running + _SECONDS_TO_KILL:
                    return
                elif now > last_running + _SECONDS_TO_INTERRUPT and not interrupted:
                    interrupted = True
                    for executor in self._pool.executors:
                        executor.send_interrupt()

    def _poll_cluster(self) -> list[Message]:
        """Return the messages that bypass the executors, or raise if no executor can continue."""
        return []

    def _handle_message(
        self, executor: PoolMember[Message], message: Message | Outcome
    ) -> list[Message]:
        """Update the batch of `executor`, and return the messages to forward to the study."""
        if isinstance(message, RequestFinished):
            self._batches.pop(executor, None)
            return []
        if isinstance(message, ExecutorDied):
            return self._retry_batch(executor, message)
        tasks = self._batches.get(executor, {})
        if isinstance(message, RunMessage) and message.index not in tasks:
            return []
        if isinstance(message, RunFinished):
            configuration_index = tasks.pop(message.index).configuration_index
            self._max_run_seconds[configuration_index] = max(
                message.result.seconds, self._max_run_seconds.get(configuration_index, 0.0)
            )
        return [message]

    def _retry_batch(self, executor: PoolMember[Message], death: ExecutorDied) -> list[Message]:
        """Fail the first unfinished run of the dead `executor`, and queue the others again."""
        tasks = self._batches.pop(executor, {})
        self._pending.extendleft(reversed(tasks.values()))
        if death.has_lost_messages and len(tasks) > 1:
            self._unbatched_runs.update(tasks)
            return []
        # An executor that fails at startup also fails a run, or the study would never end.
        if self._control.stop_all or not self._pending or not executor.is_busy:
            return []
        return [RunLost(self._pending.popleft().info.index, death.cause)]

    def _add_executor(self, elapsed: float) -> PoolMember[Message] | None:
        """Add an executor to the pool, unless the pool suffices after `elapsed` seconds."""
        if self._starts_in_thread and not self._pool.executors:
            return _ThreadExecutor(self._pool, self._batch_builder, self._control)
        worker_count = sum(isinstance(e, ProcessExecutor) for e in self._pool.executors)
        is_too_early = self._starts_in_thread and elapsed <= _WORKER_START_DELAY_SECONDS
        if is_too_early or worker_count >= self._max_concurrency:
            return None
        is_only_worker = self._max_concurrency == 1
        # A worker that starts later replaces a dead one, or the thread.
        service = functools.partial(BatchService, is_only_worker=is_only_worker and elapsed == 0)
        executor = ProcessExecutor(self._pool, service, self._quiet, is_only_worker)
        # It stays busy until this empty batch returns, so that no run waits for its startup while
        # another executor is free.
        executor.submit_request(self._batch_builder.make_batch([]))
        return executor

    def _dispatch_tasks(self, elapsed: float) -> None:
        """Forward control changes, add executors as needed, and give idle executors a batch."""
        control, executors = attrs.evolve(self._control), self._pool.executors
        if control.stop_all:
            self._pending.clear()
        if control != self._sent_control:
            self._sent_control = control
            for executor in executors:
                executor.send_control(control)
        while len(self._pending) > len(executors) - len(self._batches) and (
            new_executor := self._add_executor(elapsed)
        ):
            if control != StudyControl():
                new_executor.send_control(control)
        for executor in sorted(executors, key=lambda e: isinstance(e, _ThreadExecutor)):
            has_capacity = len(self._batches) < self._max_concurrency and not control.paused
            if has_capacity and not executor.is_busy and (batch := self._take_batch()):
                self._batches[executor] = {task.info.index: task for task in batch}
                is_thread = isinstance(executor, _ThreadExecutor)
                executor.submit_request(
                    batch if is_thread else self._batch_builder.make_batch(batch)
                )

    def _take_batch(self) -> list[Task]:
        """Dequeue one task, or as many as are expected to finish within `_MAX_BATCH_SECONDS`."""
        batch: list[Task] = []
        seconds = 0.0
        while self._pending:
            task = self._pending[0]
            seconds += (
                self._max_run_seconds.get(task.configuration_index, 1.0) + _RUN_OVERHEAD_SECONDS
            )
            if task.info.index in self._unbatched_runs:
                seconds += 1.0  # exceeds the limit, so the task gets a batch of its own
            if batch and seconds > _MAX_BATCH_SECONDS:
                break
            if not self._control.should_stop(self._pending.popleft().info.index):
                batch.append(task)
        return batch
