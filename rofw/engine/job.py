"""The validated specification of one run."""

import contextlib
import secrets
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from rofw.engine.protocol.algorithm import Algorithm
from rofw.engine.protocol.budget import Budget
from rofw.engine.results.events import Stopper
from rofw.engine.results.result import RunInfo
from rofw.jit.decorator import is_kernel, is_trusted
from rofw.model.evaluators.values import to_constraint_array
from rofw.model.problems.identity import ProblemIdentity
from rofw.model.problems.problem import Problem
from rofw.model.spaces.space import Space
from rofw.model.terms.terms import Terms
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, prefix_errors
from rofw.utils.json_values import to_recorded_params
from rofw.utils.params import validate_argument

_MAX_START_LABEL_VARIABLES = 10


class JournalLocation(NamedTuple):
    """The store and name of a journal, and whether to resume from its contents.

    Unless `is_requested`, the journal is started only if the objective turns out to be slow. On a
    cluster, `snapshot` is a serialized store with the journals of that name, and `on_write` sends
    each write back.
    """

    path: str
    name: str
    resume: bool
    is_requested: bool = True
    snapshot: bytes | None = None
    on_write: Callable[[Any], None] | None = None


@attrs.frozen(eq=False)
class Job:
    """Everything that determines a run.

    `starts` has one row per solution to evaluate first. `earlier` has one row per solution that a
    journal holds from a previous run. Those are evaluated before the starts.
    """

    info: RunInfo
    problem: Problem
    algorithm: Algorithm
    budget: Budget
    starts: Array | None = None
    stoppers: Sequence[Stopper] = ()
    history: bool = False
    journal: JournalLocation | None = None
    earlier: Array | None = None
    identity: ProblemIdentity | None = None

    @classmethod
    def create_validated(
        cls,
        problem: Problem,
        algorithm: Algorithm,
        budget: Budget,
        seed: int | None,
        start: Any = None,
        stoppers: Sequence[Stopper] = (),
    ) -> "Job":
        """Return a job, or raise `InputError` if the arguments are incompatible."""
        budget = budget.for_problem(problem)
        algorithm.fit(problem, budget)
        if problem.noisy and budget.target is not None:
            raise InputError(f"{problem.name} is noisy, so one lucky value cannot meet a target")
        if problem.objective_senses and (stoppers or budget.target is not None):
            option_name = stoppers[0].name if stoppers else "a target"
            raise InputError(
                f"{option_name} needs one objective, but {problem.name} is multi-objective"
            )
        for stopper in stoppers:
            stopper.check(problem)
        for constraint in (problem.constraint, problem.equality):
            _reject_boolean_constraint(problem, constraint)
        with prefix_errors("start"):
            starts = _parse_starts(problem.space, problem.start if start is None else start)
        info = RunInfo(
            problem=problem.name,
            problem_params=to_recorded_params(problem.params),
            problem_label=problem.name,
            algorithm=algorithm.name,
            algorithm_params=(params := to_recorded_params(algorithm.params)),
            given_params=params,
            algorithm_label=algorithm.name,
            seed=secrets.randbits(32)
            if seed is None
            else validate_argument("seed", seed, int, low=0),
            budget=budget.changed,
            sense=next(iter(problem.objective_senses.values()), problem.sense),
            objectives=problem.objective_senses,
            optimum=problem.optimum,
            declared_metrics=tuple(problem.declared_metrics),
            objective_label=problem.objective_label,
            start_label="" if starts is None else _make_start_label(problem.space, starts),
        )
        return cls(info, problem, algorithm, budget, starts, stoppers)


def _parse_starts(space: Space, given: Any) -> Array | None:
    """Return `given`, which is one solution or a list of them, as a matrix of valid rows."""
    if given is None:
        return None
    is_list = isinstance(given, list | tuple | np.ndarray) and np.iterable(given) and len(given)
    has_multiple_starts = is_list and np.iterable(given[0]) and not isinstance(given[0], str)
    return np.array([space.check(start) for start in (given if has_multiple_starts else [given])])


def _make_start_label(space: Space, starts: Array) -> str:
    """Return the values of a single short start, and otherwise a checksum of `starts`."""
    if starts.shape[0] == 1 and space.n <= _MAX_START_LABEL_VARIABLES:
        values = np.asarray(space.shown(starts[0])).tolist()
        if (
            isinstance(values, list)
            and len(text := str(values).replace(" ", "")) <= 3 * _MAX_START_LABEL_VARIABLES
        ):
            return text
    return f"#{zlib.crc32(starts.tobytes()):08x}"


def _reject_boolean_constraint(problem: Problem, constraint: object) -> None:
    """Raise an error if a compiled `constraint` returns booleans.

    Compilation converts a True in a list of numbers to 1, so call it once as plain Python.
    """
    if isinstance(constraint, Terms):
        constraint.layout(problem.space, are_rules=True).reject_boolean_constraints()
    if problem.batch or not is_kernel(constraint) or is_trusted(constraint):
        return
    given = None
    with contextlib.suppress(Exception), np.errstate(all="ignore"):  # the run will report it
        data_arguments = [] if problem.data is None else [problem.data]
        python_function: Any = getattr(constraint, "py_func", constraint)
        given = python_function(*data_arguments, problem.space.any_solution())
    if given is not None:
        to_constraint_array(given)
