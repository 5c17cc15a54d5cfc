"""Accounting for compilation and import time, which is excluded from a run's elapsed time."""

import contextlib
import functools
import importlib
import threading
import time
from collections.abc import Callable, Iterator
from types import ModuleType


class _ExcludedTime(threading.local):
    """One thread's excluded `seconds`. Nested blocks, even around a whole run, count once."""

    on_compile: Callable[[], None] | None = None
    # gets True on the outermost entry, False on exit
    on_change: Callable[[bool], None] | None = None

    def __init__(self) -> None:
        self.seconds = 0.0
        self._stack: list[tuple[float, float]] = []  # the time and the total at each entry

    def start_block(self) -> None:
        self._stack.append((time.perf_counter(), self.seconds))
        if self.on_change and len(self._stack) == 1:
            self.on_change(True)

    def finish_block(self) -> None:
        start_time, initial_seconds = self._stack.pop()
        self.seconds = initial_seconds + time.perf_counter() - start_time
        if self.on_change and not self._stack:
            self.on_change(False)


EXCLUDED_TIME = _ExcludedTime()


@contextlib.contextmanager
def exclude_from_timing() -> Iterator[None]:
    """Return a context manager whose block, such as an import, is not part of a run's `seconds`."""
    EXCLUDED_TIME.start_block()
    try:
        yield
    finally:
        EXCLUDED_TIME.finish_block()


@functools.cache
def late_import(name: str) -> ModuleType:
    """Import a module, and exclude the import time from the run's `seconds`.

    Parameters
    ----------
    name
        The module's absolute name, such as "scipy.stats".
    """
    with exclude_from_timing():
        return importlib.import_module(name)
