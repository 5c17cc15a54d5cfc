"""A run's evaluations in memory: all of them on request, and otherwise a bounded sample."""

import math

import numpy as np

from rofw.engine.protocol.algorithm import check_memory
from rofw.engine.results.history import History
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.problems.problem import Problem
from rofw.model.spaces.space import Space
from rofw.model.spaces.variables import Choice
from rofw.utils.containers import Array
from rofw.utils.errors import InputError

SAMPLE_SIZE = 400
_MIN_SAMPLE_SIZE = _THINNING_PERIOD = 16
_MAX_SAMPLE_BYTES = 2**23  # of the even sample, and again of the failures
_MAX_IMPROVEMENT_BYTES = 2**25
_MAX_WIDENED_BYTES = 2**26  # larger matrices of solutions keep the space's narrow type
_DECODED_BYTES = 400, 60  # of a dict of named variables, and of each of its entries
_STATUSES = "ok", "failed", "timeout"


def _make_record_type(objective_count: int) -> np.dtype[np.void]:
    """Return the dtype of a row. `max_constraint` is negative if all constraints have slack."""
    return np.dtype(
        [
            ("evaluation", np.int64),
            ("value", float, (objective_count,) if objective_count else ()),
            ("violation", float),
            ("max_constraint", float),
            ("seconds", float),
            ("status", np.uint8),
            ("is_improvement", bool),
        ]
    )


