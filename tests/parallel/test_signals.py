"""SIGHUP, and the signal handlers of an objective's forked children."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rofw
from helpers import ROFW, wait_until, write_text_file
from rofw.parallel.signals import use_signal_handler

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
SQUARE = rofw.Reals(2, -1, 1)


def test_forked_child_dies_of_sigterm_even_while_it_starts():
    def terminate_child(x):
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[2])
        child.start()
        child.terminate()  # as a `Pool` does at the end of its block
        child.join()
        return child.exitcode

    history = rofw.minimize(terminate_child, SQUARE, "random", evals=5, history=True).history
    assert list(history.values) == [-signal.SIGTERM] * 5


def test_closed_terminal_stores_and_saves_the_run():
    source = """
        import pathlib, time, rofw
        calls = []
        def objective(x):
            calls.append(x)
            if len(calls) == 3:
                pathlib.Path("started").touch()
            time.sleep(0.01)
            return x.sum()
        problem = rofw.Problem(objective, rofw.Reals(2, -1, 1), "min")
    """
    write_text_file("mine.py", source)
    controller, terminal = os.openpty()
    arguments = [*ROFW, "run", "-p", "mine.py", "-a", "random", "--evals=1e6", "--save=best.txt"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with use_signal_handler(signal.SIGHUP, signal.SIG_DFL):  # the tests may run under nohup
        process = subprocess.Popen(arguments, **streams)
    with process:
        try:
            os.close(terminal)
            wait_until(Path("started").exists)
            os.close(controller)
            for _ in range(2):
                time.sleep(0.01)
                process.send_signal(signal.SIGHUP)
            assert process.wait(60) == 128 + signal.SIGHUP
        finally:
            process.kill()
    [result] = rofw.load_study()
    assert result.status == "interrupted" and result.best == result.solution.sum()
    assert Path("best.txt").exists()


def test_sighup_stays_ignored_under_nohup():
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        result = rofw.minimize(
            lambda x: signal.raise_signal(signal.SIGHUP) or 0, SQUARE, "random", evals=3
        )
    finally:
        signal.signal(signal.SIGHUP, previous)
    assert (result.status, result.evaluations) == ("ok", 3)
