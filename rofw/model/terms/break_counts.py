"""Break counts of constraint terms on bits, which are computed from a `TermCache`."""

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.primitives import call_by_pointer
from rofw.jit.random import Rng, below
from rofw.model.spaces.moves import BreakCounts
from rofw.model.terms.cache import TermCache
from rofw.model.terms.layout import END, START
from rofw.utils.containers import Array


@kernel
def sample_violated_term(term_cache: TermCache, rng: Rng) -> Array:
    """Return the variables of a random violated constraint, or none if all are satisfied."""
    constraints, violated = term_cache.constraints, term_cache.violated
    if not violated.count.marked:
        return constraints.variables[:0]
    row = constraints.rows[violated.members[below(rng, violated.count.marked)]]
    return constraints.variables[row[START] : row[END]]


@kernel
def compute_break_count(term_cache: TermCache, x: Array, i: int) -> int:
    """Return the number of satisfied constraints that flipping bit `i` would violate."""
    constraints, scalars, count = term_cache.constraints, term_cache.scalars, 0
    terms = constraints.terms_by_variable
    term_cache.x[i] = 1 - x[i]
    for t in terms.entries[terms.starts[i] : terms.starts[i + 1]]:
        if constraints.values[t] == 0:
            value = call_by_pointer(constraints.term_pointer, 0.0, (np.int64(t),))
            count += abs(value) > scalars.tolerance if t >= scalars.first_equality else value > 0
    term_cache.x[i] = x[i]
    return count


TERM_BREAK_COUNTS = BreakCounts(sample_violated_term, compute_break_count)
