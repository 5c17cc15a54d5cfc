"""Execution of probes as engine runs, so that any objective is evaluated and counted as usual."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from rofw.engine.event_dispatch import EventSink
from rofw.engine.job import Job
from rofw.engine.protocol.algorithm import Algorithm, Requests
from rofw.engine.protocol.budget import Budget
from rofw.engine.protocol.run import Run
from rofw.engine.results.result import Result
from rofw.model.problems.problem import Problem
from rofw.study.execution.supervision import ParallelOptions, run_with_supervision

Probe = Callable[[Run], Requests]


class _ProbeAlgorithm(Algorithm, name="explain"):
    """Adapts a probe to the `Algorithm` interface."""

    probe: Any

    def search(self, run: Run) -> Requests:
        yield from self.probe(run)


@attrs.define
class ProbeRunner:
    """Runs probes on one shared budget. What a probe leaves unused is available to later ones."""

    evals: int
    seconds: float
    seed: int
    evaluations: int = 0
    ran_out_of_time: bool = False
    _elapsed_seconds: float = 0.0
    _run_count: int = 0

    def run_probe(
        self, fraction: float, problem: Problem, probe: Probe | Algorithm
    ) -> Result | None:
        """Run `probe` with `fraction` of the remaining budget. Return None if none remains.

        A probe stores its data incrementally, so the budget may interrupt it at any point.
        """
        evals = math.floor(fraction * (self.evals - self.evaluations))
        if evals < 1 or self._elapsed_seconds >= self.seconds:
            return None
        is_search = isinstance(probe, Algorithm)
        budget = Budget(
            evals=evals,
            seconds=fraction * (self.seconds - self._elapsed_seconds),
            stop_at_optimum=is_search,
        )
        self._run_count += 1
        seed = int(np.random.SeedSequence([self.seed, self._run_count]).generate_state(1)[0])
        algorithm = probe if isinstance(probe, Algorithm) else _ProbeAlgorithm(probe=probe)
        result = run_with_supervision(
            Job.create_validated(problem, algorithm, budget, seed), EventSink(), ParallelOptions()
        )
        self.evaluations += result.evaluations
        self._elapsed_seconds += result.seconds
        self.ran_out_of_time |= result.stop == "seconds"
        return result
