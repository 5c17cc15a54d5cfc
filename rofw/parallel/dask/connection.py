"""The connection to a Dask scheduler, and the executors that submit tasks through it."""

import collections
import contextlib
import logging
import pickle
import time
import uuid
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic

from rofw.parallel.dask.tasks import ClientInfo, close_children, run_request, update_control
from rofw.parallel.executor import Executor, ExecutorDied, ExecutorPool, Message, Outcome, Request
from rofw.parallel.forwarding import ForwardedOutput
from rofw.utils.errors import InputError

if TYPE_CHECKING:
    from distributed import Future

WAITING_FOR_WORKER = "Waiting for the cluster to get a worker."
_CONNECT_TIMEOUT_SECONDS = 10
_POLL_SECONDS = 1.0
_CLIENT_LOG = logging.getLogger("distributed.client")


def _has_no_traceback(record: logging.LogRecord) -> bool:
    """Filter out Dask's tracebacks on a lost scheduler, which rofw reports in one line."""
    return not record.exc_info


class ClusterConnection(Generic[Message]):
    """A connection to the Dask scheduler at `address`, for executors of one service.

    `get_software` must return the same versions in the workers as in this process.
    `live_messages` collects the messages that tasks send before they finish.
    """

    def __init__(self, address: str, get_software: Callable[[], Mapping[str, str]]) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("a cluster needs Dask: pip install 'rofw[cluster]'") from None
        try:
            connect: Any = distributed.Client
            self.client = connect(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the cluster at {address}: {error}") from None
        self.info = ClientInfo(f"rofw-{uuid.uuid4().hex}", get_software(), get_software)
        self._address, self.live_messages = address, collections.deque[Message]()
        self.control: object = None  # the latest that was broadcast
        self._next_poll_time = 0.0
        _CLIENT_LOG.addFilter(_has_no_traceback)
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self.close)
            self._check_workers()
            self.call_client("subscribe_topic", self.info.name, self._receive_event)
            cleanup.pop_all()

    def _check_workers(self) -> None:
        """Check each worker's software versions. The query is pickled by name, so sends no code."""
        for address, software in self.call_client(
            "run", self.info.get_software, on_error="return"
        ).items():
            if isinstance(software, OSError):  # the worker has just left
                continue
            if isinstance(software, BaseException):
                raise InputError(f"the Dask worker at {address} cannot run rofw: {software!r}")
            self.info.check_software(software, address)

    def _receive_event(self, event: tuple[float, bytes]) -> None:
        if isinstance(message := pickle.loads(event[1]), ForwardedOutput):
            message.emit_output()
        else:
            self.live_messages.append(message)

    def broadcast_control(self, control: object) -> None:
        """Send `control` to this connection's children on all current workers."""
        self.control = control
        self.call_client("run", update_control, self.info.name, control, on_error="ignore")

    def count_threads(self) -> int:
        return sum(self.call_client("nthreads").values())

    def poll_thread_count(self) -> int | None:
        """Return `count_threads()` once per second, and otherwise only check the connection."""
        self._require_connection()
        if time.monotonic() < self._next_poll_time:
            return None
        self._next_poll_time = time.monotonic() + _POLL_SECONDS
        return self.count_threads()

    def call_client(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Call `method` of the Dask client. Raise `ConnectionError` if the scheduler is lost."""
        try:
            self._require_connection()
            return getattr(self.client, method)(*arguments, **options)
        except Exception as error:
            if isinstance(error, OSError) or self.client.status != "running":
                raise self._make_connection_error() from None
            raise

    def _require_connection(self) -> None:
        if self.client.status != "running":
            raise self._make_connection_error()

    def _make_connection_error(self) -> ConnectionError:
        return ConnectionError(f"the cluster's scheduler at {self._address} has stopped answering")

    def close(self) -> None:
        with contextlib.suppress(ConnectionError):
            self.call_client("run", close_children, self.info.name, on_error="ignore")
        with contextlib.suppress(OSError, RuntimeError):
            self.client.close(timeout=2)
        _CLIENT_LOG.removeFilter(_has_no_traceback)


class DaskExecutor(Executor[Request | None, Message]):
    """Submits each request as a `run_request` task, which Dask reruns if its machine fails.

    `pickled_factory` is that function's argument, or a future of it. The request `None` only
    starts a child process.
    """

    def __init__(
        self,
        pool: ExecutorPool[Message],
        cluster: ClusterConnection[Message],
        pickled_factory: "bytes | Future[bytes]",
    ) -> None:
        super().__init__(pool)
        self._cluster, self._pickled_factory = cluster, pickled_factory
        self._future: Future[list[Message | Outcome]] | None = None

    def submit_request(self, request: Request | None) -> None:
        super().submit_request(request)
        # Dask would search unpickled arguments for futures, and rebuild their containers.
        pickled_request = None if request is None else pickle.dumps(request)
        arguments = pickle.dumps(self._cluster.info), self._pickled_factory, pickled_request
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._future = self._cluster.call_client(
                "submit", run_request, *arguments, pure=False
            )
        future.add_done_callback(self._post_results)

    def _post_results(self, future: "Future[list[Message | Outcome]]") -> None:
        """Post the messages of a completed task, or `ExecutorDied` if the task itself failed."""
        from distributed import KilledWorker

        try:
            messages = future.result()
        except KilledWorker:
            cause = "each worker that tried this task was lost"
            messages = [ExecutorDied(cause, has_lost_messages=True)]
        except BaseException as error:
            if self._cluster.client.status != "running":
                return  # `poll_thread_count` reports it
            cause = f"{type(error).__name__}: {error}"
            messages = [ExecutorDied(cause, has_lost_messages=True, error=error)]
        for message in messages:
            self.post_message(message)

    def send_control(self, control: object) -> None:
        if control != self._cluster.control:  # one broadcast serves all executors
            self._cluster.broadcast_control(control)

    def close(self) -> None:
        """Cancel the task."""
        if self._future is not None:
            self._future.release()  # type: ignore[no-untyped-call]
