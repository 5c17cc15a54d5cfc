"""An observer."""

import sys
from collections.abc import Sequence

import rofw


class Records(rofw.Observer, name="records"):
    """Print each run that improves on the best result so far for its problem."""

    def study_started(self, name: str, runs: Sequence[rofw.RunInfo]) -> None:
        self._records: dict[str, float] = {}

    def run_finished(self, result: rofw.Result) -> None:
        if result.best is None:
            return
        cost = result.best if result.sense == "min" else -result.best
        if cost < self._records.get(result.problem_label, float("inf")):
            self._records[result.problem_label] = cost
            news = f"{result.algorithm_label} on {result.problem_label}: {result.best:g}"
            print(rofw.printable(f"New record by {news}"), file=sys.stderr)