class HistoryBuffer:
    """Keeps every `stride`-th evaluation, and beside those each improvement and each failure.

    With `keeps_all`, `stride` stays 1. Otherwise it doubles whenever the sample has more than
    `sample_size` rows, or more than fit a few megabytes.
    """

    def __init__(self, problem: Problem, keeps_all: bool, sample_size: float = math.inf) -> None:
        self._problem, self._keeps_all = problem, keeps_all
        space = problem.space
        self._records = np.empty(0, _make_record_type(len(problem.objective_senses)))
        self._solutions = np.empty((0, space.n), space.dtype)
        self._row_bytes = self._records.itemsize + space.n * space.dtype.itemsize
        if space.variables:
            self._row_bytes += _DECODED_BYTES[0] + space.n * _DECODED_BYTES[1]
        self._sample_size = min(sample_size, self._count_rows(_MAX_SAMPLE_BYTES))
        self._causes: dict[int, str] = {}
        self._best_cost = math.inf
        self._count, self.stride = 0, 1

    def __len__(self) -> int:
        return self._count

    def _count_rows(self, byte_count: int) -> int:
        """Return how many rows fit in `byte_count`, but at least `_MIN_SAMPLE_SIZE`."""
        return max(_MIN_SAMPLE_SIZE, byte_count // self._row_bytes)

    @property
    def records(self) -> Array:
        return self._records[: self._count]

    @property
    def solutions(self) -> Array:
        return self._solutions[: self._count]

    def allocate_rows(self, row_count: int) -> None:
        """Allocate `row_count` rows, or raise `InputError` if they cannot fit."""
        description = f"a history of {row_count:,} evaluations"
        check_memory(description, row_count * self._row_bytes)
        try:
            records = np.empty(row_count, self._records.dtype)
            solutions = np.empty((row_count, self._solutions.shape[1]), self._solutions.dtype)
        except MemoryError:
            raise InputError(f"{description} does not fit in the available memory") from None
        records[: self._count], solutions[: self._count] = self.records, self.solutions
        self._records, self._solutions = records, solutions

    def make_rows(self, logged: Array, seconds: float) -> Array:
        """Return the rows for `add_rows`, from the rows of a `SampleLog`."""
        rows = np.zeros(len(logged), self._records.dtype)
        rows["evaluation"], rows["seconds"] = logged["number"], seconds
        rows["violation"], rows["max_constraint"] = logged["violation"], logged["max_constraint"]
        rows["value"].T[:] = logged["value"]
        return rows

    def mark_failure(self, rows: Array, index: int, failure: Evaluations) -> None:
        rows["status"][index], rows["violation"][index] = _STATUSES.index(failure.status), np.nan
        self._causes[int(rows["evaluation"][index])] = failure.cause

    def add_rows(self, records: Array, solutions: Array) -> None:
        if not self._keeps_all:
            self._mark_improvements(records)
            is_kept = self._is_in_sample(records) | _is_improvement_or_failure(records)
            records, solutions = records[is_kept], solutions[is_kept]
        end = self._count + len(records)
        if end > len(self._records):
            self.allocate_rows(max(end, self._count + self._count // 2))
        self._records[self._count : end], self._solutions[self._count : end] = records, solutions
        is_due = (
            end > self._sample_size and end // _THINNING_PERIOD > self._count // _THINNING_PERIOD
        )
        self._count = end
        if is_due:
            self._reduce_sample()

    def _mark_improvements(self, records: Array) -> None:
        if self._problem.objective_senses or self._problem.noisy:  # there is no single best value
            return
        costs = np.where(records["violation"] <= 0, self._problem.sign * records["value"], np.inf)
        best_costs = np.minimum.accumulate(np.append(self._best_cost, costs))
        records["is_improvement"], self._best_cost = costs < best_costs[:-1], best_costs[-1]

    def _is_in_sample(self, records: Array) -> Array:
        is_in_sample: Array = (records["evaluation"] - 1) % self.stride == 0
        return is_in_sample

    def select_sample(self) -> tuple[Array, Array]:
        """Return the records and solutions of an even sample, regardless of `keeps_all`."""
        size, stride = min(SAMPLE_SIZE, self._count_rows(_MAX_SAMPLE_BYTES)), self.stride
        rows = np.flatnonzero(self._is_in_sample(self.records))
        while len(rows) > size:
            stride *= 2
            rows = rows[(self.records["evaluation"][rows] - 1) % stride == 0]
        return self.records[rows], self.solutions[rows]

    def _reduce_sample(self) -> None:
        """Double `stride` until the sample fits, and subsample improvements and failures."""
        if self._keeps_all:
            return
        records = self.records
        while (is_kept := self._is_in_sample(records)).sum() > self._sample_size:
            self.stride *= 2
        for is_notable, max_bytes in (
            (records["is_improvement"], _MAX_IMPROVEMENT_BYTES),
            (records["status"] != 0, _MAX_SAMPLE_BYTES),
        ):
            latest_first = np.flatnonzero(is_notable)[::-1]
            is_kept[latest_first[:: 1 + len(latest_first) // self._count_rows(max_bytes)]] = True
        if not is_kept.all():
            # New arrays, since a `History` that was given out may be a view of the old ones.
            self._records, self._solutions = records[is_kept], self.solutions[is_kept]
            self._count = len(self._records)
            kept = set(self._records["evaluation"][self._records["status"] != 0].tolist())
            self._causes = {number: self._causes[number] for number in kept}

    def to_history(self, max_rows: float = math.inf) -> History:
        """Return the stored evaluations, subsampled to about `max_rows` including the best."""
        self._reduce_sample()
        records, solutions, space = self.records, self.solutions, self._problem.space
        if len(records) > max_rows:
            rows = np.arange(0, len(records), math.ceil(len(records) / max_rows))
            rows = np.union1d(rows, np.flatnonzero(records["is_improvement"])[-1:])
            records, solutions = records[rows], solutions[rows]
        causes = [""] * len(records)
        for row in np.flatnonzero(records["status"]).tolist():
            causes[row] = self._causes[int(records["evaluation"][row])]
        return History(
            evaluations=records["evaluation"].copy(),
            solutions=_decode_solutions(space, solutions),
            values=records["value"].copy(),
            violations=records["violation"].copy(),
            statuses=[_STATUSES[status] for status in records["status"].tolist()],
            seconds=records["seconds"].copy(),
            causes=causes,
            variables={
                name: "choice" if isinstance(v, Choice) else "log" if v.log else "linear"
                for name, v in space.variables.items()
            },
            objectives=list(self._problem.objective_senses),
        )


def _is_improvement_or_failure(records: Array) -> Array:
    is_notable: Array = records["is_improvement"] | (records["status"] != 0)
    return is_notable


def _decode_solutions(space: Space, solutions: Array) -> object:
    """Return `solutions` in the user's form, keeping the narrow dtype if they are large."""
    if space.variables or 8 * solutions.size <= _MAX_WIDENED_BYTES:
        return space.shown_rows(solutions)
    if type(space).shown_rows is Space.shown_rows:
        return solutions
    blocks = np.array_split(solutions, 8 * solutions.size // _MAX_WIDENED_BYTES + 1)
    return np.concatenate([space.shown_rows(block).astype(space.dtype) for block in blocks])
