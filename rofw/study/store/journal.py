"""A journal: one run's evaluations in a store, each written as soon as it completes."""

import functools
import io
import itertools
import json
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar, cast

import attrs
import numpy as np

from rofw.engine.results.history import History
from rofw.model.evaluators.evaluations import Evaluations, stack_padded, sum_violations
from rofw.model.problems.identity import ProblemIdentity
from rofw.model.spaces.space import Space
from rofw.study.store.database import StoreError
from rofw.study.store.store import Store
from rofw.utils.containers import Array
from rofw.utils.literals import dump_json, load_json

_PAGE_ROWS = 64
JournalWrite = tuple[str, tuple[Any, ...]]  # the name of a `Journal`'s method, and its arguments
Method = TypeVar("Method", bound=Callable[..., None])


@attrs.frozen
class VectorLayout:
    """How a journal's vectors are stored: their NumPy type, and the order of named variables."""

    dtype: str = "<f8"
    names: Sequence[str] = ()

    @classmethod
    def from_space(cls, space: Space, dtype: str | None = None) -> "VectorLayout":
        return cls(dtype or space.dtype.newbyteorder("<").str, list(space.variables))


class JournalHeader(NamedTuple):
    """What a journal records of its run.

    `subject` describes the space and the sense, and `setup` is a digest of all else that determines
    the run. A journal of format 2 has no `identity`.
    """

    subject: str
    seed: int
    setup: str
    identity: ProblemIdentity | None
    layout: VectorLayout


class StoredJournal(NamedTuple):
    id: int
    header: JournalHeader
    inherited_count: int
    success_count: int
    failure_count: int


def _report_write(method: Method) -> Method:
    """Decorate a `Journal` method, so that each call's name and arguments go to `on_write`."""

    @functools.wraps(method)
    def write_and_report(journal: "Journal", *arguments: Any) -> None:
        method(journal, *arguments)
        if journal.on_write:
            journal.on_write((method.__name__, arguments))

    return cast(Method, write_and_report)


