"""A square matrix in a MatrixMarket file, and the graph whose adjacency matrix it is.

SciPy's reader silently parses a weight of 1,5 as 1, so this module reuses the Gset row parser.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rofw import Array, Line
from rofw_combinatorial.graphs.duplicates import build_deduplicated_graph
from rofw_combinatorial.graphs.graph import MAX_EDGES, Graph
from rofw_combinatorial.graphs.numbered import parse_sizes, read_edge_rows
from rofw_combinatorial.sections import Section, compile_line_pattern
from rofw_combinatorial.tokens import MAX_MAGNITUDE, Tokens

BANNER = compile_line_pattern(r"%%? ?MatrixMarket[ \t]+matrix\b(.*)")
_SUPPORTED_QUALIFIERS = (
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "pattern"),
    ("general", "symmetric"),
)


class CoordinateMatrix(NamedTuple):
    """A matrix's entries as the file lists them. A pattern has no weights."""

    size: int
    pairs: Array
    weights: Array | None
    locate_row: Callable[[int], Line]
    symmetric: bool


def read_graph(file: Section, qualifiers: str, weighted: bool) -> Graph:
    matrix = read_matrix(file, qualifiers, "a graph")
    vertex_count, pairs, weights = matrix.size, matrix.pairs, matrix.weights
    if weighted:
        return build_deduplicated_graph(vertex_count, pairs, weights, matrix.locate_row)
    return Graph.from_pairs(vertex_count, pairs if weights is None else pairs[weights != 0])


def read_matrix(file: Section, qualifiers: str, description: str) -> CoordinateMatrix:
    """Read the matrix from `file`, which starts at the banner. `qualifiers` end that line."""
    words = qualifiers.lower().split()
    if len(words) != 3 or not all(
        word in known for word, known in zip(words, _SUPPORTED_QUALIFIERS, strict=True)
    ):
        cause = f"{description} is a real, integer or pattern matrix that is general or symmetric"
        raise file.get_first_line().error(f"{cause}, not {qualifiers.strip()!r:.60}")
    layout, field, symmetry = words
    header, body = file.skip_comments().get_first_line(), file.skip_comments().skip_first_line()
    if len(header.words) != (2 if layout == "array" else 3) or len({*header.words[:2]}) != 1:
        raise header.error("this line must give the size of a square matrix")
    if layout == "array":
        return _read_dense_matrix(header, body, symmetry == "symmetric")
    vertex_count, declared_count = parse_sizes(header, *header.words[1:])
    rows, pairs, weights = read_edge_rows(
        header, body, vertex_count, declared_count, field != "pattern"
    )
    return CoordinateMatrix(vertex_count, pairs, weights, rows.locate_row, symmetry == "symmetric")


def _read_dense_matrix(header: Line, body: Section, symmetric: bool) -> CoordinateMatrix:
    """Read the `array` layout: column-major, and only the lower triangle if `symmetric`."""
    n = header.whole(header.words[0], "the size", 1, math.isqrt(MAX_EDGES))
    expected_count = n * (n + 1) // 2 if symmetric else n * n
    tokens = Tokens(body, expected_count)
    tokens.require_width(1, "an entry is one number")
    if len(tokens) != expected_count:
        raise header.error(
            f"the header declares {expected_count:,} entries, not "
            f"{tokens.format_count(len(tokens))}"
        )
    entries = tokens.get_floats("a weight", -MAX_MAGNITUDE, MAX_MAGNITUDE)
    rows = np.flatnonzero(entries)
    ends = [side[rows] for side in np.triu_indices(n)] if symmetric else np.divmod(rows, n)
    pairs = np.column_stack(ends)
    return CoordinateMatrix(
        n, pairs, entries[rows], lambda row: tokens.locate_row(rows[row]), symmetric
    )
