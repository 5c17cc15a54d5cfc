"""`Evaluator`, through which the engine gets the objective and constraint values of candidates."""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeVar

import numpy as np

from rofw.jit.decorator import Kernel, kernel
from rofw.jit.function_pointers import make_function_pointer
from rofw.jit.primitives import call_by_pointer, call_python, copy
from rofw.model.evaluators.evaluations import Evaluations, sum_violations
from rofw.model.evaluators.values import MAX_CONSTRAINT_VALUES, make_nan_error
from rofw.model.objective import ProblemBase
from rofw.model.spaces.space import Space
from rofw.utils.containers import Array

Response = TypeVar("Response")
# A computation that may suspend, yielding the candidates whose values only `Search.tell` can give.
Steps = Generator[Array, None, Response]
EvaluationTuple = tuple[float, int, int]  # objective value, constraint count, equality count
FAILED_EVALUATION: EvaluationTuple = np.nan, 0, 0
PENDING = -1  # the constraint count of a candidate that must wait for `Search.tell`


class EvaluationKernel(NamedTuple):
    """A kernel and its data, which evaluate one candidate inside a compiled loop.

    `evaluate(data, x, row, constraint_values)` evaluates `x`, which has index `row` in its batch,
    fills `constraint_values`, and returns an `EvaluationTuple`.
    """

    evaluate: Kernel
    data: object

    @property
    def is_pointer(self) -> bool:
        """Whether `data` is a function pointer, which may raise. All such kernels share loops."""
        return self.evaluate is evaluate_by_pointer

    def get_pointer(self, space: Space, callback: object = None) -> Array:
        if self.is_pointer:
            return self.data  # type: ignore[return-value]
        return make_function_pointer(*self, make_example_arguments(space), callback)

    def to_pointer(self, space: Space, callback: object = None) -> "EvaluationKernel":
        return EvaluationKernel(evaluate_by_pointer, self.get_pointer(space, callback))


def make_example_arguments(space: Space) -> tuple[Array, int, Array]:
    return np.zeros(1, space.dtype), 0, np.zeros(1)


@kernel
def evaluate_by_pointer(
    handle: Array, x: Array, row: int, constraint_values: Array
) -> EvaluationTuple:
    return call_by_pointer(handle, FAILED_EVALUATION, (x, row, constraint_values))


class CallbackBuffer(NamedTuple):
    """Passes a candidate from a compiled loop to a Python function, and its constraints back.

    `counts` holds the number of constraint values and the number of equalities.
    """

    x: Array
    constraint_values: Array
    counts: Array

    @classmethod
    def allocate(cls, space: Space) -> "CallbackBuffer":
        return cls(
            np.zeros(space.n, space.wide), np.empty(MAX_CONSTRAINT_VALUES), np.zeros(2, np.int64)
        )

    def store_constraints(self, constraint_values: Array, equality_count: int) -> None:
        self.constraint_values[: constraint_values.size] = constraint_values
        self.counts[0], self.counts[1] = constraint_values.size, equality_count

    def make_kernel(self, space: Space, callback: Callable[[], float]) -> EvaluationKernel:
        """Return a kernel that calls `callback`, which evaluates `self.x`."""
        return EvaluationKernel(_call_back, (self, id(callback))).to_pointer(space, callback)


@kernel
def _call_back(
    data: tuple[CallbackBuffer, int], x: Array, row: int, constraint_values: Array
) -> EvaluationTuple:
    buffer, address = data
    copy(buffer.x, x)
    value = call_python(address)
    for i in range(min(buffer.counts[0], constraint_values.size)):
        constraint_values[i] = buffer.constraint_values[i]
    return value, buffer.counts[0], buffer.counts[1]


