"""The final phase of a noisy run: select a solution by its mean, and estimate its value.

The best value observed during the search is biased by selection. Only evaluations that played no
part in the selection give an unbiased estimate.
"""

import itertools
import math
from collections.abc import Generator

import attrs
import numpy as np

from rofw.engine.history_buffer import HistoryBuffer
from rofw.engine.protocol.algorithm import Algorithm, Request, Requests
from rofw.engine.protocol.populations import ConstraintRequest, ConstraintResult, rank_costs
from rofw.engine.protocol.run import Run
from rofw.jit.blas import one_blas_thread
from rofw.model.evaluators.evaluations import stack_padded
from rofw.model.evaluators.values import WORST
from rofw.model.problems.problem import Problem
from rofw.utils.containers import Array
from rofw.utils.geometry import compute_squared_distances

SEARCH_FRACTION = 0.75
_FINAL_FRACTION, _MIN_FINAL_EVALS = 0.1, 10
_MIN_CONFIRMATION_EVALS = 20
_MAX_CANDIDATES, _NEIGHBOUR_COUNT = 16, 8
_MAX_FRONT_CANDIDATES, _MIN_EVALS_PER_FRONT_POINT = 100, 20
_PROBE_EVALS = 3  # of one candidate, to see whether its constraint values vary
_STANDARD_ERRORS = 2  # a mean constraint value is significant beyond this many
_MAX_BLOCK_NUMBERS = 2**18


def _has_finite_value(records: Array) -> Array:
    is_finite: Array = np.isfinite(records["value"])
    return is_finite if is_finite.ndim == 1 else np.asarray(is_finite.all(axis=1))


