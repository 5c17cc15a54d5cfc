"""Worker processes that respond over a pipe. They and their descendants exit with the parent."""

import atexit
import contextlib
import faulthandler
import multiprocessing
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import NoReturn, Protocol, TypeVar

from rofw.parallel.executor import Executor, ExecutorDied, ExecutorPool, Message, Request
from rofw.parallel.forwarding import ForwardedOutput, output_channel
from rofw.parallel.process_tracker import kill_process_trees
from rofw.parallel.process_tree import ProcessTree, disable_tracker
from rofw.parallel.signals import InterruptHandler, redirect_to_null, use_signal_handler
from rofw.parallel.thread_limits import get_default_thread_limits, hide_own_thread_limits

_EXIT_TIMEOUT_SECONDS = 2
_start_lock = threading.Lock()  # starting a worker changes process-wide state for a moment

OutputHandler = Callable[[ForwardedOutput], None]
Reply = Callable[[object], None]
_Request_contra = TypeVar("_Request_contra", contravariant=True)


class WorkerService(Protocol[_Request_contra]):
    """A request handler, constructed in the worker from `reply` and its `InterruptHandler`."""

    def try_handle_immediately(self, request: object) -> bool:
        """Handle `request` in the listener thread and return True, or return False to queue it."""

    def handle_request(self, request: _Request_contra) -> None:
        """Handle a queued `request` in the main thread, in order of arrival."""


class WorkerDiedError(ChildProcessError):
    """A worker process has exited. The message gives its signal or exit status."""


@contextlib.contextmanager
def _allow_child_processes() -> Iterator[None]:
    """Clear this process's daemon flag in the block, so that it may start workers.

    `multiprocessing` forbids that to prevent orphans, but workers always exit with their parent.
    """
    process = multiprocessing.current_process()
    was_daemon, process.daemon = process.daemon, False
    try:
        yield
    finally:
        process.daemon = was_daemon


def make_worker_directory() -> tempfile.TemporaryDirectory[str]:
    """In a worker: return a temporary directory that the parent removes if the worker dies."""
    return tempfile.TemporaryDirectory(prefix=f"rofw-worker-{os.getpid()}-")


class ProcessExecutor(Executor[Request, Message]):
    """A worker process in its own session. Its descendants are killed when it exits.

    `quiet` discards its stdout and stderr. With `is_only_worker`, its numerical libraries may use
    all cores. Its log records and warnings go to `on_output`, by default to this process's
    handlers. A thread reads its messages as they arrive, so its logging never blocks while the
    parent is busy. `multiprocessing.connection.wait` would take at most 63 pipes on Windows.
    """

    def __init__(
        self,
        pool: ExecutorPool[Message],
        service: Callable[[Reply, InterruptHandler], WorkerService[Request]],
        quiet: bool = False,
        is_only_worker: bool = False,
        on_output: OutputHandler | None = None,
    ) -> None:
        from loky.backend import get_context

        # loky starts a fresh interpreter without running the user's script again.
        context = get_context("loky")
        self._pipe, child_pipe = context.Pipe()
        self._send_lock, self._tree = threading.Lock(), ProcessTree()
        self._on_output = on_output or (lambda output: output.emit_output(quiet))
        with _start_lock, _allow_child_processes(), hide_own_thread_limits():
            self._process = context.Process(
                target=_run_worker,
                args=(child_pipe, self._tree.marker, service, quiet),
                env={
                    **self._tree.environment,
                    **({} if is_only_worker else get_default_thread_limits()),
                },
            )
            # The parent handles Ctrl-C, so the child inherits SIG_IGN. loky passes on the file
            # descriptor of stderr, which a replacement `sys.stderr` may not have.
            with (
                use_signal_handler(signal.SIGINT, signal.SIG_IGN),
                contextlib.redirect_stderr(sys.__stderr__),
            ):
                self._process.start()
            child_pipe.close()
        self._tree.set_root(self._process.pid)
        self._monitor = threading.Thread(target=self._kill_tree_after_exit, daemon=True)
        self._monitor.start()
        super().__init__(pool)
        self._reader = threading.Thread(target=self._read_messages, daemon=True)
        self._reader.start()

    def _kill_tree_after_exit(self) -> None:
        """Wait for the worker to exit, then kill its descendants and remove its directories.

        A surviving forked child would hold the pipe open, and so hide the worker's death.
        """
        self._process.join()
        self._tree.kill()
        for directory in Path(tempfile.gettempdir()).glob(f"rofw-worker-{self._process.pid}-*"):
            shutil.rmtree(directory, ignore_errors=True)

    def _read_messages(self) -> None:
        """Post the worker's messages and forward its output, and finally post `ExecutorDied`."""
        try:
            while True:
                if isinstance(message := self._pipe.recv(), ForwardedOutput):
                    self._on_output(message)
                else:
                    self.post_message(message)
        except (EOFError, OSError):
            self.post_message(ExecutorDied(self._describe_exit()))
        except Exception as error:  # for example, a message that cannot be unpickled
            self.post_message(ExecutorDied(f"{type(error).__name__}: {error}", error=error))

    def _describe_exit(self) -> str:
        self._monitor.join(1)
        code = self._process.exitcode or 0
        return "the worker process ended " + (
            f"by {signal.Signals(-code).name}" if code < 0 else f"with exit status {code}"
        )

    def submit_request(self, request: Request) -> None:
        super().submit_request(request)
        self.send_control(request)  # the service distinguishes the two

    def send_control(self, control: object) -> None:
        with self._send_lock, contextlib.suppress(OSError):  # the reader reports a death
            self._pipe.send(control)

    def send_interrupt(self) -> None:
        """Send SIGINT to the worker's process group."""
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGINT)

    def close(self) -> None:
        """Kill the worker and its descendants. An idle worker first runs its exit handlers."""
        if not self.is_busy:
            self.send_control(None)
            self._monitor.join(_EXIT_TIMEOUT_SECONDS)
        self._tree.kill()
        self._monitor.join()


