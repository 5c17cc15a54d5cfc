"""A formula in conjunctive normal form, as kernels read it."""

from typing import NamedTuple

import numpy as np

from rofw import Array


class Formula(NamedTuple):
    """The literal `2 * v + b` is true when variable v has the value b."""

    starts: Array  # of each clause in `literals`
    literals: Array
    occurrence_starts: Array  # of each literal in `occurrences`
    occurrences: Array  # the clauses that contain each literal
    tautologies: int  # the number of tautological clauses, which are omitted

    @classmethod
    def from_dimacs(cls, variable_count: int, signed: Array) -> "Formula":
        """Build from DIMACS literals: 1-based, negative if negated, and 0 after each clause."""
        ends = signed == 0
        clauses, signed = ends.cumsum()[~ends], signed[~ends]
        keys = np.sort(clauses * 2 * variable_count + 2 * (np.abs(signed) - 1) + (signed > 0))
        keys = keys[np.diff(keys, prepend=-1) > 0]  # several times faster than np.unique
        clauses, literals = np.divmod(keys, 2 * variable_count)
        is_tautology = np.zeros(ends.sum(), bool)
        is_tautology[clauses[1:][np.diff(keys >> 1) == 0]] = True
        lengths = np.bincount(clauses, minlength=len(is_tautology))[~is_tautology]
        literals = literals[~is_tautology[clauses]]
        clause_indices = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
        return cls(
            np.concatenate([[0], lengths.cumsum()]),
            literals.astype(np.uint32),
            np.concatenate([[0], np.bincount(literals, minlength=2 * variable_count).cumsum()]),
            clause_indices[literals.argsort(kind="stable")],
            int(is_tautology.sum()),
        )

    @property
    def variable_count(self) -> int:
        return len(self.occurrence_starts) // 2


def generate_random_formula(variable_count: int, clause_count: int, instance: int) -> Formula:
    """Return uniform random 3-SAT: min(3, `variable_count`) distinct variables per clause."""
    generator, chosen = np.random.default_rng(instance), np.zeros((clause_count, 0), np.int64)
    for taken in range(min(3, variable_count)):
        drawn = generator.integers(1, variable_count - taken + 1, clause_count)
        for earlier in np.sort(chosen).T:
            drawn += drawn >= earlier
        chosen = np.column_stack([chosen, drawn])
    signed = chosen * generator.choice([-1, 1], chosen.shape)
    return Formula.from_dimacs(variable_count, np.pad(signed, ((0, 0), (0, 1))).ravel())
