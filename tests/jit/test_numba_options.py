"""A function that uses Numba's options or extensions gives the value of a plain call."""

import sys

import numba
import numpy as np
import pytest
from numba.extending import register_jitable

import rofw
from helpers import run_subprocess, write_text_file

X = np.array([1.0, 2.0, 3.0])
TABLE = np.array([0.1, 0.2, 0.4])


def evaluate_objective(function, x=X):
    return rofw.Problem(function, rofw.Reals(3), "min").evaluate(x)


def test_helper_signatures_convert_arguments_and_results():
    hash_integer = numba.njit("uint32(uint32)")(lambda value: value * 2654435761)
    scale = numba.njit(["int8(int64)", "float32(float32)"])(lambda value: value * 100.1)
    subtract = numba.njit("float32(float64[:], float64[::1])")(lambda a, b: a[0] - b[0])

    @rofw.kernel
    def call_typed_helpers(x):
        scaled = scale(int(x[1])) + np.float64(scale(np.float32(x[0])))
        return hash_integer(int(x[2])) / 2**32 + scaled + subtract(TABLE, x)

    expected = 3 * 2654435761 % 2**32 / 2**32 + (200 - 256)
    expected += float(np.float32(100.1)) + float(np.float32(-0.9))
    assert evaluate_objective(call_typed_helpers) == pytest.approx(expected, abs=1e-12)
    assert rofw.compiled(hash_integer)(3) == 3 * 2654435761 % 2**32


def test_float32_result_is_converted_to_double():
    assert evaluate_objective(rofw.kernel(lambda x: np.float32(x[0] / 3))) == float(
        np.float32(1 / 3)
    )


def test_register_jitable_helper_checks_indices():
    read = register_jitable(lambda x, index=3: x[index])
    with pytest.raises(IndexError, match=r"test_numba_options\.py"):
        evaluate_objective(rofw.kernel(lambda x: read(x)))


def test_object_mode_function_runs_as_python():
    weights = {"first": 5.0}
    assert evaluate_objective(numba.jit(forceobj=True)(lambda x: weights["first"] * x[1])) == 10


def test_index_error_in_parallel_loop_is_raised():
    # A subprocess keeps Numba's thread pool out of tests that fork.
    script = """
        import numba, rofw

        @numba.njit(parallel=True)
        def objective(x):
            total = 0.0
            for i in numba.prange(x.size):
                total += x[i + int(x[0])]
            return total

        problem = rofw.Problem(objective, rofw.Reals(4), "min")
        try:
            problem.evaluate([1, 2, 3, 4])
        except IndexError as error:
            print(error)
        print(problem.evaluate([0, 2, 3, 4]))
    """
    output = run_subprocess(
        sys.executable, write_text_file("main.py", script), NUMBA_NUM_THREADS=2
    ).stdout
    assert "main.py, line 7" in output and output.split()[-1] == "9.0"


def test_edited_overloads_are_not_loaded_from_the_cache():
    script = """
        import numba, numpy as np, rofw
        from numba.extending import overload

        @overload(np.polyval)
        def implement_polyval(p, x):
            return lambda p, x: {}

        print(rofw.compiled(rofw.kernel(lambda x: np.polyval((2.0, 1.0), x)))(3.0))
    """
    outputs = [
        run_subprocess(
            sys.executable, write_text_file("main.py", script.format(body)), ROFW_CACHE="cache"
        ).stdout
        for body in ("p[0] * x", "p[0] * x + p[1]")
    ]
    assert [float(output) for output in outputs] == [6, np.polyval((2.0, 1.0), 3.0)]


def test_disabled_jit_runs_kernels_as_python():
    script = """
        import rofw
        print(rofw.maximize(rofw.kernel(lambda x: x.sum()), rofw.Bits(8), "ga", seed=0).best)
        print(rofw.optimize(rofw.get_problem("onemax", n=8), "rhc", seed=0).best)
    """
    process = run_subprocess(
        sys.executable, write_text_file("main.py", script), NUMBA_DISABLE_JIT=1
    )
    assert [float(best) for best in process.stdout.split()] == [8, 8], process.stderr