def _run_worker(
    pipe: Connection,
    marker: str,
    make_service: Callable[[Reply, InterruptHandler], WorkerService[Request]],
    quiet: bool,
) -> None:
    """Run a worker's main loop: pass requests from `pipe` to the service until `None` arrives.

    `marker` identifies the worker's process tree, which is killed if the parent dies.
    """
    if sys.platform != "win32":
        os.setsid()
        os.set_inheritable(pipe.fileno(), False)
    disable_tracker()
    # The user's script's definitions go here, and not among the variables of loky's script.
    sys.modules["__main__"] = sys.modules["__mp_main__"] = ModuleType("__main__")
    if quiet:
        for descriptor in (1, 2):
            redirect_to_null(descriptor)
    faulthandler.enable(2, all_threads=False)  # a crash in C code then names the user's line
    worker_pid, interrupts, send_lock = os.getpid(), InterruptHandler(), threading.RLock()
    requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()

    def exit_with_descendants() -> NoReturn:
        try:
            kill_process_trees([marker], [worker_pid])
        finally:
            os._exit(0)

    def send_message(message: object) -> None:
        is_main_thread = threading.current_thread() is threading.main_thread()
        try:
            with (
                interrupts.allow_interrupts(False) if is_main_thread else contextlib.nullcontext(),
                send_lock,
            ):
                pipe.send(message)
        except OSError:
            exit_with_descendants()

    def send_reply(message: object) -> None:
        with interrupts.allow_interrupts(False):
            with contextlib.suppress(OSError):
                sys.stdout.flush()  # the parent may end this process once it has the message
            if os.getpid() != worker_pid:  # a child that the objective forked has called `sys.exit`
                os._exit(0)
            output_channel.flush()
            send_message(message)

    def receive_requests() -> None:
        try:
            while True:
                if not service.try_handle_immediately(request := pipe.recv()):
                    requests.put(request)
        finally:
            exit_with_descendants()  # the parent has exited

    output_channel.connect_parent(send_message)
    service = make_service(send_reply, interrupts)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # for the processes that it forks
    with use_signal_handler(signal.SIGINT, interrupts.handle_signal):
        threading.Thread(target=receive_requests, daemon=True).start()
        while (request := requests.get()) is not None:
            service.handle_request(request)
    _run_exit_handlers()
    os._exit(0)


def _run_exit_handlers() -> None:
    """Shut down the user's pools, which would leak semaphores. A full shutdown is far slower."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    with contextlib.suppress(OSError):
        sys.stdout.flush()
