"""A store's tables and transactions. docs/studies.md has its format."""

import contextlib
import math
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from rofw.study.store.connection import (
    connect_for_reading,
    connect_for_writing,
    list_store_files,
    lock_write_ahead_log,
    set_journal_mode,
)
from rofw.utils.errors import InputError

DEFAULT_PATH = "rofw.db"
FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"rofw")
# Work that took less time than this is not worth an fsync.
_MIN_SYNC_INTERVAL_SECONDS = 0.02
# The errors that reading a corrupt file can raise, in SQLite or while decoding its rows.
CORRUPTION_ERRORS = (sqlite3.Error, zlib.error, ValueError, TypeError, LookupError)
# Each format has only added tables, so the one migration creates those that a store lacks.
_TABLES = {
    "studies": "(id INTEGER PRIMARY KEY, name TEXT, started TEXT, definition TEXT, software TEXT)",
    "configurations": "(study INTEGER, number INTEGER, info TEXT, PRIMARY KEY (study, number))",
    "runs": "(id INTEGER PRIMARY KEY, key TEXT, status TEXT, made_by INTEGER, outcome TEXT,"
    " solution BLOB, trace BLOB)",
    "members": "(study INTEGER, position INTEGER, configuration INTEGER, seed TEXT, run INTEGER,"
    " PRIMARY KEY (study, position)) WITHOUT ROWID",
    "histories": "(run INTEGER PRIMARY KEY, history BLOB)",
    "fronts": "(run INTEGER PRIMARY KEY, front BLOB)",
    "improvements": "(run INTEGER PRIMARY KEY, improvements BLOB)",
    "journals": "(id INTEGER PRIMARY KEY, name TEXT, subject TEXT, seed TEXT, setup TEXT,"
    " inherited INTEGER, owner TEXT)",
    "journal_problems": "(journal INTEGER PRIMARY KEY, identity TEXT, layout TEXT)",
    "evaluations": "(journal INTEGER, solution BLOB, scores TEXT, status TEXT, seconds REAL,"
    " cause TEXT, variables TEXT)",
    "derivatives": "(journal INTEGER, name TEXT, solution BLOB, answer BLOB)",
}
_JOURNAL_TABLES = {
    "journals": "id",
    **dict.fromkeys(("journal_problems", "evaluations", "derivatives"), "journal"),
}


class StoreError(OSError):
    """A write to the store failed. Its earlier contents are intact."""


