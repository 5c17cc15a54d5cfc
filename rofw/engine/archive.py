"""The Pareto archive: all non-dominated feasible solutions of a multi-objective run."""

from typing import NamedTuple

import numpy as np

from rofw.engine.incumbents import UNCONFIRMED_WARNING, Incumbent, ReportedSolution
from rofw.engine.protocol.budget import BudgetUsage
from rofw.engine.protocol.populations import ConstraintResult
from rofw.engine.results.front import Front
from rofw.engine.results.trace import Trace
from rofw.engine.state.run_state import RunState
from rofw.jit.compile import compiled
from rofw.jit.decorator import kernel
from rofw.jit.excluded_time import late_import
from rofw.jit.primitives import rarely
from rofw.model.evaluators.base import Evaluator
from rofw.model.evaluators.evaluations import Evaluations, sum_violations
from rofw.model.evaluators.values import WORST
from rofw.model.problems.problem import Problem
from rofw.utils.containers import Array, Solution

MAX_FINAL_FRONT_SIZE, MAX_SNAPSHOT_SIZE = 1000, 200
_CANDIDATES_PER_KEPT_POINT = 8
# Limits on the solutions that are buffered, to be merged into the front in one batch.
_MAX_PENDING_ROWS, _MAX_PENDING_NUMBERS = 2000, 2**22


@kernel
def _select_farthest_points(
    points: Array, chosen: Array, initial_count: int, min_distances: Array, distances: Array
) -> None:
    """Fill `chosen` after its first `initial_count` indices by farthest-point sampling.

    `points` has one row per objective. `min_distances` must start as infinity, and `distances` is
    scratch space.
    """
    for step in range(chosen.size - 1):
        for i in range(distances.size):
            distances[i] = 0.0
        for column in points:
            centre = column[chosen[step]]
            for i in range(distances.size):
                distances[i] += (column[i] - centre) * (column[i] - centre)
        min_distances[chosen[step]], largest, farthest = -1.0, -1.0, 0
        for i in range(distances.size):
            min_distances[i] = min(min_distances[i], distances[i])
        for i in range(distances.size):
            if rarely(min_distances[i] > largest):
                largest, farthest = min_distances[i], i
        chosen[step + 1] = chosen[step + 1] if step + 1 < initial_count else farthest


def select_spread_subset(costs: Array, max_count: int) -> Array:
    """Return the indices of at most `max_count` evenly spread rows, including the extremes."""
    if len(costs) <= max_count:
        return np.arange(len(costs))
    extremes = np.unique(costs.argmin(axis=0))[:max_count]
    is_compared = np.zeros(len(costs), bool)
    is_compared[:: len(costs) // (_CANDIDATES_PER_KEPT_POINT * max_count) + 1] = is_compared[
        extremes
    ] = True
    candidate_indices, columns = np.flatnonzero(is_compared), np.ascontiguousarray(costs.T)
    points = columns.take(candidate_indices, 1) / np.maximum(
        np.ptp(columns, 1, keepdims=True), 1e-300
    )
    chosen = np.resize(np.searchsorted(candidate_indices, extremes), max_count)
    compiled(_select_farthest_points)(
        points, chosen, len(extremes), *np.full((2, len(candidate_indices)), np.inf)
    )
    return candidate_indices[np.sort(chosen)]


def compute_vector_costs(problem: Problem, record: Evaluations, costs: Array) -> None:
    """Fill `costs` with a row for each row of `record`, clipped to `WORST` in magnitude."""
    np.multiply(problem.signs, record.values.reshape(len(costs), -1), costs)
    np.maximum(np.fmin(costs, WORST, costs), -WORST, out=costs)


class _FrontSnapshot(NamedTuple):
    usage: BudgetUsage
    size: int
    values: Array  # of a thinned subset


