"""Contract tests for an algorithm, on a small problem in each space."""

import random
from collections.abc import Iterable
from typing import Any

import numpy as np

from rofw.engine.protocol.algorithm import Algorithm
from rofw.engine.protocol.budget import Budget
from rofw.engine.results.result import Result
from rofw.frontends.api.ask_tell import Search
from rofw.frontends.api.optimize import optimize
from rofw.host import get_algorithm
from rofw.jit.decorator import kernel
from rofw.model.problems.problem import Problem
from rofw.model.spaces.integers import Bits, Integers
from rofw.model.spaces.permutations import Permutation
from rofw.model.spaces.reals import Reals
from rofw.model.spaces.space import Space
from rofw.model.spaces.subset import Subset
from rofw.testing.problems import require_true
from rofw.utils.containers import Array
from rofw.utils.errors import InputError

SPACES = (
    Bits(12),
    Integers(5, [2, 5, 1, 3, 7]),
    Subset(11, 4),
    Permutation(7),
    Reals(4, low=-2, high=3),
)
SEED = 3
_COUNT_MISMATCH = "result.evaluations differs from the number of objective calls"


@kernel
def evaluate_test_function(x: Array) -> float:
    """Return a smooth, non-separable quadratic that is bit-identical compiled and interpreted."""
    total = 0.0
    for i in range(x.size):
        residual = x[i] - 0.5 * x[i - 1] - 0.25 * (i % 3)
        total += residual * residual * (1 + i % 4)
    return total


def check_algorithm(
    algorithm: str | Algorithm, spaces: Iterable[Space] = SPACES, evals: int = 503
) -> None:
    """Check that an algorithm keeps to its budget and gives the same run through every interface.

    Parameters
    ----------
    algorithm
        A name or an instance.
    spaces
        The spaces to test on. Those that the algorithm does not support are skipped.
    evals
        The evaluation budget of each run.

    Raises
    ------
    AssertionError
        If a check fails, or if the algorithm supports none of `spaces`.
    """
    if isinstance(algorithm, str):
        algorithm = get_algorithm(algorithm)
    accepted = [space for space in spaces if supports_space(algorithm, space)]
    require_true(accepted, f"{algorithm.name} accepts none of the spaces")
    for space in accepted:
        try:
            _check_on_space(algorithm, space, evals)
        except AssertionError as error:
            raise AssertionError(f"{algorithm.name} on {space}: {error}") from None


def supports_space(algorithm: Algorithm, space: Space) -> bool:
    try:
        algorithm.fit(Problem(len, space, "min"), Budget(evals=100))
    except InputError:
        return False
    return True


def _get_global_random_state() -> Any:
    return random.getstate(), repr(np.random.get_state())


def _check_on_space(algorithm: Algorithm, space: Space, evals: int) -> None:
    evaluated: list[tuple[Array, float]] = []

    def evaluate_and_record(x: Array) -> float:
        try:
            space.check(x)
        except InputError as error:
            raise AssertionError(f"it proposed {x.tolist()}, which is {error}") from None
        evaluated.append((x.copy(), evaluate_test_function(x)))
        x[:] = 0  # an objective may modify its argument
        return evaluated[-1][1]

    def run_algorithm(
        objective: Any, sense: Any = "min", batch: bool = False, **options: Any
    ) -> Result:
        evaluated.clear()
        problem = Problem(objective, space, sense, batch=batch)
        return optimize(problem, algorithm, **{"evals": evals, "seed": SEED, **options})

    initial_random_state = _get_global_random_state()
    first = run_algorithm(evaluate_and_record)
    visited = [x for x, _ in evaluated]
    require_true(
        _get_global_random_state() == initial_random_state,
        "it used global random state: use run.rng",
    )
    require_true(first.evaluations == len(evaluated) <= evals, _COUNT_MISMATCH)
    require_true(
        first.best == min(value for _, value in evaluated),
        "result.best is not the best value evaluated",
    )
    _require_same_result(
        first,
        run_algorithm(evaluate_and_record),
        "a second run with the seed, so randomness escapes the seed",
    )
    _require_same_result(first, run_algorithm(evaluate_test_function), "a compiled objective")
    _require_same_result(
        first,
        run_algorithm(lambda rows: [evaluate_and_record(x) for x in rows], batch=True),
        "a batch objective",
    )
    _require_same_result(
        first,
        run_algorithm(evaluate_and_record, observers=[lambda event: None]),
        "a run with an observer",
    )
    run_algorithm(lambda x: -evaluate_and_record(x), "max")
    require_true(
        np.array_equal(visited, [x for x, _ in evaluated]),
        "maximizing -f evaluates other solutions than minimizing f",
    )

    search = Search(space, algorithm, sense="min", evals=evals, seed=SEED)
    while not search.done:
        search.tell([evaluate_and_record(x) for x in search.ask()])
    _require_same_result(first, search.result, "ask and tell")

    require_true(
        run_algorithm(evaluate_and_record, evals=1, start=visited[-1]).evaluations == 1,
        "it did not keep to evals=1",
    )
    require_true(np.array_equal(evaluated[0][0], visited[-1]), "evaluation 1 is not `start`")
    limited = run_algorithm(evaluate_and_record, evals=None, iterations=5)
    require_true(limited.iterations <= 5, "it exceeded the iteration limit")
    require_true(limited.evaluations == len(evaluated), _COUNT_MISMATCH)


def _get_deterministic_fields(result: Result) -> Any:
    """Return the parts of `result` that the seed determines, for comparison."""
    trace = {name: result.trace[name].tobytes() for name in result.trace if name != "seconds"}
    return result.best, result.to_dict()["solution"], result.stop, trace


def _require_same_result(first: Result, second: Result, scenario: str) -> None:
    require_true(
        _get_deterministic_fields(first) == _get_deterministic_fields(second),
        f"the result differs for {scenario}",
    )
