"""Stores on different file systems, on a full disk, and with a corrupt run."""

import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

import rofw
from helpers import ROFW, run_subprocess

STUDY = {"problems": ["onemax"], "algorithms": ["random"], "seeds": 5, "budget": {"evals": 50}}


@pytest.mark.parametrize("file_system", ["fuseblk", "fuse", "gfs2", "ocfs2", "unheard-of"])
def test_write_ahead_log_is_used_only_on_known_local_disks(monkeypatch, file_system):
    disk = SimpleNamespace(mountpoint=str(Path.cwd()), fstype=file_system, opts="rw")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [disk])
    rofw.run_study(STUDY, jobs=1)
    with closing(sqlite3.connect("rofw.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def trace_statements(monkeypatch, callback):
    connect = sqlite3.connect

    def connect_with_trace(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(callback)
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_with_trace)


def test_slow_call_is_synced_before_the_next_begins(monkeypatch):
    events = []
    trace_statements(monkeypatch, events.append)

    def simulate_call(x):
        time.sleep(0.03)
        events.append("call")
        return x[0]

    rofw.minimize(simulate_call, rofw.Reals(1, 0, 1), "random", evals=3, journal="run.db")
    mode, commit_modes = "FULL", []
    for index, event in enumerate(events):
        mode = event.split()[-1] if "synchronous" in event else mode
        if event == "COMMIT" and "call" in events[:index]:
            commit_modes.append(mode)
    assert commit_modes == ["FULL"] * 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does without the log")
@pytest.mark.skipif(sqlite3.sqlite_version_info > (3, 51, 2), reason="this SQLite needs no lock")
def test_commits_exclude_other_writers_on_sqlite_with_the_wal_reset_bug(monkeypatch):
    import fcntl

    were_locked = []

    def try_lock(statement):
        if statement == "COMMIT" and Path("rofw.db-wal").exists():
            with Path("rofw.db-wal").open("rb") as log:
                try:
                    fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    were_locked.append(False)
                except BlockingIOError:
                    were_locked.append(True)

    trace_statements(monkeypatch, try_lock)
    rofw.run_study(STUDY, jobs=1)
    assert set(were_locked) == {True}


def test_uri_of_unc_path_has_no_host():
    from rofw.study.store.connection import make_uri

    assert make_uri(PureWindowsPath(r"\\lab\runs\rofw.db")) == "file:////lab/runs/rofw.db"
    assert make_uri(PureWindowsPath(r"C:\a b\rofw.db")) == "file:///C:/a%20b/rofw.db"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a limit on file sizes")
def test_store_on_a_full_disk_can_be_read():
    rofw.run_study(STUDY, jobs=1)
    listing = run_subprocess(
        "sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *ROFW, "study", "runs", "1"
    )
    assert (listing.returncode, listing.stdout.count("random")) == (0, 5)


def test_corrupt_run_is_skipped_and_others_are_read(cli):
    rofw.run_study(STUDY, jobs=1)
    with closing(sqlite3.connect("rofw.db")) as database, database:
        database.execute("UPDATE runs SET trace = x'00' WHERE id = 3")
    with pytest.warns(UserWarning, match="runs are left out: 2"):
        assert cli("export --out tables").status == 0
    assert len(Path("tables/runs.csv").read_text().splitlines()) == 1 + 4
    with pytest.warns(UserWarning, match="left out"):
        again = rofw.run_study(STUDY, jobs=1)
    assert [result.reused for result in again] == [True, True, False, True, True]