class Evaluator:
    """The source of one run's evaluations.

    Attributes
    ----------
    kernel
        Evaluates one candidate at a time, inside a compiled loop.
    is_inline
        Whether `kernel` is also the best way to evaluate a population.
    jobs
        The maximum number of concurrent calls.
    may_add_constraints
        Whether results may have constraint values although the problem declares none.
    keeps_history
        Whether the run has a journal or may have failures, and so reports a history.
    journals_log
        Whether every evaluation that loops make by themselves must be passed to `store_logged`.
    on_evaluations
        Is told the status and duration of the evaluation that `kernel` is about to return.
    on_wait
        Is called while calls are in flight.
    """

    is_inline, jobs = True, 1
    may_add_constraints = keeps_history = journals_log = False
    on_evaluations: Callable[[Evaluations], None] | None = None
    on_wait: Callable[[], None] | None = None

    def __init__(self, problem: ProblemBase) -> None:
        self._problem, self._space = problem, problem.space

    @property
    def kernel(self) -> EvaluationKernel:
        raise NotImplementedError

    def evaluate_rows(self, rows: Array) -> list[Evaluations]:
        """Evaluate one or more leading `rows` now. A failure is returned, and not raised."""
        raise NotImplementedError

    def evaluate_solution(self, x: Array) -> tuple[float, float]:
        """Return the value and the violation of `x`, outside the budget. Raise if it fails."""
        [record] = self.evaluate_rows(x[np.newaxis])
        if record.status != "ok":
            raise record.error or self.make_nan_error(x)
        value = record.values[0]
        return value if value.ndim else float(value), float(
            sum_violations(record.constraint_values)[0]
        )

    def make_nan_error(self, x: Array) -> Exception:
        terms = self._problem.terms
        return (terms and terms.make_nan_error(x)) or make_nan_error(self._space.shown(x))

    def split_at_nan(self, record: Evaluations) -> list[Evaluations]:
        """Return `record` in parts, with a failure for each row that has a NaN."""
        parts, start = [], 0
        for row in record.list_nan_rows():
            cause = str(make_nan_error(self._space.shown(record.solutions[row])))
            failure = Evaluations.from_failure(record.solutions[row : row + 1], cause)
            parts += [record.select_rows(start, row), failure]
            start = row + 1
        parts.append(record.select_rows(start, len(record.values)))
        return [part for part in parts if len(part.values)]

    def find_fatal_error(self, record: Evaluations) -> BaseException | None:
        """Return the error with which `record` ends the run, if it is a failure not to skip."""
        if record.status != "failed" or (self._problem.on_error == "skip" and record.is_skippable):
            return None
        return record.error or self.make_nan_error(record.solutions[0])

    def submit_rows(self, rows: Array) -> None:
        """Announce a batch, whose records `take_evaluations` will request in order."""

    def take_evaluations(self, rows: Array, chunk_size: int) -> Steps[list[Evaluations]]:
        """Return the records of leading `rows`: at most `chunk_size`, if each is its own call."""
        yield from ()
        return self.evaluate_rows(rows[:chunk_size])

    def wait_for_first(self, rows: Array) -> Steps[int]:
        """Start evaluating `rows`, and return the index of the first to complete."""
        yield from ()
        return 0

    def wait_for_pending(self, x: Array) -> Steps[None]:
        """Wait until `kernel` has a value for `x`, after it has reported `PENDING`."""
        yield from ()

    def finish_calls(self) -> list[Evaluations]:
        """After a fatal error, return the successful evaluations that have not been taken."""
        return []

    def restore_from_journal(self, rows: Array) -> list[bool]:
        """Return which initial `rows` an earlier run has counted. Those need no new call."""
        return [False] * len(rows)

    def store_logged(self, records: list[Evaluations]) -> None:
        """Journal evaluations that a loop has made without `on_evaluations`."""

    def make_partial_kernel(self, part: "Evaluator") -> EvaluationKernel:
        """Return a kernel for the functions that are not terms, which `part` evaluates."""
        return part.kernel

    def guard_pointer(self, handle: Array, fallback: object, example: tuple[object, ...]) -> Array:
        """Return `handle`, or if failures are skipped one that gives `fallback` on an exception."""
        return handle

    def check_journal(self) -> None:
        """At the end of the run, raise if an evaluation could not be written to the journal."""

    @property
    def in_flight_count(self) -> int:
        return 0

    def list_warnings(self) -> list[str]:
        return []
