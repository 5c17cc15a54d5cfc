"""Graphs in compressed sparse row form, random graphs, and a layout for drawing."""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

MAX_EDGES = 50_000_000
MAX_DRAWN_EDGES = 200


class Graph(NamedTuple):
    """Vertex v's neighbours are `neighbours[starts[v]:starts[v + 1]]`."""

    edges: Array
    weights: Array
    starts: Array
    neighbours: Array

    @classmethod
    def from_pairs(cls, vertex_count: int, pairs: Array, weights: Array | None = None) -> "Graph":
        """Build a simple graph: drop self-loops, and merge parallel edges by adding weights."""
        is_not_loop = pairs[:, 0] != pairs[:, 1]
        keys, edge_indices = np.unique(
            encode_edges(vertex_count, pairs[is_not_loop]), return_inverse=True
        )
        summed = (
            np.ones(len(keys))
            if weights is None
            else np.bincount(edge_indices, weights[is_not_loop])
        )
        edges, summed = _decode_edges(vertex_count, keys), summed.astype(float)
        ends = edges.T.ravel()
        starts = np.concatenate([[0], np.bincount(ends, minlength=vertex_count).cumsum()])
        order = ends.argsort(kind="stable")
        neighbours = edges[:, ::-1].T.ravel()[order]
        return cls(edges, summed, starts, neighbours)

    @property
    def vertex_count(self) -> int:
        return len(self.starts) - 1


def encode_edges(vertex_count: int, pairs: Array) -> Array:
    """Return an integer key for each of `pairs` that does not depend on its direction."""
    first, second = pairs.astype(np.int64).T
    keys: Array = np.minimum(first, second) * vertex_count + np.maximum(first, second)
    return keys


def _decode_edges(vertex_count: int, keys: Array) -> Array:
    return np.column_stack(np.divmod(keys, vertex_count)).astype(np.uint32)


def generate_planted_graph(n: int, degree: float, class_count: int, instance: int) -> Graph:
    """Return a random graph with no edge inside any of `class_count` equally large classes."""
    edge_count = min(
        round(n * degree / 2), _count_pairs(n) - _count_pairs_within_classes(n, class_count)
    )
    if edge_count > MAX_EDGES:
        raise rofw.InputError(f"{edge_count:,} edges are over the limit of {MAX_EDGES:,}")
    generator = np.random.default_rng(instance)
    planted_classes, keys = generator.permutation(n) % class_count, np.zeros(0, np.int64)
    while len(keys) < edge_count:
        pairs = generator.integers(n, size=(2 * edge_count, 2))
        keys = np.union1d(
            keys,
            encode_edges(n, pairs[planted_classes[pairs[:, 0]] != planted_classes[pairs[:, 1]]]),
        )
    return Graph.from_pairs(n, generator.permutation(_decode_edges(n, keys))[:edge_count])


def _count_pairs(n: int) -> int:
    return n * (n - 1) // 2


def _count_pairs_within_classes(n: int, class_count: int) -> int:
    size, larger = divmod(n, class_count)
    return larger * _count_pairs(size + 1) + (class_count - larger) * _count_pairs(size)


def make_circular_layout(vertex_count: int) -> Array:
    angles = np.linspace(0, 2 * np.pi, vertex_count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])
