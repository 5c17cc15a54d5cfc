"""Requests to evaluate batches of candidates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from rofw.engine.state.costs import encode_violation
from rofw.jit.excluded_time import late_import
from rofw.model.evaluators.evaluations import sum_violations
from rofw.utils.containers import Array


@attrs.frozen(eq=False)
class Batch:
    """A request to evaluate candidates, with options that a bare matrix does not have.

    Parameters
    ----------
    candidates
        A matrix with one candidate per row.
    new_iteration
        If False, count the candidates as part of the previous iteration.
    estimates
        Values that the algorithm already got from `Problem.minibatch`. They count as evaluations,
        but never become the best.
    """

    candidates: Array
    new_iteration: bool = True
    estimates: Array | None = None


@attrs.frozen(eq=False)
class Generations:
    """A request to evaluate and breed a population until `breed` returns False.

    The result is the same as yielding the matrix in a loop, but if `breed` is a kernel, fast
    generations run without returning to Python. To continue later, yield the same `Generations`
    object again, which reuses its compiled `breed`.

    Parameters
    ----------
    breed
        `breed(state, costs)` overwrites `candidates` with the next generation, and returns whether
        to continue.
    state
        The first argument of `breed`.
    candidates
        A matrix with one candidate per row.
    costs
        If given, `breed` is first called with these, before any evaluation.
    """

    breed: Callable[[Any, Array], bool]
    state: Any
    candidates: Array
    costs: Array | None = None


@attrs.frozen(eq=False)
class ConstraintRequest:
    """A request to evaluate candidates for an algorithm that handles constraints itself.

    The response is a `ConstraintResult`.

    Parameters
    ----------
    candidates, new_iteration
        As in `Batch`.
    """

    candidates: Array
    new_iteration: bool = True


@attrs.frozen(eq=False)
class FirstCompleted:
    """A request to start evaluating candidates, and to wait for the first that completes.

    The response is that candidate's index. Its evaluation counts once you yield it. Pass the others
    again, with a new one, to keep `run.jobs` workers busy.

    Parameters
    ----------
    candidates
        A matrix with one candidate per row.
    """

    candidates: Array


def rank_costs(costs: Array) -> Array:
    """Return each candidate's sort key: its cost, or with several objectives its Pareto rank."""
    ranks: Array = costs if costs.ndim == 1 else late_import("moocore").pareto_rank(costs)
    return ranks


class ConstraintResult(NamedTuple):
    """The response to a `ConstraintRequest`.

    Attributes
    ----------
    costs
        The costs of the objective alone, without penalties.
    constraint_values
        One row per candidate. An entry above 0 is violated. Each entry of the problem's `equality`
        gives two, one for each side of its tolerance.
    """

    costs: Array
    constraint_values: Array

    @property
    def order(self) -> Array:
        """The candidates' indices, best first: by violation, then by cost or Pareto rank."""
        return np.lexsort(
            [rank_costs(self.costs), np.maximum(self.constraint_values, 0).sum(axis=1)]
        )

    @property
    def strict_costs(self) -> Array:
        """The costs, with infeasible candidates above `WORST` in order of violation."""
        violations = sum_violations(self.constraint_values)
        infeasible_costs = encode_violation(np.maximum(violations, 1e-320))
        return np.where(violations > 0, infeasible_costs, self.costs.T).T.copy()
