"""An objective's pools, caches, logging, warnings and threads work in workers as in-process."""

import logging
import multiprocessing.connection
import os
import sys
import threading
import warnings

import numpy as np
import pytest

import rofw
from helpers import ROFW, parse_json_lines, run_subprocess, write_text_file

SQUARE = rofw.Reals(2, -1, 1)

POOLS = """
    import concurrent.futures, dataclasses, functools, multiprocessing, os, pickle, rofw

    @dataclasses.dataclass
    class Sample:
        value: int

        @functools.cached_property
        def doubled(self):
            return 2 * self.value

    @functools.lru_cache(maxsize=50)
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    def set_scale(value):
        global scale
        scale = value

    def simulate(n):
        return Sample(scale * fibonacci(n))

    def objective(x):
        total = pickle.loads(pickle.dumps(Sample(1))).value
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1, set_scale, [3]) as pool:
                total += pool.map_async(simulate, [10]).get(60)[0].doubled
        with concurrent.futures.ProcessPoolExecutor(1) as executor:
            total += executor.submit(fibonacci, 7).result()
        assert not {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"} & set(os.environ)
        return total

    problem = rofw.Problem(objective, rofw.Reals(2, -1, 1), "min")
"""
POOLS_VALUE = 1 + 2 * (2 * 3 * 55) + 13


@pytest.fixture(autouse=True)
def _unset_thread_limits(monkeypatch):
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)


def test_pools_and_caches_of_unguarded_script_work_under_timeout():
    call = "    print(rofw.optimize(problem, 'random', evals=1, timeout=200).best)"
    process = run_subprocess(sys.executable, write_text_file("script.py", POOLS + call))
    assert (process.stdout, process.stderr) == (f"{POOLS_VALUE:.1f}\n", "")


def test_pools_and_caches_of_problem_file_work_in_command():
    write_text_file("mine.py", POOLS)
    process = run_subprocess(*ROFW, "run", "-p", "mine.py", "-a", "random", "--evals=1", "--json")
    assert [line["best"] for line in parse_json_lines(process.stdout)] == [POOLS_VALUE], (
        process.stderr
    )


def test_timeout_works_in_daemonic_process(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)  # as in a `Pool`
    assert rofw.minimize(lambda x: 7, SQUARE, "random", evals=1, timeout=200).best == 7
    assert multiprocessing.current_process().daemon


def test_users_thread_limit_holds_in_workers(monkeypatch):
    def read_limit(x):
        return int(os.environ.get("OPENBLAS_NUM_THREADS", os.environ["OMP_NUM_THREADS"]))

    monkeypatch.setenv("OMP_NUM_THREADS", "16")
    assert rofw.minimize(read_limit, SQUARE, "de", evals=2, jobs=2).best == 16


def test_logging_warnings_and_error_modes_are_those_of_the_caller(caplog):
    class MeshWarning(UserWarning):
        pass

    def objective(x):
        logger = logging.getLogger("simulator")
        logger.debug("below the level")
        logger.info("main %d", 1, extra={"lock": threading.Lock()})
        for start in (threading.Thread, multiprocessing.get_context("fork").Process):
            (task := start(target=logger.info, args=[start.__name__])).start()
            task.join()
        warnings.warn("coarse", MeshWarning, stacklevel=1)
        warnings.warn("ignored", MeshWarning, stacklevel=1)
        for fail in (lambda: warnings.warn("fatal", stacklevel=1), lambda: x / 0):
            try:
                fail()
            except (UserWarning, FloatingPointError):
                logger.exception("caught")
        return 0

    caplog.set_level(logging.INFO, "simulator")
    with warnings.catch_warnings(record=True) as caught, np.errstate(divide="raise"):
        warnings.filterwarnings("ignore", "ignored", MeshWarning)
        warnings.filterwarnings("error", "fatal")
        rofw.minimize(objective, SQUARE, "random", evals=1, timeout=200)
    assert sorted(caplog.messages) == [
        "ForkProcess",
        "Thread",
        "caught",
        "caught",
        "main 1",
    ]
    assert "UserWarning: fatal" in caplog.text and "FloatingPointError" in caplog.text
    assert [str(w.message) for w in caught if w.category is MeshWarning] == ["coarse"]


def test_waiting_for_workers_needs_no_wait_on_all_pipes(monkeypatch):
    """`multiprocessing.connection.wait` has a limit on Windows, which this lowers to one."""
    selector_class = multiprocessing.connection._WaitSelector

    class LimitedSelector(selector_class):
        def select(self, timeout=None):
            assert len(self.get_map()) <= 1, "too many handles"
            return super().select(timeout)

    monkeypatch.setattr("multiprocessing.connection._WaitSelector", LimitedSelector)
    assert rofw.minimize(np.sum, SQUARE, "de", evals=4, jobs=2).evaluations == 4
