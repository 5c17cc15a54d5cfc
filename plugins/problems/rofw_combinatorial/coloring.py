"""Graph colouring with a given number of colours."""

from typing import NamedTuple

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial.focused_moves import (
    ConflictSet,
    get_conflicting_variables,
    make_focused_moves,
)
from rofw_combinatorial.graphs.family import GraphFamily
from rofw_combinatorial.graphs.graph import MAX_DRAWN_EDGES, Graph, make_circular_layout
from rofw_combinatorial.partitions import make_partition_crossover


class ColoringState(NamedTuple):
    graph: Graph
    neighbour_counts: Array  # [vertex, colour]: the number of neighbours with that colour
    changed: Array  # scratch buffer of vertices


@rofw.kernel
def count_conflicts(graph: Graph, x: Array) -> int:
    count = 0
    for edge in range(len(graph.edges)):
        count += x[graph.edges[edge, 0]] == x[graph.edges[edge, 1]]
    return count


@rofw.kernel
def reset_state(coloring: ColoringState, x: Array) -> None:
    coloring.neighbour_counts[:] = 0
    for edge in range(len(coloring.graph.edges)):
        first, second = coloring.graph.edges[edge, 0], coloring.graph.edges[edge, 1]
        coloring.neighbour_counts[first, x[second]] += 1
        coloring.neighbour_counts[second, x[first]] += 1


@rofw.kernel
def compute_delta(coloring: ColoringState, x: Array, move: rofw.Move) -> int:
    """Return the change in conflicts if vertex `move.i` takes the colour `move.j`."""
    return int(
        coloring.neighbour_counts[move.i, move.j] - coloring.neighbour_counts[move.i, x[move.i]]
    )


@rofw.kernel
def commit_move(coloring: ColoringState, x: Array, move: rofw.Move) -> None:
    graph, old, new = coloring.graph, np.uint64(x[move.i]), np.uint64(move.j)
    for other in graph.neighbours[graph.starts[move.i] : graph.starts[move.i + 1]]:
        coloring.neighbour_counts[other, old] -= 1
        coloring.neighbour_counts[other, new] += 1
    x[move.i] = move.j


@rofw.kernel
def reset_focused_state(state: tuple[ColoringState, ConflictSet], x: Array) -> None:
    """Recompute the neighbour counts and the set of conflicting vertices for `x`."""
    coloring, conflicts = state
    reset_state(coloring, x)
    for vertex in range(x.size):
        rofw.mark(conflicts.variables, vertex, coloring.neighbour_counts[vertex, x[vertex]] > 0)


@rofw.kernel
def compute_focused_delta(
    state: tuple[ColoringState, ConflictSet], x: Array, move: rofw.Move
) -> int:
    return compute_delta(state[0], x, move)


@rofw.kernel
def commit_focused_move(
    state: tuple[ColoringState, ConflictSet], x: Array, move: rofw.Move
) -> None:
    """Apply `move`, and update the conflict set for the neighbours of the old or new colour."""
    (coloring, conflicts), old, count = state, x[move.i], np.uint64(0)
    commit_move(coloring, x, move)
    rofw.mark(conflicts.variables, move.i, coloring.neighbour_counts[move.i, move.j] > 0)
    graph, changed = coloring.graph, coloring.changed
    for other in graph.neighbours[graph.starts[move.i] : graph.starts[move.i + 1]]:
        changed[count] = other  # branchless append: a branch would be unpredictable
        count += np.uint64((x[other] == old) | (x[other] == move.j))
    for other in changed[:count]:
        rofw.mark(
            conflicts.variables, other, coloring.neighbour_counts[other, np.uint64(x[other])] > 0
        )


@rofw.kernel
def get_conflicts_by_colour(state: tuple[ColoringState, ConflictSet], vertex: int) -> Array:
    """Return, for each colour, the number of conflicts that `vertex` would have with it."""
    neighbours: Array = state[0].neighbour_counts[np.uint64(vertex)]
    return neighbours


class Coloring(GraphFamily, name="coloring", reproducible=True):
    """Colour a graph's vertices so that as few edges as possible join two of one colour.

    A generated graph has a planted colouring without conflicts.
    """

    objective_label = "conflicting edges"
    extensions = (".col",)

    colors: int = rofw.param(low=1, high=100_000, help="The number of colours to use.")

    def build(self) -> rofw.Problem:
        graph, names = self.load_graph(weighted=False, class_count=self.colors)
        n, colors = graph.vertex_count, self.colors
        rofw.check_memory("the table of vertices and colours", 4 * n * colors)

        def make_state() -> ColoringState:
            return ColoringState(graph, np.zeros((n, colors), np.int32), np.zeros(n, np.uint32))

        def draw_solution(x: Array) -> rofw.Picture:
            conflicting_edges = graph.edges[x[graph.edges[:, 0]] == x[graph.edges[:, 1]]]
            caption = f"{len(conflicting_edges)} of {len(graph.edges)} edges are in conflict"
            drawn_edges = graph.edges if len(graph.edges) <= MAX_DRAWN_EDGES else None
            return rofw.Drawing(make_circular_layout(n), drawn_edges, conflicting_edges, x, caption)

        space = rofw.Integers(n, colors)
        delta = rofw.Delta(
            compute_delta, reset=reset_state, commit=commit_move, state=make_state, exact=True
        )
        focused_delta = rofw.Delta(
            compute_focused_delta, reset=reset_focused_state, commit=commit_focused_move, exact=True
        )
        if np.diff(graph.starts).max() < 2**21:
            table = rofw.ConflictTable(get_conflicting_variables, get_conflicts_by_colour)
            focused_delta = attrs.evolve(focused_delta, conflict_table=table)
        return rofw.Problem(
            count_conflicts,
            space,
            "min",
            optimum=0 if self.n else None,
            bound=0,
            data=graph,
            deltas={"set": delta},
            moves={
                "one": space.moves["one"],
                "focused": make_focused_moves(space, make_state, focused_delta),
            },
            crossovers={"partition": make_partition_crossover(n, colors)},
            picture=draw_solution,
            names=names,
        )
