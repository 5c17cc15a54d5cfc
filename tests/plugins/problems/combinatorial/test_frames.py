"""An array, a data frame and a file of the same data give the same problem."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import rofw

NAMES = ["c", "a", "d", "b"]
MATRIX = np.array([[0, 1, 20, 300], [4, 0, 50, 600], [7, 80, 0, 900], [2, 30, 400, 0.0]])
BIT_STRINGS = np.array(list(itertools.product((0, 1), repeat=4)))


def assert_tour_lengths(problem, matrix):
    for order in itertools.permutations(range(len(matrix))):
        assert problem.evaluate(order) == matrix[order, np.roll(order, -1)].sum()


@pytest.mark.parametrize("labels", [NAMES, [2, 0, 3, 1], [30, 10, 40, 20]], ids=str)
def test_matrix_columns_are_matched_to_rows_by_label(labels):
    frame, order = pd.DataFrame(MATRIX, labels, labels).sort_index(), np.argsort(labels)
    expected = MATRIX[np.ix_(order, order)]
    for given in (frame, frame.astype(object), frame.rename_axis("name").reset_index()):
        tsp = rofw.get_problem("tsp", distances=given)
        assert_tour_lengths(tsp, expected)
        assert tsp.names(np.arange(4)) == list(map(str, sorted(labels)))
        qubo = rofw.get_problem("qubo", matrix=given)
        assert list(map(qubo.evaluate, BIT_STRINGS)) == [x @ expected @ x for x in BIT_STRINGS]


def test_matrix_with_unmatched_labels_is_rejected():
    with pytest.raises(rofw.InputError, match="row 3: a matrix needs a column for 'b'"):
        rofw.get_problem("tsp", distances=pd.DataFrame(MATRIX, NAMES, [*"cadz"]))


def test_array_may_have_a_blank_diagonal_and_triangle():
    upper = np.triu(MATRIX)
    blank = np.where(np.tri(4), np.nan, MATRIX)
    for given in (blank, pd.DataFrame(blank.T), np.ma.masked_equal(upper, 0)):
        assert_tour_lengths(rofw.get_problem("tsp", distances=given), upper + upper.T)


def test_latitude_and_longitude_give_great_circle_distances():
    frame = pd.DataFrame({"longitude": [0, -90, 17], "latitude": [0, 0, 90]}, ["A", "B", "Pole"])
    problem = rofw.get_problem("tsp", coordinates=frame, origin="Pole")
    assert problem.evaluate([2, 0, 1]) == pytest.approx(3 * 6371.0088 * math.pi / 2)
    assert problem.names(np.arange(3)) == ["A", "B", "Pole"]
    with pytest.raises(rofw.InputError, match="coordinates, row 2: a latitude must be at most"):
        rofw.get_problem("tsp", coordinates=frame + 1)


@pytest.mark.parametrize("header", [["id", "x", "y"], ["id", "east", "north"], [0, 1, 2]], ids=str)
def test_id_column_is_not_a_coordinate(header):
    ids = [*"abc"] if header[0] == 0 else [7, 9, 8]
    frame = pd.DataFrame(zip(ids, [0, 3, 3], [0, 0, 4], strict=True), [5, 3, 9], header)
    assert rofw.get_problem("tsp", coordinates=frame, origin=0).evaluate([0, 1, 2]) == 12


def test_edge_columns_are_found_by_label():
    edges = [(1, 2, 5), (2, 3, 7), (4, 3, 2)]
    frame = pd.DataFrame(edges, columns=["source", "target", "weight"]).iloc[::-1, ::-1]
    named = [("a", "b", 5), ("b", "c", 7), ("c", "d", 2)]
    for given in (frame, frame.to_records(index=False), named):
        maxcut, qubo = (rofw.get_problem(name, edges=given) for name in ("maxcut", "qubo"))
        coloring = rofw.get_problem("coloring", edges=given, colors=2)
        for x in BIT_STRINGS:
            assert maxcut.evaluate(x) == sum(w for a, b, w in edges if x[a - 1] != x[b - 1])
            assert qubo.evaluate(x) == sum(w * x[a - 1] * x[b - 1] for a, b, w in edges)
            assert coloring.evaluate(x) == sum(x[a - 1] == x[b - 1] for a, b, _ in edges)


def test_index_of_edge_ids_holds_no_vertices():
    frame = pd.DataFrame({"left": [*"ab"], "right": [*"bc"]}, pd.Index([7, 9], name="key"))
    assert rofw.get_problem("maxcut", edges=frame).evaluate([0, 1, 0]) == 2


def test_array_of_edges_listed_both_ways_counts_each_once():
    problem = rofw.get_problem("maxcut", edges=[[0, 1, 2], [1, 0, 2], [1, 2, 5], [2, 1, 5]])
    assert problem.evaluate([0, 1, 0]) == 7


def test_knapsack_values_are_matched_to_weights_by_index():
    items = pd.DataFrame({"value": [10, 1, 3], "weight": [2, 2, 4]}, ["tent", "pan", "axe"])
    for given in (
        {"weights": items["weight"], "values": items["value"].sort_values()},
        {"weights": items},
    ):
        problem = rofw.get_problem("knapsack", **given, capacity=4)
        assert (problem.evaluate([1, 0, 0]), problem.optimum) == (10, 11)
        assert problem.names(np.array([1, 0, 0]))[0] == "tent: 1"
    with pytest.raises(rofw.InputError, match="no row for the item 'axe'"):
        rofw.get_problem("knapsack", weights=items["weight"], values=items["value"][:2], capacity=4)


def test_knapsack_frame_has_a_column_for_each_objective():
    values = pd.DataFrame({"fun": [1, 2], "price": [30, 40]})
    params = {"weights": [1, 1], "capacity": 2, "objectives": ["price", "fun"]}
    assert list(rofw.get_problem("knapsack", values=values, **params).evaluate([1, 0])) == [30, 1]
