"""A crash fails only one run, and no process outlives its study."""

import signal
from pathlib import Path

import psutil
import pytest

import rofw
from helpers import ROFW, parse_json_lines, run_subprocess, start_cli, wait_until, write_text_file

OBJECTIVE = """
    import ctypes, os, pathlib, re, subprocess, threading, time, rofw
    calls, lock = [], threading.Lock()

    def objective(x):
        calls.append(1)
        time.sleep(0.02)
        if len(calls) > 20:
            pathlib.Path(f"stuck-{{os.getpid()}}").touch()
            {}
        return x.sum()

    problem = rofw.Problem(objective, rofw.Bits(40), "max")
"""
RUN = ["run", "-p", "mine.py", "-a", "rhc", "--json"]
HOLD_THE_GIL = "re.match('(a*)*b', 'a' * 99)"
RUN_A_PROGRAM = "os.system('sleep 600 & sleep 600')"


@pytest.mark.parametrize(
    ("crash", "expected_message"),
    [
        ("ctypes.string_at(0)", "SIGSEGV"),
        ("os._exit(0)", "exit status 0"),
        ("lock.locked() or os._exit(3)", "exit status 3"),  # a lock cannot be pickled
    ],
)
@pytest.mark.parametrize("options", [[], ["--seeds=2", "--jobs=1"]])
def test_crash_fails_run_and_keeps_latest_event(crash, expected_message, options):
    write_text_file("mine.py", OBJECTIVE.format(crash))
    completed = run_subprocess(*ROFW, *RUN, *options)
    results = list(rofw.load_study())
    assert (
        completed.returncode == 1
        and expected_message in completed.stderr
        and len(results) == (2 if options else 1)
    )
    assert all(r.status == "failed" and r.best == r.solution.sum() for r in results)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("blocking_statement", [HOLD_THE_GIL, RUN_A_PROGRAM])
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_signal_terminates_all_workers_and_programs(blocking_statement, signal_number):
    write_text_file("mine.py", OBJECTIVE.format(blocking_statement))
    with start_cli(*RUN, "--seeds=2", "--jobs=2") as process:
        wait_until(lambda: len(list(Path().glob("stuck-*"))) == 2)
        list_children = psutil.Process(process.pid).children
        wait_until(
            lambda: (
                blocking_statement == HOLD_THE_GIL
                or sum(c.name() == "sleep" for c in list_children(True)) == 4
            )
        )
        children = list_children(recursive=True)
        process.send_signal(signal_number)
        try:
            wait_until(lambda: all(map(has_exited, children)), timeout=30)
        finally:
            for child in children:
                has_exited(child) or child.kill()
        lines = parse_json_lines(process.communicate()[0])
    if signal_number != signal.SIGKILL:
        assert (
            process.returncode == 128 + signal_number and len(lines) == len(rofw.load_study()) == 2
        )
        assert all(r["status"] == "interrupted" and r["best"] == sum(r["solution"]) for r in lines)


def test_sigterm_stores_partial_run_of_built_in_problem():
    arguments = [
        "run",
        "-p",
        "tsp:n=200",
        "-a",
        "sa",
        "--evals=1e12",
        "-o",
        "log",
        "--save=best.txt",
    ]
    with start_cli(*arguments) as process:
        while "event=iteration" not in process.stderr.readline():
            assert process.poll() is None
        process.terminate()
        assert "interrupted" in process.communicate(timeout=60)[0]
    [result] = rofw.load_study()
    assert process.returncode == 143 and result.evaluations and Path("best.txt").exists()
