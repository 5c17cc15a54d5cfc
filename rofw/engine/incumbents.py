"""Incumbents: the solution that a run would report at any moment."""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rofw.engine.history_buffer import HistoryBuffer
from rofw.engine.noise import Confirmation, rank_by_neighbours
from rofw.engine.protocol.budget import BudgetUsage
from rofw.engine.protocol.populations import ConstraintResult
from rofw.engine.results.front import Front
from rofw.engine.results.trace import Trace
from rofw.engine.state.penalty_weights import CLOSEST_ROW
from rofw.engine.state.run_state import RunState
from rofw.jit.primitives import LARGE_INTEGER_MESSAGE
from rofw.model.evaluators.base import Evaluator
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.evaluators.values import MAX_EXACT_INTEGER, WORST, describe_violations
from rofw.model.problems.optimum import is_optimum_disproved
from rofw.model.problems.problem import Problem
from rofw.utils.containers import Array, Solution
from rofw.utils.errors import ObjectiveError
from rofw.utils.formatting import numeral

_RECENT_SAMPLE_SIZE = 64
_MAX_LISTED_GROUPS = 8
UNCONFIRMED_WARNING = (
    "the run ended before its solution was re-evaluated, so its value may be optimistic"
)


class ReportedSolution(NamedTuple):
    """A decoded solution and its value. Both are None while no solution is feasible."""

    value: float | None = None
    solution: Solution | None = None
    stderr: float | None = None


def _format_violated_groups(broken: dict[str, list[int]]) -> str:
    texts = []
    for name, groups in broken.items():
        more = (
            f" and {len(groups) - _MAX_LISTED_GROUPS:,} more"
            if len(groups) > _MAX_LISTED_GROUPS
            else ""
        )
        noun = "groups" if len(groups) > 1 else "group"
        listed = ", ".join(map(str, groups[:_MAX_LISTED_GROUPS]))
        texts.append(f"{name} in {noun} {listed}{more}")
    return "; ".join(texts)


class Incumbent:
    """The best feasible solution evaluated so far.

    `is_monotonic` means that the incumbent changes only by improving, so the trace rows written by
    the compiled loops are correct. `needs_reevaluation` is set once the best value may be a sum of
    deltas. The solution is then evaluated in full before it is reported.
    """

    is_monotonic = True

    def __init__(self, problem: Problem, run_state: RunState, evaluator: Evaluator) -> None:
        self._problem, self._run_state, self._evaluator = problem, run_state, evaluator
        self.needs_reevaluation = False
        self.confirmation: Confirmation | None = None
        self.recommend: Callable[[], tuple[Array, float]] | None = problem.recommend

    def get_best(self) -> ReportedSolution:
        """Return the solution to report now, and its value."""
        state, solution, _ = self._run_state.best
        if not state.found_at:
            return ReportedSolution()
        value, violation = state.value, 0.0
        if self.needs_reevaluation:
            value, violation = self._evaluator.evaluate_solution(solution)
        if violation:
            return ReportedSolution()
        return ReportedSolution(float(value), self._decode_solution(solution))

    def get_representative(self, best: ReportedSolution) -> Solution | None:
        """Return the solution whose metrics describe the run."""
        return best.solution

    def add_evaluations(self, record: Evaluations, costs: Array) -> None:
        """Receive evaluations that a loop is about to count. It keeps the best of them itself."""

    def record_trace_row(self, now: BudgetUsage) -> None:
        """Store what the latest trace row needs, besides the best value."""

    def complete_trace(self, trace: Trace) -> Trace:
        return trace

    def get_population(self) -> tuple[Array, ConstraintResult] | None:
        """Return the solutions that a later stage should know, if they are more than the best."""
        return None

    def get_front(self, now: BudgetUsage, is_final: bool) -> Front | None:
        """Return a multi-objective run's Pareto front, with fewer points unless `is_final`."""
        return None

    def get_closest(self) -> Solution | None:
        """Return the least violating solution while none is feasible, and otherwise None."""
        penalty_weights = self._run_state.penalty_weights
        has_only_infeasible = (
            not self._run_state.best.state.found_at and penalty_weights.state.least_violation > 0
        )
        return self._decode_solution(penalty_weights.closest) if has_only_infeasible else None

    def _describe_infeasibility(self, count: int) -> str:
        """Return a warning that all `count` candidates are infeasible, with the least violation."""
        penalty_weights = self._run_state.penalty_weights
        text = f"none of the {count:,} evaluated candidates is feasible"
        if self.get_closest() is None:
            return text
        terms = self._problem.terms
        if terms and terms.constraints:
            return (
                f"{text}. The closest one violates "
                f"{_format_violated_groups(terms.find_violated_groups(penalty_weights.closest))}"
            )
        constraint_values = penalty_weights.table[
            CLOSEST_ROW, : penalty_weights.state.closest_count
        ]
        equalities = penalty_weights.state.equality_count
        if penalty_weights.state.is_lumped:
            [scores] = self._evaluator.evaluate_rows(penalty_weights.closest[np.newaxis])
            constraint_values, equalities = scores.constraint_values[0], scores.equality_count
        broken = describe_violations(constraint_values, equalities, self._problem.tolerance)
        return f"{text}. The closest one violates {broken}"

    def compute_term_breakdown(
        self, solution: Solution | None
    ) -> tuple[dict[str, float], dict[str, list[int]]]:
        """Return `Result.contributions` and `broken` for `solution`, or else for the closest."""
        terms, solution = self._problem.terms, self.get_closest() if solution is None else solution
        if not terms or solution is None or self._problem.noisy:
            return {}, {}
        x = self._problem.space.check(solution)
        return terms.compute_contributions(x), terms.find_violated_groups(x)

    def _decode_solution(self, solution: Array) -> Solution:
        decoded: Solution = self._problem.space.shown(solution)
        return decoded

    def get_optimum(self, value: float | None) -> float | None:
        """Return the known optimum, which the best `value` may have proved or disproved."""
        if value is not None and value == self._problem.bound:
            return value
        return None if self._list_disproved_bounds(value) else self._problem.optimum

    def _list_disproved_bounds(self, value: float | None) -> list[str]:
        """Return a warning for the declared optimum and for the bound, if `value` beats them."""
        problem, sign = self._problem, self._problem.sign
        claims = {"optimum": problem.optimum, "bound": problem.bound}
        return [
            f"the {name} {numeral(claim, 12)} is wrong: a solution has value {numeral(value, 12)}"
            for name, claim in claims.items()
            if None not in (claim, value) and is_optimum_disproved(sign * value, sign * claim)  # type: ignore[operator]
        ]

    def list_warnings(self, value: float | None) -> list[str]:
        """Return the warnings for a result whose best value is `value`."""
        count = int(self._run_state.counters.evaluations)
        if count and count == self._run_state.counters.failures:
            return ["no evaluation gave a value"]
        if value is None:
            return [self._describe_infeasibility(count)] if count else []
        if self._problem.sign * value >= sys.float_info.max:
            return [f"none of the {count:,} evaluated candidates has a finite value"]
        if math.isinf(value):
            return [f"the best value is {value}, so the objective is unbounded or overflows"]
        return self._list_disproved_bounds(value)

    def check_value_range(self) -> None:
        """Raise `ObjectiveError` if the best value is too large to compare reliably."""
        best = float(self._run_state.best.state.value)
        if WORST < abs(best) < sys.float_info.max:
            raise ObjectiveError(
                f"the best value is {best:.3g}, and a search cannot compare values beyond "
                f"±{WORST:g}. Divide the objective by a constant."
            )
        layout = self._problem.terms and self._problem.terms.objective
        is_large = MAX_EXACT_INTEGER <= abs(best) <= WORST
        if layout and is_large and layout.is_integer_sum(self._run_state.best.solution):
            raise ObjectiveError(f"the terms add up to {best:.0f}, but {LARGE_INTEGER_MESSAGE}")


