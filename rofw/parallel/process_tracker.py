"""Killing process trees. As a script, it kills the trees that its parent leaves when it dies.

It imports nothing from rofw, so that the script starts quickly and stays small.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Collection
from typing import Any, NamedTuple

# Lists the trees that a process belongs to. Unlike its parent and session, it survives daemonizing.
MARKER_VARIABLE = "ROFW_PROCESS_TREES"

_MAX_SCANS = 100
_EXEC_WAIT_SECONDS = 0.001


class _ProcessInfo(NamedTuple):
    parent_pid: int | None
    session_id: int | None
    markers: list[str]
    may_be_in_exec: bool = False  # during which Linux shows an empty environment


def list_processes() -> set[tuple[int, int | None]]:
    """Return the process ID and the session ID (None on Windows) of every process."""
    import psutil

    processes: set[tuple[int, int | None]] = set()
    for pid in psutil.pids():
        with contextlib.suppress(ProcessLookupError, PermissionError):
            processes.add((pid, None if sys.platform == "win32" else os.getsid(pid)))
    return processes


def _inspect_process(pid: int, session_id: int | None) -> _ProcessInfo:
    """Read what relates a process to a tree, as far as its owner and the platform allow."""
    import psutil

    parent_pid, markers, may_be_in_exec = None, [], False
    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if any("resource_tracker" in argument for argument in process.cmdline()):
            return _ProcessInfo(None, None, [])  # it frees shared memory, and then exits by itself
        parent_pid = parent.pid if (parent := process.parent()) else None
        is_running = process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        environment = process.environ()
        markers = environment.get(MARKER_VARIABLE, "").split()
        may_be_in_exec = psutil.LINUX and is_running and not environment and bool(process.exe())
    return _ProcessInfo(parent_pid, session_id, markers, may_be_in_exec)


def kill_process_trees(
    markers: Collection[str],
    root_pids: Collection[int],
    unrelated: Collection[tuple[int, int | None]] = (),
) -> None:
    """Kill `root_pids`, the processes with one of `markers`, and their descendants and sessions.

    The calling process is excluded. `unrelated` is a result of `list_processes` from before the
    trees existed, which saves inspecting those processes.
    """
    tree_pids, killed, examined = set(root_pids), {os.getpid()}, set(unrelated)
    candidates: dict[int, _ProcessInfo] = {}
    # A process can fork during a scan, so scan until no new process appears.
    for _ in range(_MAX_SCANS):
        if not (new_processes := list_processes() - examined):
            return
        for pid, session_id in new_processes:
            candidates[pid] = _inspect_process(pid, session_id)
            if candidates[pid].may_be_in_exec and pid not in killed:
                time.sleep(_EXEC_WAIT_SECONDS)
            else:
                examined.add((pid, session_id))
        while found := {
            pid
            for pid, info in candidates.items()
            if pid not in tree_pids
            and (
                info.parent_pid in tree_pids
                or info.session_id in tree_pids
                or any(marker in markers for marker in info.markers)
            )
        }:
            tree_pids |= found
        for pid in (tree_pids & candidates.keys()) - killed:
            with contextlib.suppress(OSError):
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            killed.add(pid)


def _track_until_parent_exits() -> None:
    """Read the lines `add MARKER [PID]` and `remove MARKER` until standard input closes."""
    roots: dict[str, list[Any]] = {}
    for line in sys.stdin:
        command, marker, *pids = line.split()
        if command == "remove":
            roots.pop(marker, None)
            continue
        roots[marker] = [root for root in roots.get(marker, ()) if root.is_running()]
        for pid in pids:
            import psutil

            with contextlib.suppress(psutil.Error):
                roots[marker].append(psutil.Process(int(pid)))  # which detects a reused ID
    if roots:
        root_pids = [root.pid for tree in roots.values() for root in tree if root.is_running()]
        kill_process_trees(roots.keys(), root_pids)


if __name__ == "__main__":
    _track_until_parent_exits()