class ParetoArchive(Incumbent):
    """Keeps the whole front, because a point removed by thinning could dominate a later one.

    On a noisy problem, the means that `confirmation` measures replace that front in the end.
    """

    is_monotonic = False

    def __init__(self, problem: Problem, run_state: RunState, evaluator: Evaluator) -> None:
        super().__init__(problem, run_state, evaluator)
        self._costs = [np.zeros((0, len(problem.objective_senses)))]
        self._pool_indices = [np.zeros(0, int)]  # the row of `_pool` for each row of `_costs`
        self._pool, self._pool_size = np.zeros((0, problem.space.n), problem.space.dtype), 0
        self._snapshots: list[_FrontSnapshot] = []
        self._is_nondominated = late_import("moocore").is_nondominated

    def add_evaluations(self, record: Evaluations, costs: Array) -> None:
        if self.confirmation or record.status != "ok":
            return
        costs, solutions = costs.copy(), record.solutions
        if record.constraint_values.size or costs.max() >= WORST:
            is_feasible = (sum_violations(record.constraint_values) <= 0) & (
                costs.max(axis=1) < WORST
            )
            costs, solutions = costs[is_feasible], solutions[is_feasible]
        self._add_solutions(costs, solutions)

    def _add_solutions(self, costs: Array, solutions: Array) -> None:
        if not len(costs):
            return
        if self._pool_size + len(costs) > len(self._pool):
            self.update_front()
            kept, self._pool_size = self._pool[self._pool_indices[0]], len(self._pool_indices[0])
            pending_capacity = min(_MAX_PENDING_ROWS, _MAX_PENDING_NUMBERS // kept.shape[1])
            self._pool = np.empty(
                (2 * len(kept) + len(costs) + pending_capacity, kept.shape[1]), kept.dtype
            )
            self._pool[: len(kept)], self._pool_indices = kept, [np.arange(len(kept))]
        self._pool[self._pool_size : self._pool_size + len(costs)] = solutions
        self._costs.append(costs)
        self._pool_indices.append(np.arange(self._pool_size, self._pool_size + len(costs)))
        self._pool_size += len(costs)

    def update_front(self) -> Array:
        """Merge the buffered solutions, and return the front's costs sorted by the first objective.

        Among solutions with equal costs, the first evaluated is kept.
        """
        if self.confirmation and (samples := self.confirmation.list_feasible_samples()) is not None:
            self._costs, self._pool_indices = [self._costs[0][:0]], [self._pool_indices[0][:0]]
            self._pool = np.array([sample.x for sample in samples]).reshape(-1, self._pool.shape[1])
            self._costs += [np.mean(sample.costs, axis=0, keepdims=True) for sample in samples]
            self._pool_indices.append(np.arange(len(samples)))
        if len(self._costs) > 1:
            costs = np.concatenate(self._costs)
            kept = np.flatnonzero(self._is_nondominated(costs))
            kept = kept[costs[kept, 0].argsort(kind="stable")]
            self._costs = [costs.take(kept, axis=0)]
            self._pool_indices = [np.concatenate(self._pool_indices)[kept]]
        return self._costs[0]

    def record_trace_row(self, now: BudgetUsage) -> None:
        """Store a thinned copy of the front, for a row of the trace."""
        costs = self.update_front()
        values = self._to_values(costs[select_spread_subset(costs, MAX_SNAPSHOT_SIZE)])
        self._snapshots.append(_FrontSnapshot(now, len(costs), values))

    def _to_values(self, costs: Array) -> Array:
        values: Array = self._problem.signs * costs + 0.0
        return values

    def _get_snapshots_before(self, now: BudgetUsage) -> list[_FrontSnapshot]:
        return [
            snapshot for snapshot in self._snapshots if snapshot.usage.evaluations < now.evaluations
        ]

    def get_best(self) -> ReportedSolution:
        return ReportedSolution()

    def get_front(self, now: BudgetUsage, is_final: bool) -> Front:
        costs, problem = self.update_front(), self._problem
        kept = select_spread_subset(costs, MAX_FINAL_FRONT_SIZE if is_final else MAX_SNAPSHOT_SIZE)
        kept = kept[:: int(problem.signs[0])]
        decoded = problem.space.shown_rows(self._pool[self._pool_indices[0][kept]])
        earlier = [snapshot.values for snapshot in self._get_snapshots_before(now)]
        known = None if problem.known_front is None else np.asarray(problem.known_front, float)
        return Front(
            problem.objective_senses, self._to_values(costs[kept]), decoded, earlier, known
        )

    def get_representative(self, best: ReportedSolution) -> Solution | None:
        if not (self._problem.metrics and len(self.update_front())):
            return None
        front = self.get_front(BudgetUsage(), is_final=True)
        solution: Solution = front.solutions[front.compromise]
        return solution

    def get_population(self) -> tuple[Array, ConstraintResult] | None:
        costs = self.update_front()
        kept = select_spread_subset(costs, MAX_SNAPSHOT_SIZE)
        known = ConstraintResult(costs[kept], np.zeros((len(kept), 0)))
        return (self._pool[self._pool_indices[0][kept]], known) if len(kept) else None

    def complete_trace(self, trace: Trace) -> Trace:
        sizes = {snapshot.usage.evaluations: snapshot.size for snapshot in self._snapshots}
        counts, size = trace["evaluations"].tolist(), len(self.update_front())
        column = [*(sizes.get(count, size) for count in counts[:-1]), size][: len(counts)]
        empty = np.full(len(counts), np.nan)
        return Trace({**trace.columns, "current": empty, "front size": np.array(column, float)})

    def get_closest(self) -> Solution | None:
        return None if len(self.update_front()) else super().get_closest()

    def list_warnings(self, value: float | None) -> list[str]:
        if len(self.update_front()):
            is_measured = self.confirmation and self.confirmation.list_feasible_samples()
            return [UNCONFIRMED_WARNING] if self._problem.noisy and not is_measured else []
        if self.confirmation:
            return ["no solution was found that is feasible on average"]
        is_infeasible = self._run_state.penalty_weights.state.least_violation > 0
        return (
            super().list_warnings(None) if is_infeasible else ["no evaluation gave finite values"]
        )
