"""A cache of each term's value at the current solution, so a move re-evaluates only its terms.

A change is staged, then evaluated, and then possibly committed. The first stages every variable.
"""

from typing import Any, NamedTuple

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.primitives import Record, call_by_pointer, copy, rarely, record
from rofw.jit.structures import RaggedArray, SparseSet, make_sparse_set, mark
from rofw.model.spaces.moves import RESUM_THRESHOLD, Move
from rofw.model.terms.summation import add_compensated, normalize_sum, sum_compensated
from rofw.utils.containers import Array

PRUNED_VIOLATION = 1e280  # the violation of a change whose evaluation was cut short
_MAX_CONSTRAINT_VALUE = 1e270  # constraint values are clipped to this
_MAX_WEIGHT_RATIO = 1e9  # a weight stays within this factor of its initial value
_RESUM_FRACTION = 2.0**-40  # a compensated sum that shrinks to this fraction has lost digits


class SparseUpdate(NamedTuple):
    """New `values` at `indices` of an array. Only the first `count.used` entries are valid."""

    indices: Array
    values: Array
    count: Record  # type: ignore[assignment]


class StagedChange(NamedTuple):
    """Updates of the variables, objective terms and constraint terms, and the resulting sums."""

    variables: SparseUpdate
    terms: SparseUpdate
    constraints: SparseUpdate
    sums: Record


class CachedTerms(NamedTuple):
    """The cached `values` of the objective's terms, or of the constraints' terms.

    `stamps[t]` is the sequence number of the last change that affected term `t`.
    """

    term_pointer: Array  # from `TermLayout.make_term_pointer`
    rows: Array
    variables: Array
    terms_by_variable: RaggedArray
    values: Array
    stamps: Array


class TermCache(NamedTuple):
    """The term values and sums at a local search's current solution `x`.

    `unary_table` memoizes terms for `evaluate_staged_unary_terms`, and `move_state` belongs to the
    `groups` moves. Row 0 of `weights` has each constraint's penalty weight, and row 1 its initial
    one.
    """

    x: Array
    unary_table: Array
    objective: CachedTerms
    constraints: CachedTerms
    violated: SparseSet
    weights: Array
    proposed: StagedChange
    shortlisted: StagedChange
    sums: Record
    scalars: Record
    move_state: Any


def make_term_cache(
    x: Array,
    unary_table: Array,
    objective: CachedTerms,
    constraints: CachedTerms,
    equality_count: int,
    tolerance: float,
    move_state: Any,
) -> TermCache:
    """Allocate a cache. The last `equality_count` constraints must be within `tolerance` of 0."""

    def make_sums() -> Record:
        sums: Record = record(value=0.0, value_error=0.0, violation=0.0, weighted=0.0)
        return sums

    def make_update(array: Array) -> SparseUpdate:
        return SparseUpdate(
            np.empty(len(array) + 1, np.uint32), np.empty_like(array), record(used=0)
        )

    def make_change() -> StagedChange:
        return StagedChange(
            make_update(x),
            make_update(objective.values),
            make_update(constraints.values),
            make_sums(),
        )

    count = len(constraints.values)
    scalars = record(
        stamp=0,
        is_exact=True,  # so far no sum of the objective's terms has been rounded
        resum_below=0.0,
        first_equality=count - equality_count,
        tolerance=float(tolerance),
    )
    weights = np.ones((2, count))
    return TermCache(
        x,
        unary_table,
        objective,
        constraints,
        make_sparse_set(count),
        weights,
        make_change(),
        make_change(),
        make_sums(),
        scalars,
        move_state,
    )


@kernel
def _stage_variable(term_cache: TermCache, index: int, value: float) -> None:
    edits = term_cache.proposed.variables
    edits.indices[np.uint64(edits.count.used)] = index
    edits.values[np.uint64(edits.count.used)] = value
    edits.count.used += 1


@kernel
def _start_change(term_cache: TermCache) -> None:
    term_cache.scalars.stamp += 1
    term_cache.proposed.variables.count.used = 0


