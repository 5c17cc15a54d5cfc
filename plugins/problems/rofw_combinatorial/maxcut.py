"""Maximum cut: the bipartition of a graph's vertices with the largest crossing weight."""

import rofw
from rofw import Array
from rofw_combinatorial.graphs.family import GraphFamily
from rofw_combinatorial.graphs.graph import MAX_DRAWN_EDGES, make_circular_layout


@rofw.kernel
def cut(end_values: Array, edge: int) -> int:
    """Return 1 if the edge's two ends differ. The name is the key in `Result.contributions`."""
    return int(end_values[0] ^ end_values[1])


class MaxCut(GraphFamily, name="maxcut", reproducible=True):
    """Partition a graph's vertices into two sets, maximizing the weight of the cut edges."""

    objective_label = "cut weight"

    def build(self) -> rofw.Problem:
        graph, names = self.load_graph(weighted=True)
        n, space = graph.vertex_count, rofw.Bits(graph.vertex_count)

        def draw_solution(x: Array) -> rofw.Picture:
            crossing = graph.edges[x[graph.edges[:, 0]] != x[graph.edges[:, 1]]]
            caption = f"{len(crossing):,} of {len(graph.edges):,} edges are cut"
            if len(graph.edges) > MAX_DRAWN_EDGES:
                return rofw.Grid(x, caption)
            points = make_circular_layout(n)[x.argsort(kind="stable").argsort()]
            return rofw.Drawing(points, graph.edges, crossing, x, caption)

        return rofw.Problem(
            rofw.Terms(cut, graph.edges, weight=graph.weights),
            space,
            "max",
            bound=float(graph.weights[graph.weights > 0].sum()),
            picture=draw_solution,
            names=names,
        )
