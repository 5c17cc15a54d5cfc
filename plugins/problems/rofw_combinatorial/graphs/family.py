"""The parameters that problems on graphs share."""

from pathlib import Path
from typing import Any, ClassVar

import rofw
from rofw_combinatorial import naming
from rofw_combinatorial.graphs.duplicates import find_one_way_rows
from rofw_combinatorial.graphs.edge_frames import read_edge_cells
from rofw_combinatorial.graphs.edge_list import read_edge_list
from rofw_combinatorial.graphs.files import read_graph
from rofw_combinatorial.graphs.graph import Graph, generate_planted_graph
from rofw_combinatorial.sources import select_source, to_finite_array


class GraphFamily(rofw.ProblemFamily):
    sources: ClassVar = {"file": (), "edges": (), "n": ("degree", "instance")}

    file: Path | None = rofw.param(
        None, file=True, help="A DIMACS, Gset or MatrixMarket graph, or a table of edges."
    )
    edges: Any = rofw.param(
        None, help="Pairs of 0-based vertices, or a data frame. For maxcut, each may have a weight."
    )
    n: int | None = rofw.param(
        None, low=1, high=rofw.MOST_VARIABLES, help="Generate a graph of this many vertices."
    )
    degree: float = rofw.param(
        4.0, low=0, high=rofw.MOST_VARIABLES, help="The generated graph's mean degree."
    )
    instance: int = rofw.param(0, ordered=False, low=0, help="The seed of the generated graph.")

    def load_graph(
        self, weighted: bool, class_count: int | None = None
    ) -> tuple[Graph, naming.SolutionFormatter | None]:
        """Return the graph and its formatter. A generated graph is `class_count`-colourable."""
        select_source(self)
        if self.file:
            graph, names = read_graph(self.file, weighted)
            return graph, naming.make_vector_formatter(names)
        if self.n:
            return generate_planted_graph(
                self.n, self.degree, class_count or self.n, self.instance
            ), None
        if (cells := read_edge_cells(self.edges)) is not None:
            graph, names = read_edge_list(cells, weighted)
            return graph, naming.make_vector_formatter(names)
        rows = to_finite_array("edges", self.edges, 2)
        pairs, width = rows[:, :2], rows.shape[1]
        valid = (pairs >= 0) & (pairs < rofw.MOST_VARIABLES) & (pairs % 1 == 0)
        if not (2 <= width <= (3 if weighted else 2) and valid.all()):
            extra = ", all with a weight or all without" if weighted else ""
            raise rofw.InputError(f"edges must be pairs of vertex numbers, from 0{extra}")
        vertex_count = int(pairs.max()) + 1
        if width == 2:
            return Graph.from_pairs(vertex_count, pairs), None
        if (one_way := find_one_way_rows(vertex_count, pairs, rows[:, 2])) is not None:
            rows = rows[one_way]
        return Graph.from_pairs(vertex_count, rows[:, :2], rows[:, 2]), None