@kernel
def stage_candidate(term_cache: TermCache, candidate: Array) -> None:
    """Stage every variable in which `candidate` differs from the current solution."""
    _start_change(term_cache)
    # Few blocks contain a difference, and the test for any difference is vectorized.
    for start in range(0, candidate.size, 64):
        new, old, differs = candidate[start : start + 64], term_cache.x[start : start + 64], False
        for i in range(new.size):
            differs |= new[i] != old[i]
        for i in range(new.size if differs or term_cache.scalars.stamp == 1 else 0):
            if new[i] != old[i] or term_cache.scalars.stamp == 1:
                _stage_variable(term_cache, start + i, new[i])


@kernel
def stage_integer(term_cache: TermCache, x: Array, move: Move) -> None:
    _start_change(term_cache)
    _stage_variable(term_cache, move.i, move.j)


@kernel
def stage_real(term_cache: TermCache, x: Array, move: Move) -> None:
    _start_change(term_cache)
    _stage_variable(term_cache, move.i, move.value)


@kernel
def _stage_pair(term_cache: TermCache, x: Array, move: Move, first_value: int) -> None:
    """Stage `x[move.i] = first_value`, and the old `x[move.i]` as the new `x[move.j]`."""
    _start_change(term_cache)
    _stage_variable(term_cache, move.i, first_value)
    if move.j != move.i:
        _stage_variable(term_cache, move.j, x[np.uint64(move.i)])


@kernel
def stage_swap(term_cache: TermCache, x: Array, move: Move) -> None:
    _stage_pair(term_cache, x, move, x[np.uint64(move.j)])


@kernel
def stage_mixed(term_cache: TermCache, x: Array, move: Move) -> None:
    _stage_pair(term_cache, x, move, move.k)


@kernel
def _toggle_staged_values(term_cache: TermCache) -> None:
    """Swap the staged values with those in `term_cache.x`. A second call restores them."""
    edits = term_cache.proposed.variables
    for e in range(edits.count.used):
        i = edits.indices[e]
        term_cache.x[i], edits.values[e] = edits.values[e], term_cache.x[i]


@kernel
def _list_affected_terms(
    term_cache: TermCache, cached_terms: CachedTerms, touched: SparseUpdate
) -> None:
    """List in `touched`, once each, the terms that depend on a staged variable."""
    variables = term_cache.proposed.variables
    lists = cached_terms.terms_by_variable
    count = np.uint64(0)
    for e in range(variables.count.used):
        i = np.uint64(variables.indices[e])
        for index in range(np.uint64(lists.starts[i]), np.uint64(lists.starts[i + np.uint64(1)])):
            # Write unconditionally and advance only if new: a branch would be unpredictable.
            t = touched.indices[count] = lists.entries[index]
            count += np.uint64(cached_terms.stamps[t] != term_cache.scalars.stamp)
            cached_terms.stamps[t] = term_cache.scalars.stamp
    touched.count.used = count


@kernel
def _recompute_objective_sum(term_cache: TermCache) -> tuple[float, float]:
    """Sum all objective terms from scratch with the staged values. Return (total, error)."""
    cached_terms, touched, total, error = term_cache.objective, term_cache.proposed.terms, 0.0, 0.0
    for _ in range(2):  # pass 1 swaps the staged values in; pass 2 sums them and swaps back
        total, error = sum_compensated(cached_terms.values)
        for e in range(touched.count.used):
            t = touched.indices[e]
            cached_terms.values[t], touched.values[e] = touched.values[e], cached_terms.values[t]
    return total, error


@kernel
def _sum_proposed_terms(term_cache: TermCache) -> float:
    """Return the objective, given the new values of the touched terms."""
    cached_terms, touched = term_cache.objective, term_cache.proposed.terms
    total, error = term_cache.sums.value, term_cache.sums.value_error
    for e in range(touched.count.used):
        total, error = add_compensated(total, error, -cached_terms.values[touched.indices[e]])
        total, error = add_compensated(total, error, touched.values[e])
    total, error = normalize_sum(total, error)
    if rarely(not abs(total) >= term_cache.scalars.resum_below):
        total, error = _recompute_objective_sum(term_cache)
    term_cache.proposed.sums.value, term_cache.proposed.sums.value_error = total, error
    return total