def rank_by_neighbours(
    problem: Problem, records: Array, solutions: Array, needs_margin: bool = False
) -> tuple[Array, Array]:
    """Return the feasible solutions, best first by their neighbours' mean value, and those means.

    With `needs_margin`, feasible means that the neighbours' mean constraint value is significantly
    below 0. Otherwise a solution's own evaluation decides.
    """
    is_usable = _has_finite_value(records) & (needs_margin | (records["violation"] <= 0))
    records, solutions = records[is_usable], solutions[is_usable]
    if not len(records):
        return solutions, np.zeros(0)
    with one_blas_thread:
        spread = np.maximum(problem.space.box.spread if problem.space.box else 1.0, 1e-300)
        distances = compute_squared_distances(solutions / spread)
    count = max(1, min(_NEIGHBOUR_COUNT, len(records) // 6))
    neighbours = distances.argsort(axis=1, kind="stable")[:, :count]
    means = records["value"][neighbours].mean(axis=1)
    order = np.lexsort([rank_costs(problem.signs * values) for values in (records["value"], means)])
    if needs_margin:
        constraints = records["max_constraint"].clip(-WORST, 1e100)[neighbours]
        # Pooled, since a few neighbours may agree by chance.
        error = math.sqrt(np.median(constraints.var(axis=1)) / max(count - 1, 1))
        order = order[constraints.mean(axis=1)[order] + _STANDARD_ERRORS * error <= 0]
    return solutions[order], means[order]


def select_candidates(problem: Problem, history: HistoryBuffer, needs_margin: bool) -> Array:
    """Return distinct solutions that may be the best on average, the likeliest first."""
    space, (records, solutions) = problem.space, history.select_sample()
    rankings = [
        rank_by_neighbours(problem, records[first:], solutions[first:], needs_margin)[0]
        for first in (0, len(records) * 3 // 4)
    ]
    if needs_margin:  # a search may have stayed where only luck makes a solution feasible
        safest = np.flatnonzero(_has_finite_value(records) & (records["violation"] <= 0))
        rankings.append(solutions[safest[records["max_constraint"][safest].argsort(kind="stable")]])
    max_count = _MAX_FRONT_CANDIDATES if problem.objective_senses else _MAX_CANDIDATES
    groups = itertools.zip_longest(*(ranking[:max_count] for ranking in rankings))
    candidates = [x for group in groups for x in group if x is not None]
    # Averaging good points cancels their errors, but only in a convex set is the average valid.
    is_convex = not (problem.moves or space.is_restricted or records["violation"].any())
    is_convex &= not (needs_margin or problem.objective_senses)
    if is_convex and (box := space.box) and box.is_continuous:
        top_solutions = (ranking[:_NEIGHBOUR_COUNT] for ranking in rankings if len(ranking))
        candidates[:0] = [rows.mean(axis=0).clip(box.low, box.high) for rows in top_solutions]
    return np.array(list({x.tobytes(): x for x in candidates}.values()))


@attrs.define(eq=False)
class RepeatedEvaluations:
    """The costs and constraint values of repeated evaluations of `x`, without the failed ones."""

    x: Array
    costs: list[float] = attrs.field(factory=list)
    constraint_blocks: list[Array] = attrs.field(factory=list)

    @property
    def constraints(self) -> Array:
        """A row for each evaluation. A constraint may list only the entries that it violates."""
        return stack_padded(self.constraint_blocks).clip(-1e100, 1e100)

    def estimate_violation(self, standard_errors: float = 0) -> float:
        """Return the violation of the mean constraint values, each less `standard_errors` SEs."""
        if not (rows := self.constraints).size:
            return 0.0
        errors = rows.std(axis=0) / math.sqrt(max(len(rows) - 1, 1))
        return float(np.maximum(rows.mean(axis=0) - standard_errors * errors, 0).sum())


class Confirmation(Algorithm, name="confirmation"):
    """Selects one of `candidates` by successive halving, then re-evaluates it.

    If the constraints turn out to be noisy, `safe_candidates` compete instead. It may use `evals`
    of the run's `total` evaluations, and requests at most `block` at a time. `final` holds the
    winner's independent evaluations. With several objectives, `finals` holds those of each winner.
    """

    candidates: np.ndarray
    safe_candidates: np.ndarray
    evals: int
    total: int
    block: int

    def validate(self) -> None:
        self.final = RepeatedEvaluations(self.candidates[0])
        self.finals: list[RepeatedEvaluations] = []

    def search(self, run: Run) -> Requests:
        final_evals = min(self.evals, max(round(_FINAL_FRACTION * self.total), _MIN_FINAL_EVALS))
        candidates = self.candidates
        if len(self.safe_candidates) and self.evals - final_evals >= _PROBE_EVALS:
            probe = RepeatedEvaluations(candidates[0])
            yield from self._evaluate_repeatedly(run, probe, _PROBE_EVALS)
            if len(np.unique(probe.constraints, axis=0)) > 1:
                candidates = self.safe_candidates
        if run.problem.objective_senses:
            yield from self._confirm_front(run, candidates, final_evals)
            return
        ranking = yield from self._run_successive_halving(
            run, candidates, self.evals - final_evals - run.spent
        )
        for index, sample in enumerate(ranking):
            self.final = RepeatedEvaluations(sample.x)
            if sample.constraint_blocks and index + 1 < len(ranking):
                # Keep evaluations for the next one, in case this one proves infeasible.
                yield from self._evaluate_repeatedly(
                    run, self.final, (self.evals - run.spent + 1) // 2
                )
                if self.final.estimate_violation() > 0 and run.spent < self.evals:
                    continue
            yield from self._evaluate_repeatedly(run, self.final, self.evals - run.spent)
            return

    def _confirm_front(self, run: Run, candidates: Array, final_evals: int) -> Requests:
        """Select the candidates whose means are not dominated, and then re-evaluate those."""
        samples = [
            RepeatedEvaluations(x)
            for x in candidates[: max(1, self.evals // _MIN_EVALS_PER_FRONT_POINT)]
        ]
        repeat_count = (self.evals - final_evals - run.spent) // len(samples)
        for sample in samples:
            if not (run.seconds and run.elapsed > run.seconds / 2):
                yield from self._evaluate_repeatedly(run, sample, repeat_count)
        if feasible := [s for s in samples if s.costs and not s.estimate_violation()]:
            ranks = rank_costs(np.array([np.mean(sample.costs, axis=0) for sample in feasible]))
            samples = list(itertools.compress(feasible, ranks == ranks.min()))
        self.finals = [RepeatedEvaluations(sample.x) for sample in samples]
        # In rounds, so that a time limit leaves every point with a similar precision.
        for sample in itertools.cycle(self.finals):
            if run.spent >= self.evals:
                return
            yield from self._evaluate_repeatedly(
                run, sample, min(len(sample.costs) // 2 + 1, self.evals - run.spent)
            )

    def list_feasible_samples(self) -> list[RepeatedEvaluations] | None:
        """Return those of `finals` that are feasible on average, or None before any has a value."""
        measured = [sample for sample in self.finals if sample.costs]
        return (
            [s for s in measured if not s.estimate_violation(_STANDARD_ERRORS)]
            if measured
            else None
        )

    def _run_successive_halving(
        self, run: Run, candidates: Array, evals: int
    ) -> Generator[Request, ConstraintResult, list[RepeatedEvaluations]]:
        """Return the candidates' samples, the winner first and the earliest losers last."""
        samples = [
            RepeatedEvaluations(x) for x in candidates[: max(1, min(_MAX_CANDIDATES, evals // 4))]
        ]
        alive_count, round_count = len(samples), math.ceil(math.log2(len(samples)))
        for _ in range(round_count):
            for sample in samples[:alive_count]:
                # Under a time limit, leave half of it for the final estimate.
                if run.seconds and run.elapsed > run.seconds / 2:
                    return samples
                yield from self._evaluate_repeatedly(
                    run, sample, max(1, evals // round_count // alive_count)
                )
            samples[:alive_count] = sorted(samples[:alive_count], key=_compute_sort_key)
            alive_count = math.ceil(alive_count / 2)
        return sorted(samples, key=lambda sample: sample.estimate_violation() > 0)

    def _evaluate_repeatedly(self, run: Run, sample: RepeatedEvaluations, count: int) -> Requests:
        """Add `count` evaluations to `sample`, in growing blocks, as a time limit may abort one."""
        max_size, done = min(self.block, _MAX_BLOCK_NUMBERS // len(sample.x) + 1), 0
        while (size := min(count - done, max_size, max(done // 4, _MIN_FINAL_EVALS))) > 0:
            costs, constraints = yield ConstraintRequest(
                np.tile(sample.x, (size, 1)), new_iteration=False
            )
            has_value = (costs.reshape(size, -1).min(axis=1) < WORST) | (
                not run.problem.is_fault_tolerant
            )
            sample.costs += costs[has_value].tolist()
            if constraints.size:
                sample.constraint_blocks.append(constraints[has_value])
            done += size

    @property
    def is_infeasible(self) -> bool:
        """Whether the measurement shows that the solution violates a constraint on average."""
        return self.final.estimate_violation(_STANDARD_ERRORS) > 0


def _compute_sort_key(sample: RepeatedEvaluations) -> tuple[float, float]:
    """Return the mean violation and then the mean cost of `sample`."""
    if not sample.costs:
        return math.inf, math.inf
    return sample.estimate_violation(), math.fsum(sample.costs) / len(sample.costs)


def plan_confirmation(
    candidates: Array,
    safe_candidates: Array,
    spent: int,
    remaining_evals: int,
    block: int,
    used_search_budget: bool,
) -> Confirmation:
    """Return the confirmation phase, scaled to `spent` if the search stopped early."""
    if not used_search_budget:
        remaining_evals = min(
            remaining_evals,
            1 + max(round(spent * (1 / SEARCH_FRACTION - 1)), _MIN_CONFIRMATION_EVALS),
        )
    return Confirmation(
        candidates=candidates,
        safe_candidates=safe_candidates,
        evals=remaining_evals,
        total=spent + remaining_evals,
        block=block,
    )
