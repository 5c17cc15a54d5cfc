"""The Dask worker's side of a `DaskExecutor`, which passes each request to a child process.

Without the child, a crash would kill the worker, and Dask would retry on one worker after another.
"""

import collections
import contextlib
import pickle
import threading
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from rofw.parallel.executor import Executor, ExecutorDied, ExecutorPool, RequestFinished
from rofw.utils.errors import InputError

_IDLE_TIMEOUT_SECONDS = 10  # an idle child is then closed, since its client may have been killed
_CANCELLATION_POLL_SECONDS = 1
_MAX_REPEATED_MESSAGES = 1000

# How a message reaches the client: in the task's "result", or "live" through the scheduler's event
# log. A live message may be lost or late, so the result includes the latest one if the child dies.
# "both" is for messages that the client deduplicates.
Delivery = Literal["result", "live", "both"]

_children: dict[Executor[object, object], str] = {}  # with the name of each one's connection
_idle_timers: dict[Executor[object, object], threading.Timer] = {}
_controls: dict[str, object] = {}  # the latest, by connection name


class ClientInfo(NamedTuple):
    """A connection's unique `name`, and its `software` versions as `get_software` returned them."""

    name: str
    software: Mapping[str, str]
    get_software: Callable[[], Mapping[str, str]]

    def check_software(self, worker_software: Mapping[str, str], address: str) -> None:
        """Raise `InputError` if the worker at `address` has another version of a common package.

        Results are stored under the client's versions, and bytecode from another Python version
        can crash the worker.
        """
        differences = [
            "other source code of rofw"
            if name == "source"
            else f"{name} {worker_software[name]} (the client has {version})"
            for name, version in self.software.items()
            if worker_software.get(name, version) != version
        ]
        if differences:
            raise InputError(
                f"the Dask worker at {address} has {', '.join(differences)}. "
                "Install the same versions on the client and the workers."
            )


class ChildFactory(NamedTuple):
    """`start_child(pool, on_output=...)` starts a child. `get_delivery` routes its messages."""

    start_child: Callable[..., object]
    get_delivery: Callable[[object], Delivery] | None = None  # by default, "result"


def _list_children(name: str) -> list[Executor[object, object]]:
    return [child for child, owner in list(_children.items()) if owner == name]


def _acquire_if_idle(child: Executor[object, object]) -> bool:
    """Return whether `child` was idle. If so, no other thread can acquire it any more."""
    if timer := _idle_timers.pop(child, None):
        timer.cancel()
    return bool(timer)


def _close_child(child: Executor[object, object]) -> None:
    if _children.pop(child, None):
        child.close()


def _close_if_idle(child: Executor[object, object]) -> None:
    if _acquire_if_idle(child):
        _close_child(child)


def update_control(name: str, control: object) -> None:
    """Send `control` to the current and future children of the connection `name`."""
    _controls[name] = control
    for child in _list_children(name):
        child.send_control(control)


def close_children(name: str) -> None:
    """Close all children of the connection `name`."""
    _controls.pop(name, None)
    for child in _list_children(name):
        _acquire_if_idle(child)
        _close_child(child)


def run_request(
    pickled_client: bytes, pickled_factory: bytes, pickled_request: bytes | None
) -> list[object]:
    """Run a request in an idle or new child, and return the messages that are not sent live.

    The arguments are a `ClientInfo`, a `ChildFactory` and the request. Without a request, the task
    only waits until a child is ready.
    """
    from distributed import get_worker

    client, worker = pickle.loads(pickled_client), get_worker()
    client.check_software(client.get_software(), worker.address)  # the worker may have just joined
    task = worker.state.tasks[worker.get_current_task()]
    start_child, get_delivery = pickle.loads(pickled_factory)

    def send_live(message: object) -> None:
        worker.log_event(client.name, pickle.dumps(message))

    child = next(filter(_acquire_if_idle, _list_children(client.name)), None) or start_child(
        ExecutorPool(), on_output=send_live
    )
    _children[child] = client.name
    results, latest = list[object](), list[object]()
    repeated = collections.deque[object](maxlen=_MAX_REPEATED_MESSAGES)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(_close_child, child)
        if client.name in _controls:
            child.send_control(_controls[client.name])
        while child.is_busy or pickled_request:
            # Dask cannot stop a running task. It also cancels the tasks of a client that has died.
            if task.state == "cancelled":
                return []
            if pickled_request and not child.is_busy:
                child.submit_request(pickle.loads(pickled_request))
                pickled_request = None
            for _, message in child.pool.receive_messages(_CANCELLATION_POLL_SECONDS):
                if isinstance(message, ExecutorDied):
                    return [*repeated, *results, *latest, message]
                if (delivery := get_delivery(message) if get_delivery else "result") != "result":
                    send_live(message)
                if delivery == "live":
                    latest = [message]
                elif not isinstance(message, RequestFinished):
                    (repeated if delivery == "both" else results).append(message)
        cleanup.pop_all()
    timer = _idle_timers[child] = threading.Timer(_IDLE_TIMEOUT_SECONDS, _close_if_idle, [child])
    timer.daemon = True
    timer.start()
    return [*repeated, *results, RequestFinished()]
