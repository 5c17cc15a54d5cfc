"""Parsing for formats that declare their vertex and edge counts, and number their vertices."""

from collections.abc import Callable

import numpy as np

import rofw
from rofw import Array, Line
from rofw_combinatorial.graphs.graph import MAX_EDGES
from rofw_combinatorial.sections import Section
from rofw_combinatorial.tokens import MAX_MAGNITUDE, Tokens


def parse_sizes(header: Line, vertices: str, edges: str) -> tuple[int, int]:
    return (
        header.whole(vertices, "the number of vertices", 1, rofw.MOST_VARIABLES),
        header.whole(edges, "the number of edges", 0, MAX_EDGES),
    )


def read_edge_rows(
    header: Line,
    body: Section,
    vertex_count: int,
    declared_count: int,
    has_weights: bool = True,
    first_vertex: int = 1,
    clean: Callable[[str], str] = str,
) -> tuple[Tokens, Array, Array | None]:
    """Return the tokens, 0-based vertex pairs and weights. The file counts from `first_vertex`."""
    width = 3 if has_weights else 2
    tokens = Tokens(body, width * declared_count, clean)
    cause = "an edge is two vertices and a weight" if has_weights else "an edge is two vertices"
    tokens.require_width(width, cause)
    if tokens.row_count != declared_count:
        listed = tokens.format_count(tokens.row_count)
        raise header.error(
            f"the header declares {declared_count:,} edges, but the file lists {listed}"
        )
    last_vertex = first_vertex + vertex_count - 1
    ends = [
        tokens.get_integers("a vertex", first_vertex, last_vertex, np.s_[end::width]) - first_vertex
        for end in (0, 1)
    ]
    weights = (
        tokens.get_floats("a weight", -MAX_MAGNITUDE, MAX_MAGNITUDE, np.s_[2::3])
        if has_weights
        else None
    )
    return tokens, np.column_stack(ends), weights
