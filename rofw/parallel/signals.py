"""Handling of SIGINT, SIGTERM and SIGHUP, which stop runs early and keep their results so far."""

import contextlib
import errno
import os
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_HandlerFunction = Callable[[int, FrameType | None], object]
_Handler = _HandlerFunction | int  # or `SIG_DFL` or `SIG_IGN`
# (signal, handler, previous)
_replaced_handlers: list[tuple[signal.Signals, _Handler, _Handler]] = []
_forking_thread = threading.local()


@contextlib.contextmanager
def use_signal_handler(signal_number: signal.Signals, handler: _Handler) -> Iterator[None]:
    """Install `handler` for the block, but not in forked children. No-op off the main thread."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or (previous := signal.getsignal(signal_number)) is None:
        yield
        return
    _replaced_handlers.append((signal_number, handler, previous))
    try:
        signal.signal(signal_number, handler)
        yield
    finally:
        signal.signal(signal_number, previous)
        _replaced_handlers.remove((signal_number, handler, previous))


def _block_signals() -> None:
    """Block the handled signals during a fork: Python discards those that the child catches."""
    signal_numbers = {signal_number for signal_number, _, _ in _replaced_handlers}
    _forking_thread.previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal_numbers)


def _unblock_signals() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking_thread.previous_mask)


def _restore_handlers_in_child() -> None:
    """Restore the previous handlers, since a process pool hangs if its children catch SIGTERM."""
    for signal_number, handler, previous in reversed(_replaced_handlers):
        if signal.getsignal(signal_number) == handler:
            signal.signal(signal_number, previous)
    _unblock_signals()


if sys.platform != "win32":
    os.register_at_fork(
        before=_block_signals,
        after_in_parent=_unblock_signals,
        after_in_child=_restore_handlers_in_child,
    )


def is_closed_output_error(error: OSError, descriptor: int) -> bool:
    """Whether a write to `descriptor` failed because its pipe or its terminal was closed."""
    is_device = stat.S_ISCHR(os.fstat(descriptor).st_mode)
    return isinstance(error, BrokenPipeError) or (is_device and error.errno == errno.EIO)


def redirect_to_null(descriptor: int) -> None:
    """Discard all that is written to this file descriptor from now on."""
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, descriptor)
    os.close(null)


@contextlib.contextmanager
def handle_termination_signals(
    handler: _HandlerFunction = signal.default_int_handler,
) -> Iterator[None]:
    """Send SIGTERM and SIGHUP to `handler`, unless the program handles or ignores them (nohup)."""

    def handle_hangup(signal_number: int, frame: FrameType | None) -> None:
        # A closed terminal sends it twice, from the shell and from the kernel.
        signal.signal(signal_number, lambda signal_number, frame: None)
        for descriptor in (1, 2):
            try:
                os.write(descriptor, b"")
            except OSError:  # the terminal is gone
                redirect_to_null(descriptor)
        handler(signal_number, frame)

    handlers = {signal.SIGTERM: handler}
    if sys.platform != "win32":
        handlers[signal.SIGHUP] = handle_hangup
    with contextlib.ExitStack() as stack:
        for signal_number, new_handler in handlers.items():
            if signal.getsignal(signal_number) is signal.SIG_DFL:
                stack.enter_context(use_signal_handler(signal_number, new_handler))
        yield


class InterruptHandler:
    """A signal handler that raises `KeyboardInterrupt` only inside `allow_interrupts` blocks.

    So a signal can interrupt a run, but never the storing or sending of its result. `last_signal`
    is the latest signal number, and `on_signal` is called for each signal.
    """

    def __init__(self, on_signal: Callable[[], None] = lambda: None) -> None:
        self.last_signal: int | None = None
        self._on_signal, self._is_allowed = on_signal, False

    def handle_signal(self, signal_number: int, frame: FrameType | None) -> None:
        self.last_signal = signal_number
        self._on_signal()
        if self._is_allowed:
            self._is_allowed = False
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def catch_signals(self) -> Iterator[None]:
        """Install this handler for SIGINT, SIGTERM and SIGHUP in the block."""
        with (
            use_signal_handler(signal.SIGINT, self.handle_signal),
            handle_termination_signals(self.handle_signal),
        ):
            yield

    @contextlib.contextmanager
    def allow_interrupts(self, is_allowed: bool = True) -> Iterator[None]:
        """Set whether a signal raises `KeyboardInterrupt` in the block."""
        was_allowed, self._is_allowed = self._is_allowed, is_allowed
        try:
            yield
        finally:
            self._is_allowed = was_allowed
