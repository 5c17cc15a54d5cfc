"""Functions for strategies, which run the algorithms of any plugin by name."""

from rofw.engine.protocol.algorithm import Stage
from rofw.engine.protocol.budget import Budget
from rofw.engine.protocol.run import Run
from rofw.host import get_algorithm
from rofw.model.problems.problem import Problem
from rofw.utils.errors import InputError


def make_stage(
    run: Run,
    name: str,
    /,
    fraction: float = 1.0,
    max_evals: int | None = None,
    restart: bool = False,
    **params: object,
) -> Stage:
    """Return a `Stage` that continues `run` from its best solution, or at first from its start.

    Parameters
    ----------
    run
        The run that will yield the stage.
    name
        The name of an algorithm that a plugin provides.
    fraction
        The stage's fraction of the remaining budget.
    max_evals
        The maximum number of evaluations.
    restart
        Whether to begin at a random solution instead of the best one.
    **params
        The algorithm's parameters.
    """
    is_first = "stages" not in run.used and run.spent <= (len(run.known[0]) if run.known else 0)
    start = run.start if is_first else None if restart else run.closest
    share = fraction * (1 - run.progress) if fraction < 1 else None
    return Stage(get_algorithm(name, **params), share, max_evals, start)


def supports_problem(name: str, problem: Problem) -> bool:
    """Return whether the algorithm `name` is installed and, by default, accepts `problem`."""
    try:
        get_algorithm(name).fit(problem, Budget())
    except InputError:
        return False
    return True
