"""One run's evaluations on a Dask cluster. The run itself and its journal stay on the client."""

import functools
import math
import pickle
from collections.abc import Callable, Iterator

from rofw.engine.timing import SearchClock
from rofw.parallel.backends import CallMessage, CompletedCall, EvaluationExecutor, WorkerPool
from rofw.parallel.dask.connection import WAITING_FOR_WORKER, ClusterConnection, DaskExecutor
from rofw.parallel.dask.tasks import ChildFactory
from rofw.parallel.evaluation_service import WorkerSetup
from rofw.study.planning.identity import get_software_versions
from rofw.utils.errors import ObjectiveError

_STARTUP_SECONDS = 5  # grace period beyond a run's `seconds` for a cluster to start a worker


class ClusterBackend(WorkerPool):
    """Keeps up to `jobs` calls in flight on the cluster at `address`.

    While the cluster has no worker it calls `notify`, and after `seconds` it raises an error.
    """

    is_remote = True

    def __init__(
        self,
        setup: WorkerSetup,
        jobs: int,
        address: str,
        seconds: float | None,
        notify: Callable[[str], None],
    ) -> None:
        super().__init__(setup, jobs)
        self._seconds, self._notify = seconds or math.inf, notify
        self._cluster = ClusterConnection[CallMessage](address, get_software_versions)
        start_child = functools.partial(
            EvaluationExecutor, setup.prepare_for_worker(continues_generators=False)
        )
        # As a task's result, the setup is sent to each worker once, and is recomputed if lost.
        self._factory_future = self._cluster.call_client(
            "submit", bytes, pickle.dumps(ChildFactory(start_child)), pure=False
        )
        self._clock = SearchClock()

    def _add_executor(self) -> None:
        DaskExecutor(self._pool, self._cluster, self._factory_future).submit_request(None)

    def _receive_calls(self) -> Iterator[CompletedCall]:
        if self._cluster.poll_thread_count() == 0:
            self._notify(WAITING_FOR_WORKER)
            if self._clock.read_seconds() > self._seconds + _STARTUP_SECONDS:
                raise ObjectiveError(
                    f"the cluster had no worker within the limit of seconds={self._seconds:g}"
                )
        return super()._receive_calls()

    def close(self) -> None:
        self._pool.close()
        self._cluster.close()
