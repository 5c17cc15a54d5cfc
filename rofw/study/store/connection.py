"""Open a store's SQLite file on any file system, and serialize the processes that write to it."""

import contextlib
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from pathlib import Path, PurePath

_BUSY_TIMEOUT_SECONDS = 60
# A write-ahead log needs memory that all users of the file share, which only these guarantee.
_LOCAL_FILE_SYSTEMS = frozenset(
    {"apfs", "bcachefs", "btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "fat32", "hfs", "jfs"}
    | {"ntfs", "ntfs3", "overlay", "ramfs", "refs", "tmpfs", "ufs", "vfat", "xfs", "zfs"}
)
# Up to this version, a checkpoint concurrent with another connection's commit can corrupt the file.
_HAS_WAL_RESET_BUG = sqlite3.sqlite_version_info <= (3, 51, 2)


def list_store_files(path: str | os.PathLike[str]) -> list[Path]:
    """Return `path` and SQLite's auxiliary files: the WAL, its index and the rollback journal."""
    return [Path(f"{path}{extension}") for extension in ("", "-wal", "-shm", "-journal")]


def make_uri(path: PurePath) -> str:
    """Return a file URI for `path`. SQLite rejects a host, so a UNC host goes in the URI's path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _open_connection(uri: str, *pragmas: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True, check_same_thread=False
    )
    try:
        for pragma in (*pragmas, "temp_store = MEMORY", "schema_version"):  # the last one reads
            connection.execute(f"PRAGMA {pragma}")
    except BaseException:
        connection.close()
        raise
    return connection


def connect_for_writing(path: Path) -> sqlite3.Connection:
    return _open_connection(make_uri(path), "fullfsync = ON")


def connect_for_reading(path: Path) -> sqlite3.Connection:
    """Open the store for reading, even on a full or read-only disk.

    SQLite normally writes a WAL index next to the store. If that fails, a store without a log is
    complete, and is opened as immutable. With a log, an exclusive lock keeps the index in memory.
    """
    try:
        return _open_connection(make_uri(path))
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise
    _, log, _, rollback_journal = list_store_files(path)
    if any(file.exists() and file.stat().st_size for file in (log, rollback_journal)):
        return _open_connection(f"{make_uri(path)}?mode=rw", "locking_mode = EXCLUSIVE")
    return _open_connection(f"{make_uri(path)}?immutable=1")


def _is_on_local_disk(path: Path) -> bool:
    import psutil

    disks = [d for d in psutil.disk_partitions(all=True) if path.is_relative_to(d.mountpoint)]
    disk = max(reversed(disks), key=lambda d: len(d.mountpoint), default=None)
    if disk is None or "remote" in disk.opts.split(","):
        return False
    return disk.fstype.lower() in _LOCAL_FILE_SYSTEMS


def set_journal_mode(connection: sqlite3.Connection, path: Path) -> bool:
    """Enable the write-ahead log (WAL) where that is safe, and return whether it is enabled.

    SQLite does not wait for the lock that it needs to change the mode, so this function retries.
    """
    can_lock = sys.platform != "win32" or not _HAS_WAL_RESET_BUG
    mode = "wal" if can_lock and _is_on_local_disk(path) else "delete"
    deadline = time.monotonic() + _BUSY_TIMEOUT_SECONDS / 6
    while True:
        try:
            return bool(connection.execute(f"PRAGMA journal_mode = {mode}").fetchone()[0] == "wal")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


@contextlib.contextmanager
def lock_write_ahead_log(path: Path) -> Iterator[None]:
    """Keep other writers out until a commit and its checkpoint have both ended.

    SQLite holds no lock of its own on the log's file, so closing that file releases none.
    """
    if sys.platform == "win32" or not _HAS_WAL_RESET_BUG:
        yield
        return
    import fcntl

    try:
        descriptor = os.open(f"{path}-wal", os.O_RDONLY)
    except FileNotFoundError:  # the store has no log
        yield
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may share the descriptor
        os.close(descriptor)
