"""Ending a batch of proposals early enough to evaluate it within the run's time limit."""

import math
import time

import rofw


class Deadline:
    """The engine reads its clock only after evaluations, so proposals are timed here."""

    def __init__(self, run: rofw.Run) -> None:
        self._run, self._limit = run, run.seconds or math.inf
        self._batch_start_time = self._elapsed_at_batch_start = 0.0
        self._proposal_seconds = self._seconds_per_evaluation = 0.0

    @property
    def has_passed(self) -> bool:
        return self._run.elapsed >= self._limit

    def start_batch(self, evaluated_count: int) -> None:
        """Start timing a batch. `evaluated_count` is the size of the batch just evaluated."""
        batch_seconds = self._run.elapsed - self._elapsed_at_batch_start
        evaluation_seconds = max(batch_seconds - self._proposal_seconds, 0.0)
        self._seconds_per_evaluation = evaluation_seconds / evaluated_count
        self._batch_start_time = time.perf_counter()
        self._elapsed_at_batch_start = self._run.elapsed

    def has_time_for_proposal(self, proposal_count: int) -> bool:
        """Return whether there is time for one more proposal, and for evaluating all of them."""
        self._proposal_seconds = time.perf_counter() - self._batch_start_time
        # Proposals get slower as a batch grows, so reserve twice their mean duration.
        reserve = 2 * self._proposal_seconds / proposal_count
        reserve += (proposal_count + 1) * self._seconds_per_evaluation
        return self._elapsed_at_batch_start + self._proposal_seconds + reserve < self._limit
