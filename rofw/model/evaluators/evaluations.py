"""`Evaluations`, the record in which every backend, journal and worker reports its results."""

import math
import traceback
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from rofw.jit.decorator import KernelError
from rofw.utils.containers import Array
from rofw.utils.errors import ObjectiveError

EvaluationStatus = Literal["ok", "failed", "timeout"]
_SLOW_SECONDS = 0.02
_MAX_CAUSE_LENGTH = 2000


class Evaluations(NamedTuple):
    """The results of consecutive candidates that have the same `status`, one row each.

    Attributes
    ----------
    solutions
        The candidates.
    values
        A number, or for several objectives a row, for each. It is NaN unless `status` is "ok".
    constraint_values
        An entry above 0 is a violation. Each equality `h` contributes two: a row holds all
        `h - tolerance`, then all `-h - tolerance`, and then the entries of the constraint.
    seconds
        The duration of each row's evaluation, or NaN if it was not timed.
    cause, error
        Why the rows failed, and the exception if there was one.
    """

    solutions: Array
    values: Array
    constraint_values: Array
    equality_count: int = 0
    seconds: float = math.nan
    status: EvaluationStatus = "ok"
    cause: str = ""
    error: BaseException | None = None

    @classmethod
    def from_failure(
        cls, solutions: Array, cause: BaseException | str, status: EvaluationStatus = "failed"
    ) -> "Evaluations":
        """Return the record of `solutions` that gave no value, because of an exception or text."""
        error, count = cause if isinstance(cause, BaseException) else None, len(solutions)
        if error and not isinstance(error, ObjectiveError | ChildProcessError):
            cause = traceback.format_exception_only(error)[0].strip()
        text = str(cause)[:_MAX_CAUSE_LENGTH].encode(errors="replace").decode()
        values, constraint_values = np.full(count, np.nan), np.zeros((count, 0))
        return cls(solutions, values, constraint_values, 0, math.nan, status, text, error)

    @property
    def is_slow(self) -> bool:
        """Whether the evaluations cost far more than storing them does."""
        return self.seconds * len(self.values) >= _SLOW_SECONDS

    @property
    def is_skippable(self) -> bool:
        """False for Ctrl-C and for code that does not compile, which no other candidate avoids."""
        is_ordinary = isinstance(self.error, Exception | SystemExit | None)
        return is_ordinary and not isinstance(self.error, KernelError)

    def select_rows(self, start: int, end: int) -> "Evaluations":
        if end - start == len(self.values):
            return self
        return Evaluations(
            self.solutions[start:end],
            self.values[start:end],
            self.constraint_values[start:end],
            *self[3:],
        )

    def list_nan_rows(self) -> list[int]:
        rows: set[int] = set()
        for part in (self.values, self.constraint_values):
            if part.size and np.count_nonzero(is_nan := np.isnan(part)):
                rows.update(is_nan.nonzero()[0].tolist())
        return sorted(rows)


def sum_violations(constraint_values: Array) -> Array:
    """Return each row's total violation, summed in the kernels' order to be bit-identical."""
    if not constraint_values.size:
        return np.zeros(len(constraint_values))
    return np.maximum(constraint_values, 0).cumsum(axis=1, dtype=float)[:, -1]  # `sum` is pairwise


def stack_padded(blocks: Sequence[Array]) -> Array:
    """Stack matrices of constraint values. A constraint may list only its violated entries."""
    width = max((block.shape[1] for block in blocks), default=0)
    matrix, row = np.zeros((sum(map(len, blocks)), width)), 0
    for block in blocks if width else ():
        matrix[row : (row := row + len(block)), : block.shape[1]] = block
    return matrix
