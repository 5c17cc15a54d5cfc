"""No descendant outlives a timeout, a crash or a program, however it has detached itself."""

import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import rofw
from helpers import run_subprocess, wait_until, write_text_file

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs GNU timeout and setsid"),
    pytest.mark.filterwarnings("ignore:of .* evaluations"),
]
SQUARE = rofw.Reals(2, -1, 1)
DESCENDANT_COUNT = 4
DETACH = f"""
    exec >/dev/null 2>&1
    sleeper='echo $$ >>pids; exec sleep 90'
    : >pids
    timeout 90 sh -c "$sleeper" &
    (set -m; sh -c "$sleeper" &)
    (setsid sh -c "$sleeper" &)
    (env -i PATH="$PATH" sh -c "$sleeper" &)
    until [ $(wc -l <pids) = {DESCENDANT_COUNT} ]; do sleep 0.01; done
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_descendants_end(count=DESCENDANT_COUNT):
    pids = [int(line) for line in Path("pids").read_text().split()]
    try:
        assert len(pids) == count
        wait_until(lambda: all(map(has_ended, pids)), timeout=15)
    finally:
        for pid in pids:
            has_ended(pid) or psutil.Process(pid).kill()


def test_descendants_of_program_end_with_it():
    unrelated_process = subprocess.Popen(["sleep", "90"], start_new_session=True)
    try:
        assert rofw.run_program(["bash", "-c", DETACH], ".").status == 0
        assert_descendants_end()
        assert unrelated_process.poll() is None
    finally:
        unrelated_process.kill()
        unrelated_process.wait()


def test_descendants_end_at_timeout():
    script, loading = DETACH, rofw.exclude_from_timing

    def start_and_hang(x):
        with loading():  # which does not count against the timeout
            subprocess.run(["bash", "-c", script], check=True)
        time.sleep(90)

    result = rofw.minimize(start_and_hang, SQUARE, "random", evals=1, timeout=0.5)
    assert result.history.statuses == ["timeout"]
    assert_descendants_end()


def test_crash_with_live_forked_child_is_one_failed_evaluation():
    def start_and_crash(x):
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[30])
        child.start()
        Path("pids").write_text(str(child.pid))
        os._exit(3)

    history = rofw.minimize(
        start_and_crash, SQUARE, "random", evals=1, timeout=10, on_error="skip"
    ).history
    assert history.statuses == ["failed"] and "exit status 3" in history.causes[0]
    assert_descendants_end(count=1)


def test_descendants_end_when_interpreter_crashes_without_workers():
    source = """
        import os, subprocess, time, rofw
        def start_and_crash(x):
            os.closerange(1, 3)
            sleepers = [subprocess.Popen(["sleep", "90"], start_new_session=True).pid, os.fork()]
            if not sleepers[-1]:
                time.sleep(90)
            open("pids", "w").write(" ".join(map(str, sleepers)))
            os._exit(3)
        rofw.minimize(start_and_crash, rofw.Reals(2, -1, 1), "random", evals=1)
    """
    assert run_subprocess(sys.executable, write_text_file("script.py", source)).returncode == 3
    assert_descendants_end(count=2)


def test_run_leaves_environment_unchanged():
    before = dict(os.environ)
    rofw.minimize(sum, SQUARE, "random", evals=1)
    assert dict(os.environ) == before