class Journal(Store):
    """Writes the journal `name` of a store, after `create` or `take_over`.

    The last `Journal` to open it owns it, and a previous owner's next append raises `StoreError`.
    `on_write` receives each mutating call, so that another `Journal` can replay it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        name: str,
        space: Space,
        on_write: Callable[[JournalWrite], None] | None = None,
    ) -> None:
        super().__init__(path, create=True)
        self.name, self._owner = name, secrets.token_hex(8)
        self._space, self.on_write = space, on_write
        self._id: int | None = None
        self.stored_count = self.inherited_count = 0
        self.is_replanned = False

    def list_stored(self, condition: str, *values: Any) -> list[StoredJournal]:
        """Return the journals that meet an SQL condition, oldest first."""
        query = f"""
            SELECT id, subject, seed, setup, identity, layout, inherited,
                (SELECT count(*) FROM evaluations e WHERE e.journal = id AND status = 'ok'),
                (SELECT count(*) FROM evaluations e WHERE e.journal = id AND status != 'ok')
            FROM journals LEFT JOIN journal_problems ON journal = id
            WHERE {condition} ORDER BY id"""
        found = []
        with self.translate_read_errors():
            for journal_id, subject, seed, setup, text, layout, *counts in self.query_rows(
                query, *values
            ):
                identity = ProblemIdentity(**json.loads(text)) if text else None
                header = JournalHeader(subject, int(seed), setup, identity, _load_layout(layout))
                found.append(StoredJournal(journal_id, header, *counts))
        return found

    @_report_write
    def create(self, header: JournalHeader) -> None:
        with self._open_transaction():
            row = self.name, header.subject, str(header.seed), header.setup, self._owner
            insert = "INSERT INTO journals VALUES (NULL, ?, ?, ?, ?, 0, ?)"
            self._id = self._connection.execute(insert, row).lastrowid
            self._write_identity(header.identity, header.layout)

    @_report_write
    def take_over(
        self, stored: StoredJournal, header: JournalHeader, retries_failures: bool
    ) -> None:
        """Become the owner of `stored`, and continue it under `header`.

        Evaluations from before `header.setup` was first used count as inherited. With
        `retries_failures`, failures after the last success are deleted, since they may be
        transient.
        """
        self._id, is_same_run = stored.id, stored.header.setup == header.setup
        layout = stored.header.layout
        if stored.header.identity is None:  # the subjects agree, and so the order of variables
            layout = VectorLayout.from_space(self._space, layout.dtype)
        with self._open_transaction():
            if retries_failures:
                self._connection.execute(
                    """DELETE FROM evaluations WHERE journal = ?1 AND rowid >
                    (SELECT max(rowid) FROM evaluations WHERE journal = ?1 AND status = 'ok')""",
                    [self._id],
                )
            [(self.stored_count,)] = self.query_rows(
                "SELECT count(*) FROM evaluations WHERE journal = ?", self._id
            )
            inherited_count = stored.inherited_count if is_same_run else self.stored_count
            self.inherited_count = min(inherited_count, self.stored_count)
            self.is_replanned = not is_same_run or stored.inherited_count > 0
            self._connection.execute(
                """UPDATE journals SET name = ?, seed = ?, setup = ?, inherited = ?, owner = ?
                WHERE id = ?""",
                (
                    self.name,
                    str(header.seed),
                    header.setup,
                    self.inherited_count,
                    self._owner,
                    self._id,
                ),
            )
            self._write_identity(header.identity, layout)

    def _write_identity(self, identity: ProblemIdentity | None, layout: VectorLayout) -> None:
        assert identity
        self._layout = layout
        self._to_stored_order = np.argsort(find_column_order(layout, self._space))
        texts = json.dumps(attrs.asdict(identity)), json.dumps(attrs.asdict(layout))
        self._connection.execute(
            "REPLACE INTO journal_problems VALUES (?, ?, ?)", (self._id, *texts)
        )

    def iterate_stored(self) -> Iterator[Evaluations]:
        return itertools.islice(self.iterate_all(), self.stored_count)

    def iterate_all(self) -> Iterator[Evaluations]:
        """Yield the stored evaluations, and then those that this run has appended."""
        assert self._id is not None
        order = find_column_order(self._layout, self._space)
        return (record for record, _ in iterate_evaluations(self, self._id, self._layout, order))

    @_report_write
    def append(self, records: Sequence[Evaluations]) -> None:
        """Store `records` in one transaction. Raise `StoreError` if ownership was lost."""
        rows = []
        for record in records:
            vectors = record.solutions[:, self._to_stored_order].astype(self._layout.dtype)
            results = zip(record.values.tolist(), record.constraint_values.tolist(), strict=True)
            details = record.status, record.seconds, record.cause
            for x, vector, result in zip(record.solutions, vectors, results, strict=True):
                text = json.dumps([*result, record.equality_count])
                variables = dump_json(self._space.shown(x)) if self._layout.names else None
                rows.append((self._id, vector.tobytes(), text, *details, variables))
        with self._open_transaction(is_costly=any(record.is_slow for record in records)):
            [(owner,)] = self.query_rows("SELECT owner FROM journals WHERE id = ?", self._id)
            # The calls have been made, so even a run that must now end stores them.
            self._connection.executemany(
                "INSERT INTO evaluations VALUES (?, ?, ?, ?, ?, ?, ?)", rows
            )
        if owner != self._owner:
            raise StoreError(f"{self.path}: another process has taken this journal over")

    def encode_vector(self, x: Array) -> bytes:
        """Return the key of `x` for `append_output`."""
        return x[self._to_stored_order].astype("<f8").tobytes()

    @_report_write
    def append_output(self, name: str, key: bytes, output: Array) -> None:
        """Store what the function `name`, such as the residuals, returned for the arguments `key`."""
        np.save(buffer := io.BytesIO(), output, allow_pickle=False)
        row = self._id, name, key, buffer.getvalue()
        with self._open_transaction():
            self._connection.execute("INSERT INTO derivatives VALUES (?, ?, ?, ?)", row)

    @_report_write
    def rename_derivatives(self, old_name: str, new_name: str) -> None:
        with self._open_transaction():
            update = "UPDATE derivatives SET name = ? WHERE journal = ? AND name = ?"
            self._connection.execute(update, (new_name, self._id, old_name))

    def index_outputs(self, name: str) -> dict[bytes, int]:
        """Return the row ID of each stored output of the function `name`, by a digest of its key."""
        query = "SELECT solution, rowid FROM derivatives WHERE journal = ? AND name = ?"
        return {sha256(key).digest(): row for key, row in self.query_rows(query, self._id, name)}

    def read_output(self, row: int) -> Array:
        with self.translate_read_errors():
            [(blob,)] = self.query_rows("SELECT answer FROM derivatives WHERE rowid = ?", row)
            return np.asarray(np.load(io.BytesIO(blob), allow_pickle=False))

    @_report_write
    def disable_replay(self) -> None:
        """Make the next run start from all stored evaluations, instead of replaying this run."""
        with self._open_transaction():
            self._connection.execute("UPDATE journals SET setup = '' WHERE id = ?", [self._id])


def _load_layout(text: str | None) -> VectorLayout:
    return VectorLayout(**json.loads(text)) if text else VectorLayout()


def find_column_order(layout: VectorLayout, space: Space) -> Array:
    """Return the indices that put a stored vector's entries in the order of `space`."""
    if not (layout.names and space.variables):
        return np.arange(space.n)
    indices = {name: index for index, name in enumerate(layout.names)}
    return np.array([indices[name] for name in space.variables])


