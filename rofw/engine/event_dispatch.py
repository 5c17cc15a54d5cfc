"""Dispatch of a run's events to its observers."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from rofw.engine.results.events import Iteration, Observer, Stopper
from rofw.engine.results.result import Result
from rofw.utils.errors import InputError


class _FunctionObserver(Observer, name="function"):
    function: Any

    def iteration(self, event: Iteration) -> None:
        self.function(event)


def as_list(observers: Any) -> list[Any]:
    """Return `observers` as a list. It may be an iterable, a single observer, or None."""
    is_collection = isinstance(observers, Iterable) and not isinstance(observers, str | Mapping)
    if is_collection:
        return list(observers)
    return [] if observers is None else [observers]


def split_observers(observers: Iterable[Any]) -> tuple[list[Observer], list[Stopper]]:
    """Return the passive observers and the stoppers. A plain function observes iterations."""
    passive_observers, stoppers = [], []
    for observer in observers:
        if isinstance(observer, Stopper):
            stoppers.append(observer)
        elif isinstance(observer, Observer):
            passive_observers.append(observer)
        elif callable(observer) and not isinstance(observer, type):
            passive_observers.append(_FunctionObserver(function=observer))
        else:
            raise InputError(f"{observer!r:.80} is not an observer or a function")
    return passive_observers, stoppers


def _discard_message(message: object) -> None:
    pass


@attrs.frozen
class EventSink:
    """The destination and frequency of a run's events.

    Attributes
    ----------
    cadences
        The iteration intervals at which to call `send`. None requests timed events.
    snapshots
        Whether the result keeps some earlier best solutions.
    last_event
        Whether to send a final timed event at the end of the run.
    send, notify
        The receivers of `Iteration` events, and of status messages for the user.
    proceed
        Called between chunks. It may block, and returns False to interrupt the run.
    """

    cadences: frozenset[int | None] = frozenset()
    snapshots: bool = False
    last_event: bool = True
    send: Callable[[Iteration], None] = _discard_message
    notify: Callable[[str], None] = _discard_message
    proceed: Callable[[], bool] | None = None


class EventDispatcher:
    """Sends events to observers. One that raises is reported and removed, and the rest continue."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        self._cadences = {observer: observer.cadence() for observer in observers}

    def make_event_sink(self) -> EventSink:
        """Return a sink that forwards a run's events to these observers."""
        subscribers = (w for w in self._cadences if type(w).iteration is not Observer.iteration)
        return EventSink(
            frozenset(self._cadences[observer] for observer in subscribers),
            snapshots=any(observer.snapshots for observer in self._cadences),
            send=self.send_iteration,
            notify=lambda text: self.send_event("notice", text),
        )

    def send_event(self, method_name: str, *arguments: Any) -> None:
        """Call the method `method_name` of every observer with `arguments`."""
        for observer in list(self._cadences):
            self._call_observer(observer, method_name, arguments)

    def send_result(self, result: Result) -> None:
        """Pass a separate copy of `result` to each observer's `run_finished`."""
        for observer in list(self._cadences):
            self._call_observer(observer, "run_finished", (result.copy(),))

    def send_iteration(self, event: Iteration) -> None:
        """Send `event` to the observers whose cadence it matches. Timed events have a trace."""
        for observer, cadence in list(self._cadences.items()):
            is_timed = event.trace is not None
            if is_timed if cadence is None else not is_timed and event.iteration % cadence == 0:
                self._call_observer(observer, "iteration", (event,))

    def _call_observer(
        self, observer: Observer, method_name: str, arguments: tuple[Any, ...]
    ) -> None:
        try:
            getattr(observer, method_name)(*arguments)
        except Exception as error:
            del self._cadences[observer]
            cause = f"{type(error).__name__}: {error}"
            print(
                f"rofw: observer {observer.name} failed and was disabled: {cause}", file=sys.stderr
            )
