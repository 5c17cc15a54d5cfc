"""Pictures of stored solutions, for which the problem must be rebuilt."""

import contextlib

import numpy as np

from rofw.engine.results.result import Result
from rofw.host import get_host
from rofw.model.problems.pictures import Bars, Grid, Picture
from rofw.model.problems.problem import Problem
from rofw.utils.containers import Array
from rofw.utils.errors import InputError


def rebuild_problem(result: Result) -> Problem | None:
    """Rebuild the plugin problem of `result` from its stored parameters.

    Return None if that fails, or if the stored solution no longer evaluates to the stored value.
    """
    family = get_host().catalog["problem"].get(result.problem)
    solution, value = result.solution, result.best
    if result.front:
        solution, value = result.front.solutions[0], result.front.values[0].tolist()
    if family and result.problem_params and solution is not None and not isinstance(solution, dict):
        with contextlib.suppress(InputError, OSError):
            problem: Problem = family.create(result.problem_params).problem()
            if problem.noisy or np.array_equal(problem.evaluate(solution), np.asarray(value)):
                return problem
    return None


def make_picture(problem: Problem | None, solution: Array) -> Picture:
    """Return the problem's own picture of `solution`, or a generic one if `problem` is None."""
    if problem:
        return problem.draw(solution)
    is_binary = solution.dtype.kind == "i" and np.isin(solution, (0, 1)).all()
    return Grid(solution) if is_binary else Bars(solution.astype(float))
