"""The adapter for solvers that own their loop: it turns their calls into a generator's requests."""

import queue
import sys
import threading
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

import rofw

RequestRunner = Callable[[Generator[Any, Any, Any]], Any]

_CLOSED = object()


class _RunClosed(BaseException):
    """Unwinds a solver whose run has ended, past the solver's own `except Exception`."""


def run_in_thread(solve: Callable[[RequestRunner], object]) -> rofw.Requests:
    """Run `solve(submit_requests)` in a thread, which ends before this generator does.

    `submit_requests(requests)` runs a generator in the run's own thread, and returns its result. So
    the user's functions run in the caller's thread, and the two threads never run concurrently.
    """
    request_queue: queue.SimpleQueue[Any] = queue.SimpleQueue()
    response_queue: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def submit_requests(requests: Generator[Any, Any, Any]) -> Any:
        request_queue.put(requests)
        if (response := response_queue.get()) is _CLOSED:
            response_queue.put(_CLOSED)  # for any call that is made while unwinding
            raise _RunClosed
        return response

    def run_solver() -> None:
        try:
            if response_queue.get() is not _CLOSED:
                with np.errstate(all="ignore"):
                    solve(submit_requests)
            request_queue.put(None)
        except BaseException as error:
            request_queue.put(error)

    thread, response = threading.Thread(target=run_solver, name="rofw solver", daemon=True), None
    try:
        thread.start()
        while True:
            with rofw.one_blas_thread:
                response_queue.put(response)
                message = request_queue.get()
            if message is None:
                return
            if isinstance(message, BaseException):
                raise message
            response = yield from message
    finally:
        response_queue.put(_CLOSED)
        # At exit, daemon threads are frozen, and would never be joined.
        if thread.is_alive() and not sys.is_finalizing():
            thread.join()
