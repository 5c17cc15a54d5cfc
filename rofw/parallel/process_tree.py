"""Process trees that are killed on request, or when this process dies for any reason."""

import atexit
import contextlib
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator

from rofw.model.problems.problem import Problem
from rofw.parallel import process_tracker
from rofw.parallel.process_tracker import MARKER_VARIABLE, kill_process_trees, list_processes


class _TrackerClient:
    """The connection to this process's tracker, which starts on first use."""

    def __init__(self) -> None:
        # The executable of a frozen application is no Python interpreter.
        self.is_enabled = not getattr(sys, "frozen", False)
        self.lock = threading.RLock()
        self.marker = secrets.token_hex(8)  # marks the programs that in-process runs start
        self.active_run_count = 0
        self._process: subprocess.Popen[bytes] | None = None

    def send_command(self, *words: object) -> None:
        # The tracker is only a fallback, so a failure to start it must not fail the run.
        with self.lock, contextlib.suppress(OSError):
            if self.is_enabled and self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-S", process_tracker.__file__],
                    bufsize=0,
                    cwd=os.sep,  # so that it does not keep the user's directory in use
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                    start_new_session=True,  # so that signals from the terminal do not reach it
                    creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
                )
            if self._process and self._process.stdin:
                self._process.stdin.write(" ".join(map(str, words)).encode() + b"\n")

    def close(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)


_tracker = _TrackerClient()


def _replace_tracker_after_fork() -> None:
    """A forked child that kept the tracker's pipe open would hide the parent's death."""
    global _tracker
    inherited, _tracker = _tracker, _TrackerClient()
    _tracker.is_enabled, inherited.lock = inherited.is_enabled, threading.RLock()
    if inherited.active_run_count:  # the system shows only the environment of the last `exec`
        inherited.send_command("add", inherited.marker, os.getpid())
    inherited.close()


atexit.register(lambda: _tracker.close())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_replace_tracker_after_fork)


def disable_tracker() -> None:
    """Disable the tracker in a worker, whose parent already tracks all its descendants."""
    _tracker.is_enabled = False


def _list_markers() -> list[str]:
    return os.environ.get(MARKER_VARIABLE, "").split()


class ProcessTree:
    """A child process and all its descendants.

    Start the child in a new session with the variables in `environment`, then call `set_root`.
    """

    def __init__(self) -> None:
        self.marker = secrets.token_hex(8)
        self.environment = {MARKER_VARIABLE: " ".join([*_list_markers(), self.marker])}
        self._root_pids: list[int] = []
        self._lock, self._is_killed = threading.Lock(), False
        _tracker.send_command("add", self.marker)
        # Windows reuses process IDs too quickly for an old list to be trusted.
        self._unrelated = () if sys.platform == "win32" else list_processes()

    def set_root(self, pid: int) -> None:
        self._root_pids = [pid]
        _tracker.send_command("add", self.marker, pid)

    def kill(self) -> None:
        """Kill the tree. Later calls do nothing, since the root's PID may have been reused."""
        with self._lock:
            if not self._is_killed:
                kill_process_trees([self.marker], self._root_pids, self._unrelated)
                self._is_killed = True
                _tracker.send_command("remove", self.marker)


@contextlib.contextmanager
def track_child_processes(problem: Problem) -> Iterator[None]:
    """If this process dies inside the block, kill the programs that were started in it."""
    if problem.is_compiled:  # compiled code starts no programs, so no tracker is needed
        yield
        return
    tracker = _tracker
    with tracker.lock:
        if not tracker.active_run_count:
            tracker.send_command("add", tracker.marker)
            os.environ[MARKER_VARIABLE] = " ".join([*_list_markers(), tracker.marker])
        tracker.active_run_count += 1
    try:
        yield
    finally:
        with tracker.lock:
            tracker.active_run_count -= 1
            if not tracker.active_run_count and tracker is _tracker:
                if others := [marker for marker in _list_markers() if marker != tracker.marker]:
                    os.environ[MARKER_VARIABLE] = " ".join(others)
                else:
                    os.environ.pop(MARKER_VARIABLE, None)
                tracker.send_command("remove", tracker.marker)