@kernel
def evaluate_staged_objective(term_cache: TermCache) -> float:
    """Re-evaluate the objective terms that the staged change affects, and return the new sum."""
    cached_terms, touched = term_cache.objective, term_cache.proposed.terms
    _list_affected_terms(term_cache, cached_terms, touched)
    _toggle_staged_values(term_cache)
    for e in range(touched.count.used):
        touched.values[e] = call_by_pointer(
            cached_terms.term_pointer, 0.0, (np.int64(touched.indices[e]),)
        )
    _toggle_staged_values(term_cache)
    return _sum_proposed_terms(term_cache)


@kernel
def evaluate_staged_unary_terms(term_cache: TermCache) -> float:
    """Like `evaluate_staged_objective`, but memoize single-variable terms in `unary_table`."""
    cached_terms, count = term_cache.objective, 0
    variables, touched = term_cache.proposed.variables, term_cache.proposed.terms
    for e in range(variables.count.used):
        i = np.uint64(variables.indices[e])
        new = variables.values[e]
        starts = cached_terms.terms_by_variable.starts
        for index in range(np.uint64(starts[i]), np.uint64(starts[i + np.uint64(1)])):
            t = cached_terms.terms_by_variable.entries[index]
            cached_values = term_cache.unary_table[t]
            if rarely(np.isnan(cached_values[np.uint64(new)])):
                old, term_cache.x[i] = term_cache.x[i], new
                cached_values[new] = call_by_pointer(cached_terms.term_pointer, 0.0, (np.int64(t),))
                term_cache.x[i] = old
            touched.indices[np.uint64(count)] = t
            touched.values[np.uint64(count)] = cached_values[np.uint64(new)]
            count += 1
    touched.count.used = count
    return _sum_proposed_terms(term_cache)


@kernel
def _sum_unaffected_violations(term_cache: TermCache, stamp: int) -> tuple[float, float]:
    """Return the plain and weighted violation of the constraints not marked with `stamp`."""
    violation = weighted = 0.0
    for t in term_cache.violated.members[: term_cache.violated.count.marked]:
        if term_cache.constraints.stamps[t] != stamp:
            violation += term_cache.constraints.values[t]
            weighted += term_cache.constraints.values[t] * term_cache.weights[0, t]
    return violation, weighted


@kernel
def _exclude_affected_violations(term_cache: TermCache) -> tuple[float, float]:
    """Return the plain and weighted violation of the constraints that the change leaves alone.

    Subtract from the cached sums, unless cancellation would lose too much precision, or a failed
    term has made them NaN.
    """
    violation = term_cache.sums.violation
    weighted = term_cache.sums.weighted
    touched = term_cache.proposed.constraints
    violated_count = term_cache.violated.count.marked
    for e in range(touched.count.used):
        constraint_value = term_cache.constraints.values[touched.indices[e]]
        violation -= constraint_value
        weighted -= constraint_value * term_cache.weights[0, touched.indices[e]]
        violated_count -= not constraint_value <= 0
    resum_fraction = RESUM_THRESHOLD * (violated_count > 0)
    if rarely(
        not (
            (violation >= resum_fraction * term_cache.sums.violation)
            & (weighted >= resum_fraction * term_cache.sums.weighted)
        )
    ):
        return _sum_unaffected_violations(term_cache, term_cache.scalars.stamp)
    return violation * (violated_count > 0), weighted * (violated_count > 0)


