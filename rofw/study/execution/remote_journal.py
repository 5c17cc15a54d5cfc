"""Journals of runs on a cluster, whose workers cannot reach the store.

A worker writes to a temporary copy of its run's journals, and sends each write to the client,
which replays it in the store.
"""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import attrs

from rofw.engine.job import Job
from rofw.parallel.process import make_worker_directory
from rofw.study.execution.messages import JournalWrites
from rofw.study.planning.plan import Plan
from rofw.study.store.journal import Journal, JournalWrite

_MIN_SEND_INTERVAL_SECONDS = 0.02  # the writes of faster calls are batched


class _WriteSender:
    """Buffers the journal writes of the run `index`, and sends them in numbered messages."""

    def __init__(self, index: int, send: Callable[[JournalWrites], None]) -> None:
        self._index, self._send, self._attempt = index, send, secrets.token_hex(8)
        self._writes: list[JournalWrite] = []
        self._sequence, self._last_send_time = 0, 0.0

    def add_write(self, write: JournalWrite) -> None:
        self._writes.append(write)
        method, arguments = write
        has_slow_call = method == "append" and any(record.is_slow for record in arguments[0])
        if has_slow_call or time.monotonic() - self._last_send_time >= _MIN_SEND_INTERVAL_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._writes:
            self._sequence += 1
            writes, self._writes = self._writes, []
            self._send(JournalWrites(self._index, self._attempt, self._sequence, writes))
            self._last_send_time = time.monotonic()


@contextlib.contextmanager
def open_remote_journal(job: Job, send: Callable[[JournalWrites], None]) -> Iterator[Job]:
    """In a worker: yield `job` with a temporary local journal whose writes go to `send`."""
    if not job.journal or job.journal.snapshot is None:
        yield job
        return
    sender = _WriteSender(job.info.index, send)
    with make_worker_directory() as directory:
        (path := Path(directory) / "journal.db").write_bytes(job.journal.snapshot)
        try:
            location = job.journal._replace(path=str(path), on_write=sender.add_write)
            yield attrs.evolve(job, journal=location)
        finally:
            sender.flush()


class JournalMirror:
    """In the client: replays the workers' journal writes in the store at `path`."""

    def __init__(self, plan: Plan, path: Path) -> None:
        self._plan, self._path = plan, path
        # Each journal with its last sequence, by run and by attempt: Dask repeats a lost run.
        self._journals: dict[int, dict[str, tuple[Journal, int]]] = {}

    def apply_writes(self, message: JournalWrites) -> None:
        """Replay `message` unless it is a duplicate: writes are sent live and with the result."""
        attempts = self._journals.setdefault(message.index, {})
        journal, sequence = attempts.get(message.attempt, (None, 0))
        if message.sequence <= sequence:
            return
        if journal:
            journal.reopen()
        else:
            task = self._plan.tasks[message.index]
            space = self._plan.configurations[task.configuration_index].job.problem.space
            journal = Journal(self._path, task.journal_name, space)
        with journal:  # closed between messages, since thousands of runs may be active
            for method, arguments in message.writes:
                getattr(journal, method)(*arguments)
        attempts[message.attempt] = journal, message.sequence

    def discard_run(self, index: int) -> None:
        self._journals.pop(index, None)
