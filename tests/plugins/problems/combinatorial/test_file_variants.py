"""Less common forms of instance files give the right problem, or an error with the cause."""

import itertools
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import rofw

BIT_STRINGS = np.array(list(itertools.product((0, 1), repeat=3)))


def load_problem(name, file, text, **params):
    Path(file).write_text(text.replace("/", "\n") + "\n")
    return rofw.get_problem(name, file=file, **params)


@pytest.mark.parametrize("diagonal", [-1, 0])
def test_negative_sentinel_for_missing_edge_is_rejected(diagonal):
    matrix = np.array([[0, 5, -1, 5], [5, 0, 5, -1], [-1, 5, 0, 5], [5, -1, 5, 0]])
    np.fill_diagonal(matrix, diagonal)
    np.savetxt("t.csv", matrix, "%d", ",")
    for source, pair in (({"file": "t.csv"}, "1 to 3"), ({"distances": matrix}, "0 to 2")):
        with pytest.raises(rofw.InputError, match=f"city {pair} is -1, .* missing edge"):
            rofw.get_problem("tsp", **source)


def test_negated_distances_are_accepted():
    assert rofw.get_problem("tsp", distances=np.eye(3) - 1).evaluate([0, 1, 2]) == -3


@pytest.mark.parametrize(
    ("file", "separator"), [("t.txt", " "), ("t.csv", " "), ("t.csv", ","), ("t.csv", ".0,")]
)
@pytest.mark.parametrize(("vertex_count", "first"), [(6, 1), (6, 0), (9, 1)])
def test_first_row_counts_vertices_and_unweighted_edges(file, separator, vertex_count, first):
    rows = [(vertex_count, 15), *itertools.combinations(range(first, first + 6), 2)]
    problem = load_problem("maxcut", file, "/".join(f"{a}{separator}{b}" for a, b in rows))
    assert problem.evaluate([1] * 3 + [0] * (vertex_count - 3)) == 9


def test_counts_that_could_be_an_edge_or_are_wrong_are_rejected():
    with pytest.raises(rofw.InputError, match="line 1: this could be an edge, or count"):
        load_problem("maxcut", "t.csv", "4,2/1,2/2,3")
    with pytest.raises(
        rofw.InputError, match="line 1: the header declares 6 edges, but the file lists 5"
    ):
        load_problem("maxcut", "t.csv", "4,6/1,2/1,3/1,4/2,3/2,4")


@pytest.mark.parametrize(
    "text",
    [
        "from;to/North; East, South, West/East; North, South/South; North, East, West",
        "from;to/Ann;red, blue/Bob;blue, green",
        "from;to/1;2,3/2;3,4/3;4",
        "from,to/a,b c/b,c",
        "from,to/a,b|c/b,c",
    ],
)
def test_adjacency_lists_are_rejected(text):
    with pytest.raises(rofw.InputError, match=r"line 2: .* an adjacency list"):
        load_problem("coloring", "t.csv", text, colors=2)


def test_vertex_names_may_contain_commas_and_spaces():
    text = "from;to/Paris, Texas;Austin, Texas/Austin, Texas;New York/Paris;Paris, Texas"
    assert load_problem("maxcut", "t.csv", text).space.n == 4


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("From,To,Distance/a,b,1/b,c,2/c,a,4", (7, 7)),
        ("a,b,1/b,c,2/c,a,4/a,a,0", (7, 7)),
        ("km;origin;destination/1,5;a;b/2;b;c/4;c;a/10;b;a/20;c;b/40;a;c", (7.5, 70)),
    ],
)
def test_distances_may_be_listed_by_pair(text, lengths):
    problem = load_problem("tsp", "t.csv", text)
    assert (problem.evaluate([0, 1, 2]), problem.evaluate([2, 1, 0])) == lengths
    assert problem.names(np.arange(3)) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,b,1/b,c,2", "no row gives the distance from 'a' to 'c'"),
        ("a,b,1/b,a,2/b,c,2/a,c,3", "no row gives the distance from 'c' to 'a'"),
        ("a,b,1/a,b,2", "line 2: another row gives a different distance"),
    ],
)
def test_incomplete_or_conflicting_pairs_are_rejected(rows, cause):
    with pytest.raises(rofw.InputError, match=cause):
        load_problem("tsp", "t.csv", f"from,to,distance/{rows}")


@pytest.mark.parametrize(
    ("file", "text"),
    [("t.csv", "From,To,Distance/a,b,5/b,c,-2"), ("t.col", "p edge 3 2/e 1 2 5/e 2 3 -2")],
)
def test_edge_weights_count_for_maxcut_only(file, text):
    assert load_problem("maxcut", file, text).evaluate([0, 1, 0]) == 3
    assert load_problem("coloring", file, text, colors=2).evaluate([0, 0, 0]) == 2


@pytest.mark.parametrize("header", ["", "# vartype=BINARY/"])
def test_dimod_coo_text_is_a_qubo(header):
    problem = load_problem("qubo", "t.qubo", f"{header}0 1 2.000000/1 1 -1.500000/1 2 4.000000")
    expected = [2 * a * b - 1.5 * b + 4 * b * c for a, b, c in BIT_STRINGS]
    assert list(map(problem.evaluate, BIT_STRINGS)) == expected


def test_matrix_market_of_unsigned_integers():
    matrix = np.array([[0, 5, 0], [5, 0, 2], [0, 2, 0]], np.uint32)
    scipy.io.mmwrite("t.mtx", scipy.sparse.coo_array(matrix))
    assert rofw.get_problem("maxcut", file="t.mtx").evaluate([0, 1, 0]) == 7


@pytest.mark.parametrize(
    ("file", "text"), [("t.cnf", "p cnf 3 2/1 0/-2 3"), ("t.wcnf", "1 1 0/1 -2 3")]
)
def test_last_clause_needs_no_zero(file, text):
    problem = load_problem("maxsat", file, text)
    expected = [a + (not b or c) for a, b, c in BIT_STRINGS]
    assert list(map(problem.evaluate, BIT_STRINGS)) == expected


def test_zip_format_is_detected_from_contained_file_extension():
    Path("formula.wcnf").write_text("h 1 0\n5 -2 0\n")
    pd.DataFrame({"x": [0, 3, 3], "y": [0, 0, 4]}).to_excel("cities.xlsx", index=False)
    for name, archived_file, x, expected in (
        ("maxsat", "formula.wcnf", [1, 0], 5),
        ("tsp", "cities.xlsx", [0, 1, 2], 12),
    ):
        with zipfile.ZipFile("download.zip", "w") as archive:
            archive.write(archived_file)
        assert rofw.get_problem(name, file="download.zip").evaluate(x) == expected


def test_assumed_qubo_sense_is_reported():
    with pytest.warns(UserWarning, match=r"t\.txt: assumed sense=min.*MQLib"):
        assert load_problem("qubo", "t.txt", "2 2/1 1 3/1 2 -4").sense == "min"
    with warnings.catch_warnings(action="error"):
        assert rofw.get_problem("qubo", file="t.txt", sense="min").sense == "min"
