"""The QUBO's parameters, and its terms."""

import warnings
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial import frames, naming
from rofw_combinatorial.graphs.edge_frames import read_edge_cells
from rofw_combinatorial.graphs.graph import MAX_DRAWN_EDGES, MAX_EDGES, Graph, make_circular_layout
from rofw_combinatorial.qubo.entries import (
    QuboEntries,
    from_edges,
    from_matrix,
    generate_random_entries,
)
from rofw_combinatorial.qubo.files import read_entries
from rofw_combinatorial.qubo.table import read_entry_list, read_table
from rofw_combinatorial.sources import select_source


# These two kernels' names are the keys of `Result.contributions`.
@rofw.kernel
def linear(bit: Array, variable: int) -> int:
    return int(bit[0])


@rofw.kernel
def quadratic(bits: Array, pair: int) -> int:
    return int(bits[0] & bits[1])


class Qubo(rofw.ProblemFamily, name="qubo", reproducible=True):
    """Minimize the quadratic form x'Qx over bit vectors x."""

    objective_label = "energy"
    extensions = (".qubo",)

    sources: ClassVar = {
        "file": ("instance",),
        "matrix": (),
        "edges": (),
        "n": ("degree", "instance"),
    }

    file: Path | None = rofw.param(
        None, file=True, help="A qbsolv, Biq Mac, OR-Library or MatrixMarket file, or a table."
    )
    matrix: Any = rofw.param(None, help="Q: dense, sparse or a data frame. Both triangles count.")
    edges: Any = rofw.param(
        None, help="Rows of i, j and a weight, numbered from 0, or a data frame."
    )
    n: int | None = rofw.param(
        None, low=1, high=rofw.MOST_VARIABLES, help="Generate a problem of this many variables."
    )
    degree: float = rofw.param(
        4.0,
        low=0,
        high=rofw.MOST_VARIABLES,
        help="The mean number of couplings per generated variable.",
    )
    instance: int = rofw.param(
        0,
        ordered=False,
        low=0,
        help="The seed of a generated problem, or the 1-based number in an OR-Library file.",
    )
    sense: Literal["min", "max"] | None = rofw.param(
        None, help="Whether to minimize or maximize. By default min."
    )

    def _load_entries(self) -> QuboEntries:
        source = select_source(self)
        if self.file:
            return read_entries(self.file, self.sense, self.instance or None)
        if self.n:
            return generate_random_entries(self.n, self.degree, self.instance)
        if source == "edges":
            cells = read_edge_cells(self.edges)
            return from_edges(self.edges) if cells is None else read_entry_list(cells)
        if (frame := frames.to_frame(self.matrix)) is None:
            return from_matrix(self.matrix)
        if not frames.is_numeric_matrix(frame):
            return read_table(frames.read_frame_cells("matrix", frame, MAX_EDGES))
        matrix, names = frames.align_matrix("matrix", frame)
        return from_matrix(matrix)._replace(names=names)

    def build(self) -> rofw.Problem:
        entries = self._load_entries()
        n = entries.variable_count
        pairs = entries.pairs
        weights = entries.weights
        names = entries.names
        if entries.is_sense_ambiguous and self.sense is None:
            warnings.warn(
                f"{self.file}: assumed sense=min, since the format does not give the sense. "
                "Biq Mac's instances are minimized; give sense=max for MQLib's or OR-Library's.",
                stacklevel=1,
            )
        self.sense = self.sense or "min"
        is_diagonal = pairs[:, 0] == pairs[:, 1]
        diagonal = np.bincount(pairs[is_diagonal, 0], weights[is_diagonal], n)
        graph = Graph.from_pairs(n, pairs, weights)
        edges, couplings = graph.edges[graph.weights != 0], graph.weights[graph.weights != 0]
        del graph  # free its adjacency arrays before the terms are built
        terms = rofw.Terms(linear, np.arange(n).reshape(n, 1), weight=diagonal)
        terms += rofw.Terms(quadratic, edges, weight=couplings)
        coefficients = np.append(diagonal, couplings)

        def draw_solution(x: Array) -> rofw.Picture:
            caption = f"{np.count_nonzero(x):,} of {n:,} bits are set"
            if max(n, len(edges)) > MAX_DRAWN_EDGES:
                return rofw.Grid(x, caption)
            return rofw.Drawing(
                make_circular_layout(n), edges, edges[x[edges].all(axis=1)], x, caption
            )

        return rofw.Problem(
            terms,
            rofw.Bits(n),
            self.sense,
            bound=float(
                coefficients[coefficients < 0 if self.sense == "min" else coefficients > 0].sum()
            ),
            picture=draw_solution,
            names=naming.make_vector_formatter(names) if self.file or names is not None else None,
        )