class NoisyIncumbent(Incumbent):
    """The incumbent of a noisy problem: the solution that `confirmation` re-evaluated.

    Before the confirmation, it is the recommendation of the algorithm or the problem, or else the
    recent solution with the best nearest-neighbour mean.
    """

    is_monotonic = False

    def __init__(
        self, problem: Problem, run_state: RunState, evaluator: Evaluator, history: HistoryBuffer
    ) -> None:
        super().__init__(problem, run_state, evaluator)
        self._history = history

    def _is_measured_infeasible(self) -> bool:
        return bool(self.confirmation and self.confirmation.is_infeasible)

    def get_closest(self) -> Solution | None:
        if self.confirmation and self.confirmation.is_infeasible:
            return self._decode_solution(self.confirmation.final.x)
        return super().get_closest()

    def get_best(self) -> ReportedSolution:
        if self._is_measured_infeasible():
            return ReportedSolution()
        sign = self._problem.sign
        costs = np.array(self.confirmation.final.costs if self.confirmation else [])
        if self.confirmation and costs.size:
            is_usable = np.abs(costs).max() < WORST
            # A sum of squares could overflow, where `hypot` does not.
            has_spread = costs.size > 1 and is_usable
            spread = float(np.hypot.reduce(costs - costs.mean())) if has_spread else None
            value = sign * float(
                costs.mean() if is_usable else math.copysign(math.inf, costs.sum())
            )
            stderr = None if spread is None else spread / math.sqrt(costs.size * (costs.size - 1))
            return ReportedSolution(
                value + 0.0, self._decode_solution(self.confirmation.final.x), stderr
            )
        if self.recommend and self._run_state.counters.evaluations:
            solution, value = self.recommend()
            return ReportedSolution(float(value), self._decode_solution(solution))
        records, solutions = (part[-_RECENT_SAMPLE_SIZE:] for part in self._history.select_sample())
        solutions, means = rank_by_neighbours(self._problem, records, solutions)
        return (
            ReportedSolution(float(means[0]), self._decode_solution(solutions[0]))
            if len(means)
            else super().get_best()
        )

    def list_warnings(self, value: float | None) -> list[str]:
        if self._is_measured_infeasible():
            return ["no solution was found that is feasible on average"]
        is_measured = self._problem.recommend or (
            self.confirmation and self.confirmation.final.costs
        )
        was_selected = value is not None and self._run_state.counters.evaluations > 1
        messages = super().list_warnings(value)
        if was_selected and not is_measured:
            messages.append(UNCONFIRMED_WARNING)
        return messages

    def _list_disproved_bounds(self, value: float | None) -> list[str]:
        return []  # an estimate may beat the optimum by luck
