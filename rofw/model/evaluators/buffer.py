"""Evaluations that have ended, in this run or in its journal, but are not yet counted."""

import collections
import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rofw.model.evaluators.evaluations import Evaluations
from rofw.utils.containers import Array

_KEY_BYTES = 32


class EvaluationJournal(Protocol):
    """Persistent storage of evaluations.

    It held `stored_count` when the run began. The first `inherited_count` of those came from a
    different run.
    """

    stored_count: int
    inherited_count: int

    def iterate_stored(self) -> Iterator[Evaluations]:
        """Yield those evaluations one by one, in the order in which they ended."""

    def append(self, records: Sequence[Evaluations]) -> None:
        """Store `records` durably, or raise `OSError`."""


def compute_key(x: Array) -> bytes:
    """Return a short key that is equal for equal vectors of any type."""
    content = np.asarray(x, float).tobytes()
    return content if len(content) <= _KEY_BYTES else hashlib.sha256(content).digest()


class _Entry(NamedTuple):
    order: int  # of completion, which a replay preserves
    record: Evaluations
    row: int


class EvaluationBuffer:
    """Holds evaluations by candidate, because calls end in any order.

    The journal is read lazily, as the run advances, so a replay needs little memory.
    """

    def __init__(self, journal: EvaluationJournal | None, noisy: bool) -> None:
        self._entries: dict[bytes, collections.deque[_Entry]] = {}
        self._stored = enumerate(journal.iterate_stored() if journal else ())
        self._stored_count = self._next_order = journal.stored_count if journal else 0
        self._inherited_count = journal.inherited_count if journal and not noisy else 0
        self._inherited: dict[bytes, Evaluations] = {}
        self.unused_count = self._stored_count  # of the journal's evaluations

    def __bool__(self) -> bool:
        return bool(self._entries or self.unused_count)

    def _read_stored(self) -> bytes | None:
        """Buffer the journal's next evaluation. Return its key, or None at the end."""
        for order, record in self._stored:
            key = compute_key(record.solutions[0])
            self._entries.setdefault(key, collections.deque()).append(_Entry(order, record, 0))
            if order < self._inherited_count:
                self._inherited[key] = record
            return key
        return None

    def _has_entries(self, key: bytes, count: int) -> bool:
        while count > len(self._entries.get(key, ())):
            if self._read_stored() is None:
                return False
        return True

    def put_record(self, record: Evaluations) -> None:
        for row, key in enumerate(map(compute_key, record.solutions)):
            entry = _Entry(self._next_order, record, row)
            self._entries.setdefault(key, collections.deque()).append(entry)
            self._next_order += 1

    def restore_inherited(self, rows: Array) -> list[bool]:
        """Buffer the inherited evaluation of each row again, and return which `rows` have one."""
        found = [self._inherited.get(compute_key(x)) for x in rows]
        for record in filter(None, found):
            self.put_record(record)
        return [record is not None for record in found]

    def list_finished(self) -> list[Evaluations]:
        """Return the successful evaluations of this run that have not been taken."""
        entries = sorted(
            (e for queue in self._entries.values() for e in queue), key=lambda e: e.order
        )
        return [
            record.select_rows(row, row + 1)
            for order, record, row in entries
            if order >= self._stored_count and record.status == "ok"
        ]

    def find_missing(self, rows: Array) -> list[int]:
        """Return the indices of the rows that have no evaluation yet. Equal rows need one each."""
        if not self:
            return list(range(len(rows)))
        needed, indices = collections.defaultdict[bytes, int](int), []
        for index, key in enumerate(map(compute_key, rows)):
            needed[key] += 1
            if not self._has_entries(key, needed[key]):
                indices.append(index)
        return indices

    def find_earliest(self, rows: Array) -> int | None:
        """Return the index of the row whose evaluation ended first, if any has."""
        keys = [*map(compute_key, rows)]
        if not any(key in self._entries for key in keys):
            while (key := self._read_stored()) is not None and key not in keys:
                pass
        queues = ((self._entries.get(key), index) for index, key in enumerate(keys))
        return min(((q[0].order, index) for q, index in queues if q), default=(0, None))[1]

    def take_leading(self, rows: Array) -> list[Evaluations]:
        """Remove and return the evaluations of `rows`, up to the first row that has none."""
        spans: list[tuple[Evaluations, int, int]] = []
        for key in map(compute_key, rows if self else ()):
            if not self._has_entries(key, 1):
                break
            order, record, row = self._entries[key].popleft()
            if not self._entries[key]:
                del self._entries[key]
            self.unused_count -= order < self._stored_count
            is_next_row = spans and spans[-1][0] is record and spans[-1][2] == row
            spans.append((record, spans.pop()[1] if is_next_row else row, row + 1))
        return [record.select_rows(start, end) for record, start, end in spans]

    def list_messages(self) -> list[str]:
        messages = []
        if used_count := self._stored_count - self.unused_count:
            messages.append(f"{used_count:,} evaluations were taken from the journal")
        if self.unused_count:
            messages.append(
                f"the journal still holds {self.unused_count:,} evaluations "
                "that this run did not use"
            )
        return messages
