"""Periodic comparison of a user's deltas and terms with a full evaluation."""

import functools
import math

import attrs
import numpy as np

from rofw.engine.protocol.budget import UNLIMITED
from rofw.engine.protocol.walk import LocalSearch, Walk
from rofw.engine.state.run_state import BEST, CURRENT
from rofw.jit.decorator import Kernel, is_trusted, kernel
from rofw.jit.excluded_time import exclude_from_timing
from rofw.model.evaluators.base import Evaluator
from rofw.model.evaluators.factory import make_evaluator
from rofw.model.evaluators.values import describe_solution
from rofw.model.objective import TOLERANCE
from rofw.model.problems.problem import Problem
from rofw.model.spaces.moves import RESUM_THRESHOLD, Delta
from rofw.model.terms.structure import TermStructure
from rofw.utils.containers import Array
from rofw.utils.errors import ObjectiveError

# A sum of deltas with a larger relative error than this is wrong, not just rounded.
_EXACT_TOLERANCE, _INEXACT_TOLERANCE = 1e-9, 1e-5
_CHECK_GROWTH_FACTOR = 8  # the ratio of the evaluation counts at consecutive checks


@kernel
def return_zero(x: object, after_data: object = None) -> float:
    """Stand in for an objective that need not be evaluated, with or without `data`."""
    return 0.0


class DeltaVerifier:
    """Checks one local search. `next_check` is the evaluation count at which that is next due."""

    def __init__(
        self,
        problem: Problem,
        evaluator: Evaluator,
        search: LocalSearch,
        delta: Delta | None,
        terms: TermStructure | None,
    ) -> None:
        self._problem, self._full_evaluator = problem, evaluator
        chains = problem.chains if search.settle else None
        self._function: Kernel | None = (
            chains.improve if chains else delta.change if delta else None
        )
        self.checks_delta = bool(
            self._function and not (is_trusted(self._function) or problem.noisy)
        )
        self._terms = terms if terms and any(a.may_raise for a in terms.layouts.values()) else None
        self.next_check = 2 if self.checks_delta or self._terms else UNLIMITED

    @functools.cached_property
    def _evaluator(self) -> Evaluator:
        """It evaluates only the terms, if there are any, so that a black box gets no extra call."""
        problem = self._problem
        if not self._terms:
            return self._full_evaluator
        if not self._terms.objective:
            problem = attrs.evolve(problem, objective=return_zero)
        if not self._terms.constraints:
            problem = attrs.evolve(
                problem,
                constraint=None,
                equality=None,
                penalty=None,
                infeasible_value=None,
                tolerance=TOLERANCE,
            )
        return make_evaluator(problem)

    def verify_walk(self, walk: Walk, is_exact: bool) -> None:
        """Raise `ObjectiveError` if a full evaluation contradicts the value of `x` or the best."""
        cursor, run_state, best = walk.cursor, walk.run_state, walk.run_state.best
        if self.next_check == UNLIMITED or not cursor.is_started or math.isnan(cursor.value):
            return
        self.next_check = _CHECK_GROWTH_FACTOR * run_state.counters.evaluations
        claims = [(walk.x, cursor.value, cursor.violation)]
        if best.state.found_at:
            claims.append((best.solution, best.state.value, 0.0))
        for x, value, violation in claims:
            with exclude_from_timing():
                mismatch = self._describe_mismatch(
                    x, value, violation, is_exact, cursor.reevaluate_below / RESUM_THRESHOLD
                )
            if mismatch:
                run_state.trace.rows[:, [BEST, CURRENT]] = run_state.trace.state.current = np.nan
                raise self._make_error(f"{mismatch} for {describe_solution(x)}")

    def _describe_mismatch(
        self,
        x: Array,
        claimed_value: float,
        claimed_violation: float,
        is_exact: bool,
        largest: float,
    ) -> str | None:
        """`largest` is the magnitude of the largest sum of deltas since a full evaluation."""
        (value, violation), terms = self._evaluator.evaluate_solution(x), self._terms
        tolerance = _EXACT_TOLERANCE if is_exact else _INEXACT_TOLERANCE
        is_integer = is_exact and not terms and value % 1 == claimed_value % 1 == 0
        if not (terms and not terms.objective) and not math.isclose(
            value,
            claimed_value,
            rel_tol=0.0 if is_integer else tolerance,
            abs_tol=tolerance * largest,
        ):
            return (
                f"its changes add up to {claimed_value:.12g}, but the objective gives {value:.12g}"
            )
        if not (terms and not terms.constraints) and not math.isclose(
            min(violation, 1e270),
            min(max(claimed_violation, 0), 1e270),
            rel_tol=_INEXACT_TOLERANCE if terms else tolerance,
        ):
            return f"its violation is {claimed_violation:g}, but the constraint's is {violation:g}"
        return None

    def _make_error(self, mismatch: str) -> ObjectiveError:
        if self._terms:
            return ObjectiveError(
                f"the terms are inconsistent: {mismatch}. A term must depend only on its values "
                "and t, not on a counter, a random number or other state that changes. "
                "rofw.testing.check_problem finds such a term. "
                "If its value is random, give noisy=True."
            )
        code = getattr(getattr(self._function, "py_func", self._function), "__code__", None)
        location = code and f"{code.co_name} ({code.co_filename}, line {code.co_firstlineno})"
        return ObjectiveError(
            f"the delta {location or repr(self._function)} is wrong: {mismatch}. "
            "rofw.testing.check_problem finds a move that it gets wrong. If that finds none, the "
            "algorithm has changed walk.x, which it may only read."
        )
