"""Whole runs on a Dask cluster. Each task includes its problem, so workers need no shared disk."""

import functools
import pickle
from collections.abc import Sequence

from rofw.parallel.dask.connection import WAITING_FOR_WORKER, ClusterConnection, DaskExecutor
from rofw.parallel.dask.tasks import ChildFactory, Delivery
from rofw.parallel.executor import PoolMember
from rofw.parallel.process import ProcessExecutor
from rofw.study.execution.batch_builder import BatchBuilder
from rofw.study.execution.batches import BatchService
from rofw.study.execution.messages import (
    JournalWrites,
    Message,
    Notice,
    RunProgressed,
    RunStarted,
    StudyControl,
)
from rofw.study.execution.scheduler import Scheduler
from rofw.study.planning.plan import Task

# An adaptive cluster scales with its queue, so submit more tasks than it can start.
_MIN_SUBMITTED_TASKS = 200


def _get_delivery(message: object) -> Delivery:
    if isinstance(message, JournalWrites):
        return "both"
    is_timed_event = isinstance(message, RunProgressed) and message.event.trace is not None
    return "live" if is_timed_event or isinstance(message, RunStarted | Notice) else "result"


class ClusterScheduler(Scheduler):
    """Executes `tasks` on `cluster`, in up to `jobs` Dask tasks at a time."""

    def __init__(
        self,
        tasks: Sequence[Task],
        control: StudyControl,
        batch_builder: BatchBuilder,
        cluster: ClusterConnection[Message],
        jobs: int | None,
    ) -> None:
        super().__init__(tasks, control, batch_builder, jobs or _MIN_SUBMITTED_TASKS)
        self._cluster, self._jobs = cluster, jobs

    def _add_executor(self, elapsed: float) -> PoolMember[Message] | None:
        if len(self._pool.executors) >= self._max_concurrency:
            return None
        factory = ChildFactory(
            functools.partial(ProcessExecutor, service=BatchService), _get_delivery
        )
        return DaskExecutor(self._pool, self._cluster, pickle.dumps(factory))

    def _poll_cluster(self) -> list[Message]:
        cluster = self._cluster
        messages = [cluster.live_messages.popleft() for _ in range(len(cluster.live_messages))]
        if (thread_count := cluster.poll_thread_count()) is not None:
            self._max_concurrency = self._jobs or max(_MIN_SUBMITTED_TASKS, 2 * thread_count)
            if not thread_count:
                messages.append(Notice(WAITING_FOR_WORKER))
            if self._sent_control != StudyControl():  # workers may have joined
                cluster.broadcast_control(self._sent_control)
        return messages
