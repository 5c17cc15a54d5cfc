"""The disk cache is reused across processes, never stale, and safe for concurrent writers."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import rofw
from helpers import run_subprocess, write_text_file
from rofw.jit.decorator import KernelError

SCRIPT = """
    import sys, numpy as np, rofw, helper
    TABLE = np.array([int(sys.argv[1])])

    @rofw.kernel
    def outer(x):
        return helper.inner(x) + TABLE[0]

    entry = rofw.compiled(outer)
    print(entry(1), "hit" if entry.stats.cache_hits else "compiled")
"""


def write_helper(factor):
    write_text_file(
        "helper.py", f"import rofw\n@rofw.kernel\ndef inner(x):\n    return {factor} * x\n"
    )


def run_script(table=0, cache="cache"):
    process = run_subprocess(sys.executable, "-B", "main.py", str(table), ROFW_CACHE=cache)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


@pytest.fixture
def _project():
    write_text_file("main.py", SCRIPT)
    write_helper(10)


@pytest.mark.usefixtures("_project")
def test_cache_is_invalidated_by_edited_callee_or_global():
    assert [run_script(), run_script()] == ["10 compiled", "10 hit"]
    write_helper(20)
    assert [run_script(), run_script(table=3)] == ["20 compiled", "23 compiled"]
    for file in Path("cache").iterdir():
        file.write_bytes(file.read_bytes()[:-9])
    assert run_script() == "20 compiled"


@pytest.mark.usefixtures("_project")
def test_concurrent_writers_cache_their_own_kernels():
    env, tables = {**os.environ, "ROFW_CACHE": "cache"}, (1, 2, 1, 2)
    writers = [
        subprocess.Popen([sys.executable, "main.py", str(table)], env=env, stdout=subprocess.PIPE)
        for table in tables
    ]
    assert [int(writer.communicate()[0].split()[0]) for writer in writers] == [11, 12, 11, 12]
    assert [run_script(1), run_script(2)] == ["11 hit", "12 hit"]


@pytest.mark.usefixtures("_project")
def test_unwritable_cache_directory_falls_back_to_compiling():
    assert run_script(cache="main.py/cache") == "10 compiled"


@pytest.mark.parametrize("decorator", [rofw.kernel, numba.njit])
def test_mutated_array_is_relinked_in_same_process(decorator):
    weights = np.ones(3)
    problem = rofw.Problem(decorator(lambda x: (weights * x).sum()), rofw.Bits(3), "max")
    assert problem.evaluate([1, 1, 0]) == 2
    weights[0] = 5
    assert problem.evaluate([1, 1, 0]) == 6


def test_compile_error_reports_source_line():
    @rofw.kernel
    def read_unknown_attribute(x):
        return x.no_such_thing

    line = read_unknown_attribute.__code__.co_firstlineno + 2
    with pytest.raises(
        KernelError, match=f"(?s)test_cache.py, line {line}: .*no_such_thing"
    ) as caught:
        rofw.maximize(read_unknown_attribute, rofw.Bits(3), "rhc")
    assert len(str(caught.value).splitlines()) == 4  # location, source, cause and advice


@pytest.mark.parametrize("algorithm", ["rhc", "sa", "ga", "mimic"])
def test_debug_mode_gives_same_results(algorithm, monkeypatch):
    def run_problems():
        for name, params in (("flipflop", {"n": 300}), ("knapsack", {"n": 40, "copies": 3})):
            result = rofw.optimize(rofw.get_problem(name, **params), algorithm, evals=60, seed=0)
            yield result.solution is None or result.solution.tolist(), result.trace.current.tolist()

    compiled = list(run_problems())
    monkeypatch.setenv("ROFW_DEBUG", "1")
    assert list(run_problems()) == compiled


def test_debug_mode_checks_bounds(monkeypatch):
    monkeypatch.setenv("ROFW_DEBUG", "1")
    with pytest.raises(IndexError):
        rofw.maximize(rofw.kernel(lambda x: x[7]), rofw.Bits(3), "rhc")


def test_record_fields_shadow_numpy_methods():
    state = rofw.record(mean=1.5, size=2)
    state.mean += state.size
    assert state.mean == rofw.compiled(rofw.kernel(lambda s: s.mean))(state) == 3.5


@pytest.mark.parametrize("decorator", [rofw.kernel, numba.njit])
def test_wrapper_around_kernel_is_called(decorator):
    inner = decorator(lambda x: x.sum())
    negated = functools.wraps(inner)(lambda x: -inner(x))
    assert rofw.Problem(negated, rofw.Bits(3), "max").evaluate([1, 1, 0]) == -2


def test_library_function_is_fingerprinted_by_name():
    total = np.sum
    kernel = rofw.kernel(lambda x: total(x))
    assert rofw.compiled(kernel) is rofw.compiled(kernel)


def table():
    """An uncacheable global with the same name as the attribute that the kernel below reads."""


def test_attribute_name_is_not_linked_as_global():
    from rofw.jit._numba.link import UNCACHEABLE_PREFIX, link_kernel

    @rofw.kernel
    def get_first_entry(model):
        return model.table[0]

    assert not link_kernel(get_first_entry).fingerprint.startswith(UNCACHEABLE_PREFIX)
