"""A reference problem with its optimum, and a MILP solver that computes such optima."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import lil_matrix

import rofw


class Case(NamedTuple):
    name: str
    problem: rofw.Problem
    compute_optimum: Callable[[], float]
    start: Any = None
    held_out: bool = False

    def measure_gap(self, algorithm: Any, seed: int, **budget: Any) -> float:
        """Run `algorithm`, and return the relative gap between its best value and the optimum."""
        run = rofw.optimize(self.problem, algorithm, seed=seed, start=self.start, **budget)
        return self.compute_gap(run.best)

    def compute_gap(self, best: float | None) -> float:
        optimum = self.compute_optimum()
        return np.inf if best is None else self.problem.sign * (best - optimum) / abs(optimum)


def mark_held_out(cases: list[Case]) -> list[Case]:
    """Return `cases` with every third one held out, and with their optima cached."""
    return [
        case._replace(
            compute_optimum=functools.cache(case.compute_optimum), held_out=number % 3 == 2
        )
        for number, case in enumerate(cases)
    ]


def solve_binary_program(
    costs: np.ndarray, constraints: list[tuple[Any, Any, float, float]]
) -> float:
    """Return the minimum of `costs @ x` over binary `x`, by MILP.

    Each of `constraints` is (variable indices, coefficients, lower bound, upper bound).
    """
    matrix = lil_matrix((len(constraints), costs.size))
    for row, (variables, coefficients, _, _) in enumerate(constraints):
        matrix[row, np.ravel(variables)] = np.ravel(coefficients)
    linear_constraint = LinearConstraint(
        matrix.tocsr(), [r[2] for r in constraints], [r[3] for r in constraints]
    )
    options = {"integrality": 1, "bounds": Bounds(0, 1), "options": {"mip_rel_gap": 1e-6}}
    result = milp(costs.ravel(), constraints=linear_constraint, **options)
    assert result.success, result.message
    return float(result.fun)
