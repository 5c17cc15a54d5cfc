"""The number of satisfied clauses, and incremental make and break counts for flips."""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial.focused_moves import ConflictSet
from rofw_combinatorial.maxsat.formula import Formula


class ClauseState(NamedTuple):
    """The incremental state of the clauses under an assignment.

    Each entry of `clauses` is a 64-bit word: the number of true literals in the high half, and the
    XOR of their variables in the low half. With one true literal, that is the critical variable.
    `changed` lists the clauses that the last flip satisfied, and then those that it falsified.
    """

    formula: Formula
    variables: Array  # of the literals
    clauses: Array
    breaks: Array  # each variable's break count. The last entry absorbs branchless updates
    unsatisfied: rofw.SparseSet
    changed: Array

    @classmethod
    def from_formula(cls, formula: Formula) -> "ClauseState":
        count = len(formula.starts) - 1
        max_changed = 2 * np.diff(formula.occurrence_starts).max() + 1
        words, breaks = np.zeros(count, np.uint64), np.zeros(formula.variable_count + 1, np.int32)
        return cls(
            formula,
            formula.literals >> 1,
            words,
            breaks,
            rofw.make_sparse_set(count),
            np.zeros(max_changed, np.uint32),
        )


# The array has each variable's make count: the clauses that its flip would satisfy.
FocusedState = tuple[tuple[ClauseState, Array], ConflictSet]
_COUNT_UNIT = np.uint64(2**32)


@rofw.kernel
def _get_literals(formula: Formula, clause: int) -> Array:
    literals: Array = formula.literals[formula.starts[clause] : formula.starts[clause + 1]]
    return literals


@rofw.kernel
def _get_clauses_containing(formula: Formula, literal: int) -> Array:
    clauses: Array = formula.occurrences[
        formula.occurrence_starts[literal] : formula.occurrence_starts[literal + 1]
    ]
    return clauses


@rofw.kernel
def count_satisfied(formula: Formula, x: Array) -> int:
    count = formula.tautologies
    for clause in range(formula.starts.size - 1):
        is_satisfied = False
        for literal in _get_literals(formula, clause):
            is_satisfied |= x[literal >> 1] == literal & 1
        count += is_satisfied
    return count


@rofw.kernel
def reset_state(clause_state: ClauseState, x: Array) -> None:
    formula, clause_state.breaks[:] = clause_state.formula, 0
    for clause in range(clause_state.clauses.size):
        word = np.uint64(0)
        for literal in _get_literals(formula, clause):
            if x[literal >> 1] == literal & 1:
                word = (word + _COUNT_UNIT) ^ np.uint64(literal >> 1)
        clause_state.clauses[clause] = word
        if _COUNT_UNIT <= word < _COUNT_UNIT + _COUNT_UNIT:
            clause_state.breaks[word - _COUNT_UNIT] += 1
        has_literals = formula.starts[clause] < formula.starts[clause + 1]
        rofw.mark(clause_state.unsatisfied, clause, word == 0 and has_literals)


@rofw.kernel
def compute_delta(clause_state: ClauseState, x: Array, move: rofw.Move) -> int:
    satisfied_count = 0
    for clause in _get_clauses_containing(clause_state.formula, 2 * move.i + move.j):
        satisfied_count += clause_state.clauses[clause] == 0
    return satisfied_count - int(clause_state.breaks[np.uint64(move.i)])


@rofw.kernel
def commit_move(clause_state: ClauseState, x: Array, move: rofw.Move) -> tuple[int, int]:
    """Apply the flip, and return the end indices of the two lists in `changed`.

    The loops are branchless, since their conditions would be unpredictable.
    """
    variable, dummy_index, count = np.uint64(move.i), np.uint64(x.size), np.uint64(0)
    clauses, breaks, changed = clause_state.clauses, clause_state.breaks, clause_state.changed
    for clause in _get_clauses_containing(clause_state.formula, 2 * move.i + move.j):
        word, changed[count] = clauses[clause], clause
        breaks[min(word - _COUNT_UNIT, dummy_index)] -= 1
        count += np.uint64(word == 0)
        clauses[clause] = (word + _COUNT_UNIT) ^ variable
    satisfied_count = breaks[variable] = count
    for clause in _get_clauses_containing(clause_state.formula, 2 * move.i + 1 - move.j):
        word = clauses[clause] = (clauses[clause] - _COUNT_UNIT) ^ variable
        changed[count] = clause
        breaks[min(word - _COUNT_UNIT, dummy_index)] += 1
        count += np.uint64(word == 0)
    for index in range(count):
        rofw.mark(clause_state.unsatisfied, changed[index], bool(index >= satisfied_count))
    x[variable] = move.j
    return int(satisfied_count), int(count)


@rofw.kernel
def sample_unsatisfied_clause(clause_state: ClauseState, rng: rofw.Rng) -> Array:
    """Return the variables of a random unsatisfied clause, or none if all are satisfied."""
    unsatisfied, starts = clause_state.unsatisfied, clause_state.formula.starts
    if rofw.rarely(not unsatisfied.count.marked):
        return clause_state.variables[:0]
    clause = unsatisfied.members[np.uint64(rofw.below(rng, unsatisfied.count.marked))]
    variables: Array = clause_state.variables[
        np.uint64(starts[clause]) : np.uint64(starts[clause + 1])
    ]
    return variables


@rofw.kernel
def get_break_count(clause_state: ClauseState, x: Array, variable: int) -> int:
    return int(clause_state.breaks[np.uint64(variable)])


@rofw.kernel
def _update_make_counts(state: FocusedState, clause: int, increment: int) -> None:
    """Add `increment` to the make counts of the variables in `clause`, and update the conflicts."""
    (clause_state, make_counts), conflicts = state
    for literal in _get_literals(clause_state.formula, clause):
        make_counts[literal >> 1] += increment
        rofw.mark(conflicts.variables, literal >> 1, make_counts[literal >> 1] > 0)


@rofw.kernel
def reset_focused_state(state: FocusedState, x: Array) -> None:
    (clause_state, make_counts), conflicts = state
    reset_state(clause_state, x)
    make_counts[:] = conflicts.variables.count.marked = 0
    for clause in clause_state.unsatisfied.members[: clause_state.unsatisfied.count.marked]:
        _update_make_counts(state, clause, 1)


@rofw.kernel
def compute_focused_delta(state: FocusedState, x: Array, move: rofw.Move) -> int:
    clause_state, make_counts = state[0]
    return int(make_counts[move.i] - clause_state.breaks[move.i])


@rofw.kernel
def commit_focused_move(state: FocusedState, x: Array, move: rofw.Move) -> None:
    satisfied_count, count = commit_move(state[0][0], x, move)
    for index in range(count):
        _update_make_counts(state, state[0][0].changed[index], -1 if index < satisfied_count else 1)
