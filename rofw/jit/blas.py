"""Limiting BLAS to one thread, because rounding in matrix products depends on the thread count."""

import sys
import threading
from typing import Any

from rofw.jit.excluded_time import exclude_from_timing


class _SingleThreadedBlas:
    """A reentrant context manager. The limit is process-wide, so the last exit restores it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth = self._module_count = 0
        self._libraries: list[Any] = []
        self._saved_thread_counts: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if len(sys.modules) != self._module_count:  # an import may load another BLAS
                with exclude_from_timing():
                    from threadpoolctl import ThreadpoolController

                    self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
                self._module_count = len(sys.modules)
            self._depth += 1
            # `ThreadpoolController.limit` takes longer than a small network's forward pass.
            for library in self._libraries:
                if (count := library.get_num_threads() or 1) > 1:
                    self._saved_thread_counts.append((library, count))
                    library.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._depth -= 1
            while self._saved_thread_counts and not self._depth:
                library, count = self._saved_thread_counts.pop()
                library.set_num_threads(count)


one_blas_thread = _SingleThreadedBlas()
