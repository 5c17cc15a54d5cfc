"""Tabu search on a delta that keeps a conflict table, as in TabuCol (Hertz and de Werra, 1987).

One kernel scans all conflicting variables, with vector instructions. The tabu tenure grows with
their number, as in Galinier and Hao (1999).
"""

import functools
from typing import Any, NamedTuple

import numpy as np

import rofw
from rofw import Array

MAX_VALUES = 1024
_MAX_VARIABLES = 3000
_NEVER = np.int32(2**31 - 1)
_MAX_TENURE = 2**29


class TabuColState(NamedTuple):
    tabu_until: Array  # by variable and value: the iteration at which the tabu expires
    status: rofw.Record
    log: rofw.EvaluationLog


@rofw.kernel
def _find_best_value_key(
    conflicts: Array, tabu_until: Array, iteration: Any, aspiration_level: Any, salt: Any
) -> int:
    """Return the minimum of `conflicts[value] * MAX_VALUES | value ^ salt` over admissible values.

    A value is admissible if it is not tabu, or its conflict count is below `aspiration_level`.
    The random `salt` breaks ties. Return `_NEVER` if no value is admissible.
    """
    min_key = _NEVER
    for value in range(conflicts.size):
        key = np.int32(np.int32(conflicts[value] * MAX_VALUES) | np.int32(np.int32(value) ^ salt))
        # Negative if the value is tabu and fails aspiration. A branch would prevent vectorization.
        tabu_mask = np.int32(
            np.int32(iteration - tabu_until[value])
            & np.int32(aspiration_level - 1 - conflicts[value])
        )
        min_key = min(min_key, np.int32(key | np.int32(tabu_mask >> 31) & _NEVER))
    return int(min_key)


@functools.cache
def _make_proposer(table: rofw.ConflictTable, should_log: bool) -> rofw.Kernel:
    get_conflicting_variables = table.get_conflicting_variables
    get_conflict_counts = table.get_conflict_counts

    @rofw.kernel
    def log_scan(log: rofw.EvaluationLog, walk: rofw.Walk, cache: Any, variables: Array) -> None:
        """Write every neighbour that the scan of `variables` evaluated to the evaluation log."""
        rofw.begin_compound_move(walk, log)
        for i in variables:
            conflicts = get_conflict_counts(cache, i)
            for value in range(conflicts.size):
                if value != walk.x[i]:
                    row = rofw.get_log_row(log)
                    rofw.copy(row, walk.x)
                    row[i], change = value, conflicts[value] - conflicts[walk.x[i]]
                    rofw.commit_log_row(log, rofw.current_cost(walk) + change)

    @rofw.kernel
    def propose_best_move(
        state_and_cache: tuple[TabuColState, Any], walk: rofw.Walk, rng: rofw.Rng
    ) -> int:
        """Propose the best admissible change of a conflicting variable, or else a random move."""
        state, cache = state_and_cache
        tabu_until, status, log = state.tabu_until, state.status, state.log
        x, alternative_count = walk.x, tabu_until.shape[1] - 1
        variables = get_conflicting_variables(cache)
        count = min(variables.size, rofw.get_remaining_evaluations(walk) // alternative_count)
        status.best_cost = min(status.best_cost, rofw.current_cost(walk))
        gap_to_best = int(rofw.current_cost(walk) - status.best_cost)
        iteration = np.int32(status.iteration)
        min_key, chosen = 2**62, -1
        for i in variables[:count]:
            conflicts = get_conflict_counts(cache, i)
            current_value = np.uint64(x[i])
            bits = np.int64(rofw.random_bits(rng) >> np.uint64(34))
            salt, tabu_until[i, current_value] = bits & (MAX_VALUES - 1), _NEVER
            key = _find_best_value_key(
                conflicts,
                tabu_until[i],
                iteration,
                np.int32(conflicts[current_value] - gap_to_best),
                np.int32(salt),
            )
            # Order moves by cost change, then by random bits, then by value.
            move_key: Any = (
                (key // MAX_VALUES - int(conflicts[current_value]) << 30)
                + (bits - salt)
                + ((key ^ salt) & (MAX_VALUES - 1))
            )
            is_lower = (move_key < min_key) & (key != _NEVER)
            min_key = move_key if is_lower else min_key
            chosen = int(np.int64(i)) if is_lower else chosen
        status.conflicting_count = variables.size
        if rofw.rarely(chosen < 0):
            return rofw.RANDOM_MOVE
        walk.move.i, walk.move.j = chosen, min_key & (MAX_VALUES - 1)
        if should_log:
            log_scan(log, walk, cache, variables[:count])
        rofw.add_evaluations(walk, count * alternative_count - 1)
        return rofw.OWN_MOVE

    return propose_best_move


@rofw.kernel
def _accept_and_mark_tabu(
    state_and_cache: tuple[TabuColState, Any],
    walk: rofw.Walk,
    rng: rofw.Rng,
    current: float,
    proposed: float,
) -> bool:
    """Accept the move, and make the variable's old value tabu for a random tenure."""
    state, _ = state_and_cache
    tabu_until, status = state.tabu_until, state.status
    mean_tenure = min(status.tenure or 5 + status.conflicting_count * 3 // 5, _MAX_TENURE // 2)
    tenure_half_width = status.tenure or 5
    status.iteration += 1
    tabu_until[walk.move.i, walk.x[walk.move.i]] = (
        status.iteration
        + mean_tenure
        + rofw.below(rng, 2 * min(tenure_half_width, mean_tenure))
        - min(tenure_half_width, mean_tenure)
    )
    walk.readings[0] = mean_tenure
    if rofw.rarely(status.iteration >= 2 * _MAX_TENURE):  # avoid overflow of the 32-bit table
        status.iteration = 0
        tabu_until[:] = 0
    return True


def find_conflict_table(run: rofw.Run, moves: rofw.Moves) -> rofw.ConflictTable | None:
    """Return the conflict table of `moves`, if there is one and the budget allows many full scans.

    Early scans are expensive, because nearly every variable is in conflict.
    """
    problem, n, domains = run.problem, run.space.n, run.space.domains
    if n > _MAX_VARIABLES or (run.evals or np.inf) < n * moves.count:
        return None
    if not (moves.delta and domains and domains.stores_indices):
        return None
    has_equal_sizes = 1 < domains.sizes.min() == domains.sizes.max() <= MAX_VALUES
    is_applicable = has_equal_sizes and problem.sense == "min" and not problem.constrained
    return moves.delta.conflict_table if is_applicable else None


def make_search(
    run: rofw.Run, move: str | None, table: rofw.ConflictTable, tenure: int | None
) -> rofw.LocalSearch:
    assert run.space.domains
    status = rofw.record(iteration=0, best_cost=np.inf, conflicting_count=0, tenure=tenure or 0)
    tabu_until = np.zeros((run.space.n, run.space.domains.sizes[0]), np.int32)
    state = TabuColState(tabu_until, status, run.evaluation_log)
    propose = _make_proposer(table, len(run.evaluation_log.values) > 0)
    return rofw.LocalSearch(
        propose, _accept_and_mark_tabu, state, move, readings=("tenure",), sees_cache=True
    )
