"""The structure that a problem's terms reveal, and its interface to local search."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rofw.jit.decorator import Kernel
from rofw.jit.structures import RaggedArray, group_by_key
from rofw.model.spaces import exchanges, integers, permutations, reals
from rofw.model.spaces.moves import Delta, Moves
from rofw.model.spaces.space import Space
from rofw.model.terms import cache, moves, quadratic
from rofw.model.terms.layout import make_sum_kernel, make_vector_kernel
from rofw.model.terms.terms import Terms, TermsByObjective
from rofw.utils.containers import Array
from rofw.utils.errors import ObjectiveError

# Any other move is applied to a copy, which is then compared with the current solution.
_STAGING_KERNELS: dict[Any, Kernel] = {
    integers.set_variable: cache.stage_integer,
    reals.set_variable: cache.stage_real,
    permutations.apply_swap: cache.stage_swap,
    exchanges.apply_mixed_move: cache.stage_mixed,
}
_NO_TERMS = np.zeros(0, np.int64), np.zeros((0, 4), np.uint32), np.zeros(0, np.uint32)
_MAX_MEMOIZED_DOMAIN_SIZE = 32  # single-variable terms are memoized up to this size
_WEIGHT_SAMPLE_COUNT = 4  # random solutions that estimate each constraint's scale
# A constraint whose scale differs from its kind's median by this factor gets its own weight.
_OUTLIER_SCALE_RATIO = 8


class TermKernels(NamedTuple):
    """The kernels that stage a move in a `TermCache`, and evaluate it. Each may be absent."""

    stage: Kernel | None
    objective: Kernel | None
    constraints: Kernel | None


class TermStructure:
    """The layouts of those of a problem's functions that are `Terms`.

    `objective` and `constraints` are the layouts that a local search can evaluate incrementally, or
    None. `constraints` has the constraint's terms and then the equality's, and is None if either
    function is a black box.
    """

    def __init__(self, space: Space, functions: dict[str, Any], tolerance: float) -> None:
        self._space, self._tolerance = space, tolerance
        self.layouts = {
            role: function.layout(space, are_rules=role != "objective")
            for role, function in functions.items()
            if isinstance(function, Terms)
        }
        objective = functions["objective"]
        self._objective_starts = (
            objective.starts if isinstance(objective, TermsByObjective) else None
        )
        self.objective = self.layouts.get("objective") if self._objective_starts is None else None
        self.constraints = None
        constraints = [
            constraint
            for role, constraint in functions.items()
            if constraint and role != "objective"
        ]
        if constraints and all(isinstance(constraint, Terms) for constraint in constraints):
            self.constraints = sum(constraints[1:], constraints[0]).layout(space, are_rules=True)
        self._equality_count = len(functions["equality"] or ()) if self.constraints else 0
        max_group_size = self.objective.max_group_size if self.objective else np.inf
        self.is_quadratic = bool(
            type(space) is integers.Bits and not constraints and max_group_size <= 2
        )
        domain_size = int(space.sizes.max()) if isinstance(space, integers.Integers) else 0
        self._memoized_domain_size = (
            domain_size if max_group_size == 1 and domain_size <= _MAX_MEMOIZED_DOMAIN_SIZE else 0
        )

    def make_function(self, role: str) -> tuple[Kernel, object]:
        """Return a kernel `(data, x)` that evaluates the function `role` in full, and its data."""
        layout, starts = self.layouts[role], self._objective_starts
        if role != "objective":
            return make_vector_kernel(layout.term_kernel), (
                layout.make_table(),
                np.empty(len(layout.rows)),
            )
        bounds = np.array(starts or [0, len(layout.rows)])
        data = layout.make_table(), bounds, np.empty(len(bounds) - 1)
        return make_sum_kernel(layout.term_kernel, starts is not None), data

    @functools.cached_property
    def group_index(self) -> moves.GroupIndex:
        return moves.build_group_index(list(self.layouts.values()), self._space.n)

    @functools.cached_property
    def _terms_by_variable(self) -> list[RaggedArray]:
        n, empty = self._space.n, np.zeros(0, np.uint32)
        return [
            group_by_key(a.variables, np.repeat(np.arange(len(a.rows)), a.lengths), n)
            if a
            else RaggedArray(empty, empty)
            for a in (self.objective, self.constraints)
        ]

    @functools.cached_property
    def moves(self) -> Moves:
        return moves.make_group_moves(self._space, lambda: self.group_index, self.make_term_cache)

    def make_term_cache(self, move_state: object = 0) -> cache.TermCache:
        cached_terms, x = [], np.zeros(self._space.n, self._space.dtype)
        for layout, terms_by_variable in zip(
            (self.objective, self.constraints), self._terms_by_variable, strict=True
        ):
            handle, rows, variables = (
                (layout.make_term_pointer(x), layout.rows, layout.variables)
                if layout
                else _NO_TERMS
            )
            values, stamps = np.zeros(len(rows)), np.zeros(len(rows), np.int64)
            cached_terms.append(
                cache.CachedTerms(handle, rows, variables, terms_by_variable, values, stamps)
            )
        unary_table = np.full((len(cached_terms[0].values), self._memoized_domain_size), np.nan)
        return cache.make_term_cache(
            x,
            unary_table,
            cached_terms[0],
            cached_terms[1],
            self._equality_count,
            self._tolerance,
            move_state,
        )

    def select_kernels(self, neighbourhood: Moves) -> TermKernels:
        evaluate_objective = (
            cache.evaluate_staged_unary_terms
            if self._memoized_domain_size
            else cache.evaluate_staged_objective
        )
        return TermKernels(
            _STAGING_KERNELS.get(neighbourhood.apply),
            evaluate_objective if self.objective else None,
            cache.evaluate_staged_constraints if self.constraints else None,
        )

    def make_delta(self, neighbourhood: Moves) -> Delta | None:
        """Return a new `Delta` for one search that calls no term, or None if there is none."""
        if self.is_quadratic and self.objective and neighbourhood.kind == "set":
            return quadratic.make_qubo_delta(self.objective, self._space.n)
        return None

    def estimate_initial_weights(
        self, sample: Callable[[int], Array], skips_failures: bool
    ) -> Array:
        """Return each constraint's inverse scale per variable, so that units do not matter.

        `sample(count)` returns the random solutions on which the scales are measured.
        """
        assert self.constraints
        rows = []
        for x in sample(_WEIGHT_SAMPLE_COUNT):
            with contextlib.suppress(Exception) if skips_failures else contextlib.nullcontext():
                rows.append(self.constraints.evaluate_terms(x))
        constraint_values = np.array(rows or [np.zeros(len(self.constraints.rows))])
        with np.errstate(all="ignore"):
            logs = np.log(np.ptp(constraint_values, axis=0) / np.sqrt(self.constraints.lengths))
            for kind_logs in np.split(logs, self.constraints.kind_offsets[1:-1]):
                median = (
                    np.median(kind_logs[np.isfinite(kind_logs)])
                    if np.isfinite(kind_logs).any()
                    else 0.0
                )
                kind_logs[
                    ~(
                        np.isfinite(kind_logs)
                        & (abs(kind_logs - median) > np.log(_OUTLIER_SCALE_RATIO))
                    )
                ] = median
        weights: Array = np.exp(-logs.clip(-60, 60))
        return weights

    def compute_contributions(self, x: Array) -> dict[str, float]:
        """Return the sum of each kind of objective term at `x`."""
        parts = self.objective.evaluate_by_kind(x) if self.objective else {}
        return {name: float(part.sum()) for name, part in parts.items()}

    def find_violated_groups(self, x: Array) -> dict[str, list[int]]:
        """Return the indices of the groups that `x` violates, by kind of constraint."""
        groups_by_kind: dict[str, list[int]] = {}
        for role in (role for role in self.layouts if role != "objective"):
            for name, constraint_values in self.layouts[role].evaluate_by_kind(x).items():
                is_violated = (
                    abs(constraint_values) > self._tolerance
                    if role == "equality"
                    else constraint_values > 0
                )
                if is_violated.any():
                    label = f"{name} (equality)" if name in groups_by_kind else name
                    groups_by_kind[label] = np.flatnonzero(is_violated).tolist()
        return groups_by_kind

    def make_nan_error(self, x: Array) -> ObjectiveError | None:
        """Return an error that names the first term that is NaN at `x`, or None."""
        for layout in self.layouts.values():
            nan_terms = np.flatnonzero(np.isnan(layout.evaluate_terms(x)))
            if nan_terms.size:
                t = nan_terms[0]
                return ObjectiveError(
                    f"{layout.describe_term(t, layout.get_group_values(x, t))} gave NaN"
                )
        return None
