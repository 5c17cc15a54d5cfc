"""Executors, which handle one request at a time, and the pool that receives their messages."""

import math
import queue
import threading
from collections.abc import Iterator
from time import monotonic
from typing import Any, Generic, TypeVar

import attrs

Request = TypeVar("Request")
Message = TypeVar("Message")

_MAX_QUEUED_MESSAGES = 10_000


@attrs.frozen
class RequestFinished:
    """An executor has finished its request, and can accept another."""


@attrs.frozen
class ExecutorDied:
    """An executor has failed, or has missed its deadline if `is_timeout`.

    `seconds` is the duration of its request, if measured. With `has_lost_messages`, the request
    may have progressed further than its messages show. `error` is an exception in the executor
    itself, which the request did not cause.
    """

    cause: str
    is_timeout: bool = False
    seconds: float = 0.0
    has_lost_messages: bool = False
    error: BaseException | None = None


Outcome = RequestFinished | ExecutorDied


class Executor(Generic[Request, Message]):
    """A thread, process or Dask task that handles one request at a time, as a member of `pool`.

    The pool closes it if it is still busy at `deadline`, which is a `time.monotonic` value.
    """

    def __init__(self, pool: "ExecutorPool[Message]") -> None:
        self.pool, self.is_busy, self.deadline = pool, False, math.inf
        pool.executors.append(self)

    def submit_request(self, request: Request) -> None:
        """Start `request` without waiting for it. Subclasses extend this method."""
        self.is_busy = True

    def send_control(self, control: object) -> None:
        """Deliver `control` to the service, even during a request."""

    def send_interrupt(self) -> None:
        """Raise `KeyboardInterrupt` in the current request, where that is possible."""

    def close(self) -> None:
        """Terminate the current request, and release all resources."""

    def post_message(self, message: Message | Outcome) -> None:
        """Add `message` to the pool's inbox, from any thread."""
        self.pool.inbox.put((self, message))
        if not self.pool.batches_messages or isinstance(message, Outcome):
            self.pool.wakeup_event.set()

    def handle_message(self, message: Message | Outcome) -> Message | Outcome:
        """Update this executor's state, and return the message for the pool to yield."""
        if isinstance(message, RequestFinished):
            self.is_busy = False
        return message


PoolMember = Executor[Any, Message]  # the members of one pool may differ in their request types
Envelope = tuple[PoolMember[Message], Message | Outcome]


class ExecutorPool(Generic[Message]):
    """The live executors and their shared inbox. Only one thread at a time may use the pool.

    With `batches_messages`, only an `Outcome` ends a wait early, so other messages accumulate.
    """

    def __init__(self, batches_messages: bool = False) -> None:
        self.executors: list[PoolMember[Message]] = []
        self.inbox = queue.Queue[Envelope[Message]](_MAX_QUEUED_MESSAGES)
        self.batches_messages, self.wakeup_event = batches_messages, threading.Event()

    def receive_messages(self, timeout: float) -> Iterator[Envelope[Message]]:
        """Wait up to `timeout` seconds, then yield each queued message with its executor.

        An executor is removed and closed before its `ExecutorDied`, which is its last message.
        """
        # Read the clock before the inbox, so that a delay in this thread cannot time out a request
        # that has already finished.
        now = monotonic()
        self.wakeup_event.wait(min([timeout, *(e.deadline - now for e in self.executors)]))
        self.wakeup_event.clear()
        for _ in range(self.inbox.qsize()):
            yield from self._deliver_message(*self.inbox.get())
        for executor in [e for e in self.executors if e.deadline <= now]:
            yield from self._deliver_message(executor, ExecutorDied("timeout", is_timeout=True))

    def _deliver_message(
        self, executor: PoolMember[Message], message: Message | Outcome
    ) -> Iterator[Envelope[Message]]:
        if executor in self.executors:
            if isinstance(message, ExecutorDied):
                self.executors.remove(executor)
                executor.close()
            yield executor, executor.handle_message(message)

    def close(self) -> None:
        while self.executors:
            self.executors.pop().close()
