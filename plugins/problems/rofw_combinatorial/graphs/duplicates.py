"""Edges that a file lists more than once, which matters where their weights count."""

from collections.abc import Callable

import numpy as np

from rofw import Array, Line
from rofw_combinatorial.graphs.graph import Graph, encode_edges
from rofw_combinatorial.tokens import find_first_duplicate


def build_deduplicated_graph(
    vertex_count: int, pairs: Array, weights: Array | None, locate_row: Callable[[int], Line]
) -> Graph:
    """Build a graph whose edges are all listed once, or all in both directions with one weight.

    Reject any other duplicate, at the line that `locate_row` gives.
    """
    rows = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
    keys = encode_edges(vertex_count, pairs[rows])
    if (duplicate := find_first_duplicate(keys)) is not None:
        if (one_way := find_one_way_rows(vertex_count, pairs, weights)) is None:
            earlier = locate_row(rows[(keys == keys[duplicate]).argmax()]).location
            raise locate_row(rows[duplicate]).error(
                f"this edge is also on {earlier}, so it could count once or twice. "
                "List each edge once, or all of them both ways with one weight."
            )
        rows = one_way
    return Graph.from_pairs(vertex_count, pairs[rows], None if weights is None else weights[rows])


def find_one_way_rows(vertex_count: int, pairs: Array, weights: Array | None) -> Array | None:
    """Return one row for each edge, if every edge is listed both ways with one weight."""
    keys = encode_edges(vertex_count, pairs)
    directions = map(np.flatnonzero, (pairs[:, 0] < pairs[:, 1], pairs[:, 0] > pairs[:, 1]))
    forward, backward = (rows[keys[rows].argsort()] for rows in directions)
    is_mirrored = (
        np.array_equal(keys[forward], keys[backward])
        and find_first_duplicate(keys[forward]) is None
        and (weights is None or np.array_equal(weights[forward], weights[backward]))
    )
    return forward if is_mirrored else None
