"""Sources of run updates. A feed queues messages from a thread, and a UI timer drains them."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs

from rofw.engine.results.events import Iteration, Observer
from rofw.engine.results.result import Result, RunInfo
from rofw.engine.run_job import format_error
from rofw.frontends.tui.study_state import ConfigurationRow, StudyState
from rofw.study.execution.execute import ExecutionOptions, StudyExecution
from rofw.study.execution.messages import StudyControl
from rofw.study.planning.plan import Plan
from rofw.study.store.store import Store
from rofw.utils.errors import InputError
from rofw.utils.files.text import FilePath

_MAX_RUNS_WITH_SNAPSHOTS = 500
_POLL_SECONDS = 1.0


class PlannedRuns(NamedTuple):
    runs: Sequence[RunInfo]


class Notification(NamedTuple):
    text: str
    is_error: bool = False


# A `RunInfo` signals that its run has started, and None that the feed has ended.
FeedMessage = PlannedRuns | Notification | RunInfo | Iteration | Result | None


class Feed:
    """A background thread that queues updates about the runs of one study."""

    def __init__(self, name: str) -> None:
        self.name, self.control = name, StudyControl()
        self.rows: dict[int, ConfigurationRow] = {}
        self.study_id: int | None = None  # None until the study is stored
        self._queue: deque[FeedMessage] = deque()
        self._thread = threading.Thread(target=self._run_thread, daemon=True)

    def start_thread(self) -> None:
        self._thread.start()

    def request_stop(self) -> None:
        self.control.stop_all = True

    def join_thread(self, timeout: float) -> None:
        self._thread.join(timeout)

    def get_results(self) -> list[Result]:
        return [result for row in set(self.rows.values()) for result in row.results.values()]

    def _publish_messages(self) -> None:
        raise NotImplementedError

    def _run_thread(self) -> None:
        """Publish all messages, then any exception as a notification, then the end marker."""
        try:
            self._publish_messages()
        except (InputError, OSError) as error:
            self._queue.append(Notification(str(error), is_error=True))
        except Exception as error:
            self._queue.append(Notification(format_error(error), is_error=True))
        self._queue.append(None)

    def _add_rows(self, study_state: StudyState, runs: Sequence[RunInfo]) -> None:
        self.rows = study_state.add_runs(runs)

    def drain_messages(
        self, study_state: StudyState, notify_user: Callable[[Notification], None]
    ) -> None:
        """Apply the queued messages to `study_state`, and pass notifications to `notify_user`."""
        for _ in range(len(self._queue)):
            message = self._queue.popleft()
            if isinstance(message, PlannedRuns):
                self._add_rows(study_state, message.runs)
            elif isinstance(message, Notification):
                notify_user(message)
            elif message is None:
                for row in set(self.rows.values()):
                    row.is_closed, row.running, row.version = True, {}, row.version + 1
            else:
                index = message.run.index if isinstance(message, Iteration) else message.index
                row = self.rows[index]
                row.version += 1
                if isinstance(message, Result):
                    row.running.pop(index, None)
                    row.results[index] = message
                else:
                    row.running[index] = message if isinstance(message, Iteration) else None


class _QueueObserver(Observer, name="tui"):
    """Forward each run event to `post`."""

    post: Callable[[FeedMessage], None]

    def run_started(self, run: RunInfo) -> None:
        self.post(run)

    def iteration(self, event: Iteration) -> None:
        self.post(event)

    def run_finished(self, result: Result) -> None:
        self.post(result)

    def notice(self, text: str) -> None:
        self.post(Notification(text))


class _SnapshotQueueObserver(_QueueObserver, name="tui"):
    """Also request solution snapshots, which slow-motion replay displays."""

    snapshots = True


class LiveFeed(Feed):
    """A feed that executes `plan`. It waits for `predecessor`, and adds its runs to that study."""

    def __init__(
        self, plan: Plan, options: ExecutionOptions, predecessor: Feed | None = None
    ) -> None:
        super().__init__(plan.name)
        self._plan, self._options, self._predecessor = plan, options, predecessor
        self._queue.append(PlannedRuns([task.info for task in plan.tasks]))

    def _add_rows(self, study_state: StudyState, runs: Sequence[RunInfo]) -> None:
        self.rows = study_state.add_runs(runs, self.control)
        for task in self._plan.tasks:
            self.rows[task.info.index].job = self._plan.configurations[task.configuration_index].job

    def _publish_messages(self) -> None:
        if isinstance(self._predecessor, LiveFeed):  # avoid competing for the cores
            self._predecessor._thread.join()
        observer_class = (
            _SnapshotQueueObserver
            if len(self._plan.tasks) <= _MAX_RUNS_WITH_SNAPSHOTS
            else _QueueObserver
        )
        options = attrs.evolve(
            self._options, target_study_id=self._predecessor.study_id if self._predecessor else None
        )
        execution = StudyExecution(
            self._plan, options, [observer_class(post=self._queue.append)], self.control
        )
        try:
            execution.run()
        finally:
            self.study_id = execution.store_location.study_id or None


class StoredFeed(Feed):
    """A feed that polls a stored study until it is complete, as another process may be writing."""

    def __init__(self, path: FilePath, study_id: int, name: str) -> None:
        super().__init__(name)
        self._path, self._study_id = path, study_id
        self.study_id = study_id

    def _publish_messages(self) -> None:
        with Store(self._path) as store:
            planned, seen_indices = store.read_planned_runs(self._study_id), set[int]()
            self._queue.append(PlannedRuns(planned))
            while len(seen_indices) < len(planned) and not self.control.stop_all:
                for result in store.read_results(self._study_id, planned, seen_indices):
                    seen_indices.add(result.index)
                    self._queue.append(result)
                if len(seen_indices) < len(planned):
                    time.sleep(_POLL_SECONDS)
