"""Finite differences find the minimum of a function with far fewer digits than a double."""

import numpy as np
import pytest

import rofw

SPACE = rofw.Reals(6, -5, 5)


def compute_sphere(x):
    return ((x - 0.75) ** 2).sum()


def compute_float32_sphere(x):
    return float(compute_sphere(x.astype(np.float32)))


OBJECTIVES = {
    "float32": compute_float32_sphere,
    "scaled float32": lambda x: 0.1 * compute_float32_sphere(x) + 1e-9 * compute_sphere(x),
    "six digits": lambda x: float(f"{1 + compute_sphere(x):g}") - 1,
    "two decimals": lambda x: round(compute_sphere(x), 2),
}


@pytest.mark.parametrize("objective", OBJECTIVES.values(), ids=OBJECTIVES)
@pytest.mark.parametrize("name", ["lbfgs", "slsqp", "cg", "newton"])
def test_solver_reaches_minimum(name, objective):
    assert rofw.minimize(objective, SPACE, name, evals=3000, target=1e-6, seed=0).best <= 1e-6


@pytest.mark.parametrize("name", ["gd", "rprop", "adam"])
def test_first_order_method_reaches_minimum(name):
    assert rofw.minimize(compute_float32_sphere, SPACE, name, target=1e-4, seed=0).best <= 1e-4


@pytest.mark.parametrize("name", ["slsqp", "lbfgs", "auto"])
@pytest.mark.parametrize(
    ("objective", "dtype"), [(compute_float32_sphere, float), (compute_sphere, np.float32)]
)
def test_equality_is_solved(name, objective, dtype):
    minimum = 6 * 0.75**2
    options = {"equality": lambda x: x.astype(dtype).sum(), "target": minimum + 1e-4, "seed": 0}
    result = rofw.minimize(objective, SPACE, name, evals=3000, **options)
    assert result.best == pytest.approx(minimum, abs=1e-3)


def test_lm_fits_float32_residuals():
    times, expected = np.linspace(0, 2, 30), [2, 1.25, 0.5]

    def compute_residuals(x):
        a, b, c = x.astype(np.float32)
        return (a * np.exp(-b * times) + c - 2 * np.exp(-1.25 * times) - 0.5).astype(np.float32)

    def compute_cost(x):
        return (compute_residuals(x) ** 2).sum()

    space = rofw.Reals(3, 0, 5)
    result = rofw.minimize(compute_cost, space, "lm", residuals=compute_residuals, seed=0)
    assert result.solution == pytest.approx(expected, abs=1e-4)


def test_scalar_batch_and_ask_tell_runs_are_identical():
    calls, options = [], {"evals": 120, "seed": 0}
    plain = rofw.minimize(
        lambda x: calls.append(x) or compute_float32_sphere(x), SPACE, "lbfgs", **options
    )
    assert plain.evaluations == len(calls) and plain.best < 1e-6

    def evaluate_rows(rows):
        return [compute_float32_sphere(x) for x in rows]

    batch = rofw.minimize(evaluate_rows, SPACE, "lbfgs", batch=True, **options)
    assert np.array_equal(batch.solution, plain.solution)
    search, asked = rofw.Search(SPACE, "lbfgs", sense="min", **options), []
    while len(asked) < len(calls):
        asked.extend(rows := search.ask())
        search.tell(evaluate_rows(rows))
    assert np.array_equal(asked, calls)


@pytest.mark.parametrize(
    "objective", [compute_sphere, lambda x: 1e5 + x[0] ** 2, lambda x: np.sin(30 * x).sum()]
)
def test_double_precision_keeps_forward_differences(objective):
    result = rofw.minimize(objective, SPACE, "lbfgs", seed=0)
    assert result.algorithm_params["derivatives"] == "finite differences"
