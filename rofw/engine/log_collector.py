"""Between chunks, moves the evaluations that loops have logged to the history and the journal."""

import collections

import numpy as np

from rofw.engine.history_buffer import HistoryBuffer
from rofw.engine.job import Job
from rofw.engine.state.run_state import LOG_ROW, RunState
from rofw.jit.evaluation_log import ROW_COUNT, EvaluationLog, make_evaluation_log
from rofw.model.evaluators.base import Evaluator
from rofw.model.evaluators.evaluations import Evaluations, EvaluationStatus
from rofw.model.evaluators.values import make_nan_error
from rofw.model.problems.problem import Problem
from rofw.utils.containers import Array

_MAX_COMPOUND_BYTES = 2**28  # of the solutions that compound moves log in one chunk


class LogCollector:
    """Completes the log's rows with what only their records say: durations, causes and vectors."""

    def __init__(
        self,
        job: Job,
        problem: Problem,
        run_state: RunState,
        evaluator: Evaluator,
        history: HistoryBuffer,
    ) -> None:
        self._job, self._problem, self._run_state = job, problem, run_state
        self._evaluator, self._history = evaluator, history
        self._records: dict[int, Evaluations] = {}  # by their first evaluation number
        self._compound_log = make_evaluation_log(0, problem.space.n, problem.space.dtype)
        self.failure_counts, self._last_cause = collections.Counter[EvaluationStatus](), ""
        if len(run_state.log.rows):
            evaluator.on_evaluations = self.add_record

    def add_record(self, record: Evaluations) -> None:
        """Keep `record`, whose rows a loop is about to count."""
        self._records[self._run_state.counters.evaluations + 1] = record

    @property
    def has_records(self) -> bool:
        return bool(self._records)

    def open_compound_log(self) -> EvaluationLog:
        """Return the log for compound moves. It is allocated on first use, as few runs make any."""
        if self._job.history and not len(self._compound_log.values):
            space = self._problem.space
            max_rows = _MAX_COMPOUND_BYTES // (space.n * space.dtype.itemsize)
            row_count = min(max_rows, self._job.budget.evals or max_rows) + 1
            self._compound_log = make_evaluation_log(row_count, space.n, space.dtype)
        return self._compound_log

    def describe_failure(self, number: int, x: Array) -> Evaluations:
        """Return the record of the failed evaluation `number`. Without one, `x` gave NaN."""
        if (record := self._records.get(number)) and record.status != "ok":
            return record._replace(solutions=x[np.newaxis])
        cause = str(make_nan_error(self._problem.space.shown(x)))
        return Evaluations.from_failure(x[np.newaxis], cause)

    def collect_log(self, seconds_per_evaluation: float) -> None:
        log, count = self._run_state.log, self._run_state.log.state.row_count
        log.state.row_count = 0
        logged, solutions = log.rows[:count].view(LOG_ROW)[:, 0], log.solutions[:count]
        rows = self._history.make_rows(logged, seconds_per_evaluation)
        is_timed = np.zeros(count, bool)
        for first, record in self._records.items():
            span = slice(*rows["evaluation"].searchsorted([first, first + len(record.values)]))
            if record.values.ndim > 1:
                rows["value"][span] = record.values[rows["evaluation"][span] - first]
            if record.seconds >= 0:
                rows["seconds"][span], is_timed[span] = record.seconds, True
        failures = {
            index: self.describe_failure(int(rows["evaluation"][index]), solutions[index])
            for index in np.flatnonzero(np.isnan(logged["value"])).tolist()
        }
        self._records = {}
        for index, failure in failures.items():
            self._history.mark_failure(rows, index, failure)
            self.failure_counts[failure.status] += 1
            self._last_cause = failure.cause
        self._history.add_rows(*self._merge_compound_moves(rows, solutions))
        if not self._evaluator.journals_log:
            log.state.stride = self._history.stride
        elif not is_timed.all():  # the evaluator has journaled the calls that it timed
            self._journal_rows(
                rows[~is_timed],
                solutions[~is_timed],
                [f for i, f in failures.items() if not is_timed[i]],
            )

    def _journal_rows(self, rows: Array, solutions: Array, failures: list[Evaluations]) -> None:
        violations = rows["violation"].reshape(-1, 1)[:, : int(self._problem.constrained)]
        record = Evaluations(solutions, rows["value"], violations, 0, float(rows["seconds"][0]))
        self._evaluator.store_logged(
            [
                part if part.status == "ok" else failures.pop(0)._replace(seconds=record.seconds)
                for part in self._evaluator.split_at_nan(record)
            ]
        )

    def _merge_compound_moves(self, rows: Array, solutions: Array) -> tuple[Array, Array]:
        """Add the solutions inside compound moves, if the history must have every evaluation."""
        if not len(self._compound_log.values) or not len(rows):
            return rows, solutions
        log, count = self._compound_log, int(self._compound_log.counters[ROW_COUNT])
        log.counters[ROW_COUNT] = 0
        logged = np.zeros(count, LOG_ROW)  # they are all feasible
        logged["number"], logged["value"] = log.evaluations[:count], log.values[:count]
        rows = np.concatenate([self._history.make_rows(logged, rows["seconds"][0]), rows])
        # A loop also logs where each compound move ends, under the number of its last row.
        numbers, order = np.unique(rows["evaluation"], return_index=True)
        order = order[numbers > len(self._history)]
        return rows[order], np.concatenate([log.solutions[:count], solutions])[order]

    def list_warnings(self) -> list[str]:
        counts, total, warnings = self.failure_counts, self._run_state.counters.evaluations, []
        if counts:
            warnings.append(
                f"of {total:,} evaluations, {counts['failed']:,} failed and "
                f"{counts['timeout']:,} timed out. The last cause: {self._last_cause}"
            )
        if self._job.history and len(self._history) < total:
            warnings.append("the history lacks evaluations that a compound move did not log")
        return warnings
