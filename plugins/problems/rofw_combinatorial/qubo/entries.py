"""The entries of Q, from arrays, from a file's rows, or at random."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import rofw
from rofw import Array, Line
from rofw_combinatorial.graphs.duplicates import build_deduplicated_graph
from rofw_combinatorial.graphs.graph import MAX_EDGES, generate_planted_graph
from rofw_combinatorial.sources import to_finite_array
from rofw_combinatorial.tokens import find_first_duplicate


class QuboEntries(NamedTuple):
    """Each pair i, j adds its weight times `x[i] * x[j]`. Without `names`, a file counts from 1."""

    variable_count: int
    pairs: Array
    weights: Array
    names: Array | None = None
    is_sense_ambiguous: bool = False


def from_matrix(given: Any) -> QuboEntries:
    if getattr(getattr(given, "dtype", None), "kind", "") == "c":
        raise rofw.InputError("matrix must be real, not complex")
    is_sparse = hasattr(given, "tocoo")
    matrix: Any = given.tocoo() if is_sparse else to_finite_array("matrix", given, 2)
    n = matrix.shape[0]
    if matrix.shape != (n, n) or not 0 < n <= rofw.MOST_VARIABLES:
        cause = f"matrix must be square, with 1 to {rofw.MOST_VARIABLES:,} rows"
        raise rofw.InputError(f"{cause}, not of shape {matrix.shape}")
    if (count := matrix.nnz if is_sparse else np.count_nonzero(matrix)) > MAX_EDGES:
        raise rofw.InputError(f"{count:,} entries are over the limit of {MAX_EDGES:,}")
    if not is_sparse:
        return QuboEntries(n, np.argwhere(matrix), matrix[matrix != 0])
    weights = to_finite_array("matrix.data", matrix.data, 1) if count else np.zeros(0)
    return QuboEntries(n, np.column_stack(matrix.coords), weights)


def from_edges(given: ArrayLike) -> QuboEntries:
    rows = to_finite_array("edges", given, 2)
    pairs = rows[:, :2]
    valid = (pairs >= 0) & (pairs < rofw.MOST_VARIABLES) & (pairs % 1 == 0)
    if rows.shape[1] != 3 or not valid.all():
        raise rofw.InputError("edges must be rows of two variables' numbers, from 0, and a weight")
    return QuboEntries(int(pairs.max()) + 1, pairs.astype(np.int64), rows[:, 2])


def from_rows(
    n: int, pairs: Array, weights: Array, locate_row: Callable[[int], Line], symmetric: bool = False
) -> QuboEntries:
    """Return the entries, and reject duplicates. If `symmetric`, (i, j) also implies (j, i)."""
    keys = pairs[:, 0] * n + pairs[:, 1]
    if (duplicate := find_first_duplicate(keys)) is not None:
        earlier = locate_row(int((keys == keys[duplicate]).argmax())).location
        cause = f"this entry is also on {earlier}, so it could replace that one or add to it"
        raise locate_row(duplicate).error(f"{cause}. List each entry once.")
    if not symmetric:
        return QuboEntries(n, pairs, weights)
    graph = build_deduplicated_graph(n, pairs, weights, locate_row)
    diagonal = pairs[:, 0] == pairs[:, 1]
    pairs = np.concatenate([pairs[diagonal], graph.edges])
    return QuboEntries(n, pairs, np.append(weights[diagonal], 2 * graph.weights))


def generate_random_entries(n: int, degree: float, instance: int) -> QuboEntries:
    """Return a full diagonal and random couplings, with non-zero integer weights within ±100."""
    diagonal = np.arange(n).repeat(2).reshape(n, 2)
    pairs = np.concatenate([diagonal, generate_planted_graph(n, degree, n, instance).edges])
    weights = np.random.default_rng([instance, 1]).integers(-100, 100, len(pairs))
    return QuboEntries(n, pairs, weights + (weights >= 0.0))
