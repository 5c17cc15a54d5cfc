"""Messages between a study and its executors."""

import time

import attrs

from rofw.engine.results.events import Iteration
from rofw.engine.results.result import Result
from rofw.study.store.journal import JournalWrite


@attrs.define
class StudyControl:
    """Requests to pause or stop a study. Its owner may change them from any thread."""

    paused: bool = False
    stop_all: bool = False
    stopped: frozenset[int] = frozenset()  # run indices

    def copy_from(self, other: "StudyControl") -> None:
        """Copy the fields of `other`, which the study's owner has sent to this process."""
        self.paused, self.stop_all, self.stopped = other.paused, other.stop_all, other.stopped

    def should_stop(self, index: int) -> bool:
        return self.stop_all or index in self.stopped

    def wait_while_paused(self, index: int) -> bool:
        """Block while the study is paused, then return whether the run `index` may continue."""
        while self.paused and not self.should_stop(index):
            time.sleep(0.02)
        return not self.should_stop(index)


@attrs.frozen
class RunStarted:
    index: int


@attrs.frozen
class RunProgressed:
    index: int
    event: Iteration


@attrs.frozen
class RunFinished:
    index: int
    result: Result


@attrs.frozen
class RunLost:
    """A run's process has died, so only its latest event is known."""

    index: int
    cause: str


@attrs.frozen
class Notice:
    text: str


@attrs.frozen
class JournalWrites:
    """Journal writes of a run on a cluster. `sequence` numbers the messages of one `attempt`."""

    index: int
    attempt: str
    sequence: int
    writes: list[JournalWrite]


RunMessage = RunStarted | RunProgressed | RunFinished | RunLost
Message = RunMessage | JournalWrites | Notice
