"""A log of the solutions that a compound move evaluates, for runs with `history=True`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rofw.jit.decorator import kernel
from rofw.utils.containers import Array

ROW_COUNT, NEXT_EVALUATION = range(2)


class EvaluationLog(NamedTuple):
    """The type of `Run.evaluation_log`. It has no rows unless the run has `history=True`.

    Call `begin_compound_move` in `propose`. Then for each solution that the move counts, the
    proposal included, fill `get_log_row(log)` and call `commit_log_row(log, value)`.

    Attributes
    ----------
    solutions
        A matrix with one row per logged solution.
    values
        The objective value of each row.
    evaluations
        The evaluation number of each row.
    counters
        The number of committed rows, and the next evaluation number.
    """

    solutions: Array
    values: Array
    evaluations: Array
    counters: Array  # an array, since several structures share it and `local` copies records


def make_evaluation_log(row_count: int, variable_count: int, dtype: DTypeLike) -> EvaluationLog:
    solutions = np.empty((row_count, variable_count), dtype)
    return EvaluationLog(
        solutions, np.empty(row_count), np.empty(row_count, np.int64), np.zeros(2, np.int64)
    )


@kernel
def get_log_row(log: EvaluationLog) -> Array:
    """Return the vector to fill with the next solution.

    Parameters
    ----------
    log
        The run's `EvaluationLog`.
    """
    row: Array = log.solutions[log.counters[ROW_COUNT]]
    return row


@kernel
def commit_log_row(log: EvaluationLog, value: float) -> None:
    """Commit the solution in `get_log_row(log)`, and advance to the next row.

    Parameters
    ----------
    log
        The run's `EvaluationLog`.
    value
        The solution's objective value.
    """
    row = log.counters[ROW_COUNT]
    log.values[row], log.evaluations[row] = value, log.counters[NEXT_EVALUATION]
    log.counters[ROW_COUNT] = min(row + 1, len(log.values) - 1)  # the last row is a spare
    log.counters[NEXT_EVALUATION] += 1
