"""The interpreter's settings that a worker copies from the user's process."""

import contextlib
import multiprocessing
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rofw.parallel.forwarding import OutputSettings


class InterpreterSettings(NamedTuple):
    """Logging, warning filters, the multiprocessing start method and NumPy's error modes."""

    output: OutputSettings
    start_method: str | None
    numpy_error_modes: dict[str, Any]

    @classmethod
    def capture_current(cls) -> "InterpreterSettings":
        # The modes "call" and "log" need a callback, which stays in this process.
        modes = {kind: mode for kind, mode in np.geterr().items() if mode not in ("call", "log")}
        start_method = multiprocessing.get_start_method(allow_none=True)
        return cls(OutputSettings.capture_current(), start_method, modes)

    @contextlib.contextmanager
    def apply_around_loading(self) -> Iterator[None]:
        """Apply the settings around a block that loads user code, overriding that code's own."""
        self.output.configure_logging()  # or an import's `basicConfig` may truncate the log file
        yield
        self.output.configure_logging()
        self.output.configure_warnings()
        is_available = self.start_method in multiprocessing.get_all_start_methods()
        multiprocessing.set_start_method(self.start_method if is_available else None, force=True)
        np.seterr(**self.numpy_error_modes)