class Database:
    """A connection to a store: read-only, or with `create` writable and created if missing."""

    def __init__(self, path: str | os.PathLike[str], create: bool = False) -> None:
        self.path = Path(path)
        self._resolved_path = self.path.resolve()
        if not create and not self.path.is_file():
            raise InputError(f"{path}: there is no store here. Run a study first, or use --store.")
        self._open_connection(create)

    def _open_connection(self, create: bool) -> None:
        self._uses_wal, self._last_commit_time = False, -math.inf
        self._synchronous = "FULL"
        try:
            connect = connect_for_writing if create else connect_for_reading
            self._connection = connect(self._resolved_path)
            try:
                self._file_status = self._resolved_path.stat()
                self._prepare_schema(create)
            except BaseException:
                self._connection.close()
                raise
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: cannot use this as a store: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def reopen(self) -> None:
        """Open a closed store for writing."""
        self._open_connection(create=True)

    def close(self) -> None:
        self._connection.close()

    def _query_scalar(self, query: str) -> Any:
        return self._connection.execute(query).fetchone()[0]

    def _is_blank(self) -> bool:
        return not self._query_scalar("PRAGMA application_id") and not self._query_scalar(
            "PRAGMA schema_version"
        )

    def _prepare_schema(self, create: bool) -> None:
        """Validate the application ID and format. With `create`, initialize or migrate them."""
        # SQLite treats a one-byte file as an empty database.
        if create and self._is_blank() and self._file_status.st_size != 1:
            with self._open_transaction():
                if self._is_blank():  # another process may have initialized it first
                    self._connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    self._migrate_schema()
        if self._query_scalar("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(f"{self.path}: this file is not a rofw store")
        if (version := self._query_scalar("PRAGMA user_version")) > FORMAT_VERSION:
            raise InputError(
                f"{self.path}: a newer rofw wrote this store (format {version}, "
                f"and this one reads up to {FORMAT_VERSION}). Upgrade rofw to open it."
            )
        if create:
            self._uses_wal = set_journal_mode(self._connection, self._resolved_path)
        if create and version < FORMAT_VERSION:
            with self._open_transaction():
                self._migrate_schema()
        elif version < FORMAT_VERSION:  # a reader leaves the file as it is
            self._create_missing_tables("TEMP TABLE")

    def _create_missing_tables(self, kind: str) -> None:
        existing = {name for (name,) in self._connection.execute("SELECT name FROM sqlite_master")}
        for name, columns in _TABLES.items():
            if name not in existing:
                self._connection.execute(f"CREATE {kind} {name} {columns}")

    def _migrate_schema(self) -> None:
        self._create_missing_tables("TABLE")
        self._connection.execute("CREATE INDEX IF NOT EXISTS runs_by_key ON runs (key)")
        self._connection.execute("CREATE INDEX IF NOT EXISTS by_journal ON evaluations (journal)")
        self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextlib.contextmanager
    def _open_transaction(self, is_costly: bool = False) -> Iterator[None]:
        """Run the block in a write transaction, and raise `StoreError` if SQLite fails.

        The commit is synced to disk if `is_costly`, or if the previous commit is not recent.
        """
        try:
            self._restore_deleted_file()
            is_synced = (
                is_costly or time.monotonic() - self._last_commit_time > _MIN_SYNC_INTERVAL_SECONDS
            )
            # Without a log, a commit that is not synced could corrupt the file at a power loss.
            synchronous = "FULL" if is_synced or not self._uses_wal else "NORMAL"
            if synchronous != self._synchronous:
                self._connection.execute(f"PRAGMA synchronous = {synchronous}")
                self._synchronous = synchronous
            self._connection.execute("BEGIN IMMEDIATE")
            with lock_write_ahead_log(self._resolved_path), self._connection:
                yield
            self._last_commit_time = time.monotonic()
        except sqlite3.Error as error:
            raise StoreError(f"{self.path}: cannot write to the store: {error}") from None

    def _restore_deleted_file(self) -> None:
        """Recreate the file from the open connection if it has been deleted.

        Raise `StoreError` if another file has replaced it.
        """
        path = self._resolved_path
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(path.stat(), self._file_status):
                return
            raise StoreError(f"{self.path}: another file has replaced this store while in use")
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(":memory:")) as copy:
            self._connection.backup(copy)
            self._connection.close()
            for leftover in list_store_files(path)[1:]:
                leftover.unlink(missing_ok=True)
            with contextlib.closing(connect_for_writing(path)) as restored:
                copy.backup(restored)
        self.reopen()

    def copy_journals(self, name: str) -> bytes:
        """Return a serialized SQLite store that contains only the journals called `name`."""
        own_rows = "IN (SELECT id FROM journals WHERE name = ?)"
        with contextlib.closing(sqlite3.connect(":memory:")) as copy:
            copy.execute(f"PRAGMA application_id = {_APPLICATION_ID}")  # a writer adds the rest
            for table, column in _JOURNAL_TABLES.items():
                copy.execute(f"CREATE TABLE {table} {_TABLES[table]}")
                query = f"SELECT * FROM {table} WHERE {column} {own_rows} ORDER BY rowid"
                for row in self.query_rows(query, name):
                    copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
            copy.commit()
            return copy.serialize()

    @contextlib.contextmanager
    def translate_read_errors(self) -> Iterator[None]:
        """Convert the errors of a corrupt or unreadable store in the block to `InputError`."""
        try:
            yield
        except InputError:
            raise
        except CORRUPTION_ERRORS as error:
            cause = f"the store is damaged, or cannot be read: {error!s:.200}"
            raise InputError(f"{self.path}: {cause}. Name another with --store.") from None

    def query_rows(self, query: str, *values: object) -> Iterator[Any]:
        with self.translate_read_errors():
            yield from self._connection.execute(query, values)
