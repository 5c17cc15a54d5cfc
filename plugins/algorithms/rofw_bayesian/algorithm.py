"""Bayesian optimization: its parameters, and its synchronous and asynchronous loops."""

from collections.abc import Generator
from typing import Any

import numpy as np

import rofw
from rofw_bayesian.deadline import Deadline
from rofw_bayesian.proposer import Proposer

MAX_VARIABLES = 200
_SCIPY_MODULES = "scipy.optimize", "scipy.spatial.distance", "scipy.special"


class BayesianOptimization(rofw.Algorithm, name="bo", reproducible=True):
    """Bayesian optimization: fit a Gaussian process, and maximize the expected improvement.

    It needs few evaluations, and takes some milliseconds to propose each. On a deterministic
    objective it never evaluates a solution twice. On a multi-objective problem, each proposal
    targets a random part of the Pareto front. See Jones, Schonlau and Welch (1998), and for
    ParEGO Knowles (2006).
    """

    colour = "#C2458F"
    requires = ("box",)
    several_objectives = True

    initial: int | None = rofw.param(
        None,
        low=1,
        help="Points in the initial Latin hypercube. By default it grows with the dimension.",
    )
    batch: int = rofw.param(1, low=1, high=1024, help="Points proposed per iteration.")

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if (n := problem.space.n) > MAX_VARIABLES:
            raise rofw.InputError(f"{n:,} variables are over its limit of {MAX_VARIABLES}")

    def search(self, run: rofw.Run) -> rofw.Requests:
        n = run.space.n
        default_initial = min(n + 3, max(run.expected_evals(self.batch) // 4, 2))
        initial = run.used["initial"] = self.initial or max(default_initial, self.batch, run.jobs)
        for module in _SCIPY_MODULES:  # now, because a `Deadline` would count the import time
            rofw.late_import(module)
        proposer = Proposer(run)
        if run.known:
            proposer.add_observations(*run.known)
        rows = proposer.sample_initial_design(initial, None if run.known else run.start)
        if run.jobs > 1 and self.batch == 1 and not run.iterations:
            run.explain(
                f"points in the order in which {run.jobs} workers finish, so runs may differ"
            )
            rows = yield from _search_asynchronously(run, proposer, rows)
        deadline = Deadline(run)
        while len(rows):
            proposer.add_observations(rows, (yield rofw.ConstraintRequest(rows)))
            if run.progress >= 1 or deadline.has_passed:
                return
            deadline.start_batch(len(rows))
            count = min(self.batch, run.evals - run.spent) if run.evals else self.batch
            with rofw.one_blas_thread:
                rows = proposer.propose_batch(count, deadline=deadline)
        run.ending = "exhausted"


def _search_asynchronously(
    run: rofw.Run, proposer: Proposer, pending: rofw.Array
) -> Generator[Any, Any, rofw.Array]:
    """Propose a new point whenever an evaluation completes, so that no worker is idle.

    Return the points that are still pending when the budget or the space is exhausted.
    """
    while len(pending := pending[: run.evals - run.spent if run.evals else None]):
        index = yield rofw.FirstCompleted(pending[: run.jobs])
        completed, pending = pending[[index]], np.delete(pending, index, axis=0)
        proposer.add_observations(completed, (yield rofw.ConstraintRequest(completed)))
        with rofw.one_blas_thread:
            pending = np.vstack([pending, proposer.propose_batch(run.jobs - len(pending), pending)])
        if run.spent == run.evals:
            break
    return pending