@kernel
def evaluate_staged_constraints(
    term_cache: TermCache, rejection_threshold: float, violation_threshold: float
) -> tuple[float, float]:
    """Return the total violation and the weighted violation after the staged change.

    Stop early and return `PRUNED_VIOLATION` for both once the weighted violation exceeds
    `rejection_threshold` and the total exceeds `violation_threshold`.
    """
    if (rejection_threshold < 0) & (violation_threshold < 0):
        return PRUNED_VIOLATION, PRUNED_VIOLATION
    cached_terms, touched = term_cache.constraints, term_cache.proposed.constraints
    _list_affected_terms(term_cache, cached_terms, touched)
    violation, weighted = _exclude_affected_violations(term_cache)
    _toggle_staged_values(term_cache)
    for e in range(touched.count.used):
        if (weighted > rejection_threshold) & (violation > violation_threshold):
            violation = weighted = PRUNED_VIOLATION
            break
        t = touched.indices[e]
        constraint_value = call_by_pointer(cached_terms.term_pointer, 0.0, (np.int64(t),))
        constraint_value = (
            abs(constraint_value) - term_cache.scalars.tolerance
            if t >= term_cache.scalars.first_equality
            else constraint_value
        )
        # NaN stays.
        constraint_value = (
            0.0
            if constraint_value < 0
            else _MAX_CONSTRAINT_VALUE
            if constraint_value > _MAX_CONSTRAINT_VALUE
            else constraint_value
        )
        touched.values[e] = constraint_value
        violation += constraint_value
        weighted += constraint_value * term_cache.weights[0, t]
    _toggle_staged_values(term_cache)
    term_cache.proposed.sums.violation, term_cache.proposed.sums.weighted = violation, weighted
    return violation, weighted


@kernel
def _copy_update(target: SparseUpdate, source: SparseUpdate) -> None:
    target.count.used = source.count.used
    copy(target.indices, source.indices[: source.count.used])
    copy(target.values, source.values[: source.count.used])


@kernel
def _copy_sums(target: Record, source: Record) -> None:
    target.value, target.violation = source.value, source.violation
    target.weighted, target.value_error = source.weighted, source.value_error


@kernel
def copy_change(target: StagedChange, source: StagedChange) -> None:
    _copy_update(target.variables, source.variables)
    _copy_update(target.terms, source.terms)
    _copy_update(target.constraints, source.constraints)
    _copy_sums(target.sums, source.sums)


@kernel
def commit_change(term_cache: TermCache) -> None:
    """Apply the staged and evaluated change to the solution, the term values and the sums."""
    terms = term_cache.proposed.terms
    constraints = term_cache.proposed.constraints
    sums = term_cache.proposed.sums
    scalars = term_cache.scalars
    _toggle_staged_values(term_cache)
    for e in range(terms.count.used):
        term_cache.objective.values[terms.indices[e]] = terms.values[e]
    for e in range(constraints.count.used):
        term_cache.constraints.values[constraints.indices[e]] = constraints.values[e]
        mark(term_cache.violated, constraints.indices[e], not constraints.values[e] <= 0)
    scalars.is_exact &= sums.value_error == 0
    if not (scalars.is_exact or np.isnan(sums.value)):
        was_resummed = abs(sums.value) < scalars.resum_below
        size = _RESUM_FRACTION * abs(sums.value)
        scalars.resum_below = size if was_resummed else max(size, scalars.resum_below)
    _copy_sums(term_cache.sums, sums)


@kernel
def scale_constraint_weights(term_cache: TermCache, factor: float) -> float:
    """Multiply penalty weights by `factor`, and return the new weighted violation.

    A `factor` above 1 applies to the violated constraints only, and one below 1 applies to all.
    """
    weights, initial_weights = term_cache.weights[0], term_cache.weights[1]
    if factor > 1:
        for t in term_cache.violated.members[: term_cache.violated.count.marked]:
            weights[t] = min(weights[t] * factor, initial_weights[t] * _MAX_WEIGHT_RATIO)
    elif factor < 1:
        for t in range(weights.size):
            weights[t] = max(weights[t] * factor, initial_weights[t] * (1 / _MAX_WEIGHT_RATIO))
    term_cache.sums.violation, term_cache.sums.weighted = _sum_unaffected_violations(term_cache, -1)
    return float(term_cache.sums.weighted)