def iterate_evaluations(
    store: Store, journal_id: int, layout: VectorLayout, order: Array | slice = slice(None)
) -> Iterator[tuple[Evaluations, str | None]]:
    """Yield each evaluation, with its variables in `order`, and its named variables as JSON.

    Rows are read in pages, so that no query stays open while the caller runs.
    """
    query = f"""SELECT rowid, solution, scores, variables, status, seconds, cause FROM evaluations
        WHERE journal = ? AND rowid > ? ORDER BY rowid LIMIT {_PAGE_ROWS}"""
    last_row = 0
    while page := list(store.query_rows(query, journal_id, last_row)):
        last_row = page[-1][0]
        for _, vector, text, variables, status, seconds, cause in page:
            with store.translate_read_errors():
                value, constraint_values, equalities = json.loads(text)
                solutions = np.frombuffer(vector, layout.dtype)[np.newaxis, order]
                results = np.array([value], float), np.array([constraint_values], float)
            yield Evaluations(solutions, *results, equalities, seconds, status, cause), variables


def read_journals(path: str | os.PathLike[str]) -> dict[int, History]:
    """Return the history of each non-empty journal by its ID, without taking ownership."""
    query = "SELECT id, identity, layout FROM journals LEFT JOIN journal_problems ON journal = id"
    histories = {}
    with Store(path) as store, store.translate_read_errors():
        for journal_id, identity, layout in list(store.query_rows(query)):
            if rows := list(iterate_evaluations(store, journal_id, _load_layout(layout))):
                objectives = json.loads(identity or "{}").get("objectives")
                histories[journal_id] = _to_history(rows, objectives)
    return histories


def _to_history(
    rows: list[tuple[Evaluations, str | None]], objectives: list[str] | None
) -> History:
    records, named = [record for record, _ in rows], [load_json(text) for _, text in rows if text]
    values = np.concatenate(np.broadcast_arrays(*(record.values for record in records)))
    if not objectives and values.ndim > 1:
        objectives = [f"f{i + 1}" for i in range(values.shape[1])]
    violations = sum_violations(stack_padded([record.constraint_values for record in records]))
    return History(
        evaluations=np.arange(1, len(rows) + 1),
        solutions=named or np.concatenate([record.solutions for record in records]),
        values=values,
        violations=np.where([record.status == "ok" for record in records], violations, np.nan),
        statuses=[record.status for record in records],
        seconds=np.array([record.seconds for record in records]),
        causes=[record.cause for record in records],
        variables={name: "linear" for solution in named for name in solution},
        objectives=objectives if objectives and values.ndim > 1 else (),
    )
