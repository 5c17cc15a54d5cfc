"""Instances as pandas, NumPy, SciPy, R and networkx write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import rofw

POINTS = np.random.default_rng(0).random((6, 3)) * 50
DISTANCES = np.random.default_rng(0).random((6, 6)) * (1 - np.eye(6))
EDGES = np.array([[1, 2, 2.5], [0, 1, 3], [2, 3, -1.25], [3, 0, 4], [4, 2, 7]])


def write_like_r(path, array, separator=" "):
    header = (['""'] if separator == "," else []) + [f'"V{i + 1}"' for i in range(array.shape[1])]
    rows = [[f'"{i}"', *(f"{v:.15g}" for v in row)] for i, row in enumerate(array, start=1)]
    Path(path).write_text("\n".join(separator.join(row) for row in [header, *rows]))


WRITERS = {
    "plain.csv": lambda path, a: pd.DataFrame(a).to_csv(path, index=False),
    "indexed.csv": lambda path, a: pd.DataFrame(a).to_csv(path),
    "indexed.tsv": lambda path, a: pd.DataFrame(a).to_csv(path, sep="\t"),
    "german.csv": lambda path, a: pd.DataFrame(a).to_csv(path, sep=";", decimal=","),
    "indexed.xlsx": lambda path, a: pd.DataFrame(a).to_excel(path),
    "numpy.txt": np.savetxt,
    "prose.txt": lambda path, a: np.savetxt(path, a, header="my data"),
    "r.txt": write_like_r,
    "r.csv": lambda path, a: write_like_r(path, a, ","),
}


def evaluate_tours(problem):
    return [problem.evaluate(x) for x in ([0, 1, 2, 3, 4, 5], [3, 1, 5, 0, 2, 4])]


def evaluate_cuts(problem):
    return [problem.evaluate(x) for x in np.tri(problem.space.n)]


def write_file(file, text):
    Path(file).write_text(text.replace("/", "\n"), encoding="utf-8")
    return file


@pytest.mark.parametrize("file", WRITERS)
@pytest.mark.parametrize(
    ("source", "array"),
    [("coordinates", POINTS[:, :2]), ("coordinates", POINTS), ("distances", DISTANCES)],
)
def test_exported_tsp_array_matches_original(file, source, array):
    WRITERS[file](file, array)
    expected = evaluate_tours(rofw.get_problem("tsp", **{source: array}))
    assert evaluate_tours(rofw.get_problem("tsp", file=file)) == pytest.approx(expected)


@pytest.mark.parametrize("file", WRITERS)
@pytest.mark.parametrize("array", [EDGES, EDGES[:, :2].astype(int)])
def test_exported_edge_array_matches_original(file, array):
    WRITERS[file](file, array)
    problem = rofw.get_problem("maxcut", file=file)
    assert evaluate_cuts(problem) == evaluate_cuts(rofw.get_problem("maxcut", edges=array))
    assert problem.names(np.zeros(5, int)) == [f"{vertex}: 0" for vertex in range(5)]


def test_header_is_read_from_comment():
    np.savetxt("a.txt", [[0, 0], [90, 0]], header="lon lat")
    assert rofw.get_problem("tsp", file="a.txt").evaluate([0, 1]) == pytest.approx(20015.1, 1e-5)
    np.savetxt("a.txt", [[4, 3], [2, 5], [3, 1]], "%d", header="weight value")
    assert rofw.get_problem("knapsack", file="a.txt", capacity=5).optimum == 6
    np.savetxt("a.txt", EDGES[:, ::-1], header="weight to from")
    assert evaluate_cuts(rofw.get_problem("maxcut", file="a.txt")) == [7, 6.5, 9.75, 7, 0]
    np.savetxt("a.txt", DISTANCES, header="A B C D E F")
    assert rofw.get_problem("tsp", file="a.txt").names(np.arange(6)) == list("ABCDEF")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,1/1,2", [1, 1, 0]),
        ("0 1/1 2", [1, 1, 0]),
        ("0,1,2/1,2,5", [2, 5, 0]),
        ("0,1,2/1,2,2.5", [2, 2.5, 0]),
        ("0,1,2/1,2,2.5/2,3,3.0", [2.5, 3, 0]),
        ("0,1/a,b/b,c", [1, 1, 0]),
        ("0 1 {}/1 2 {}", [1, 1, 0]),
        ("a b {}/b c {'color': 'dark red', 'weight': 2.5}", [1, 2.5, 0]),
        ("0,1,{'weight': 3}/1,2,{'weight': np.float64(-1.5)}", [3, -1.5, 0]),
        ("0 1 3/1 2 2.5", [3, 2.5, 0]),
        ("0,1.0/1,2.0", [1, 1, 0]),
        ("a,é/e\u0301,a b/a b,a", [2, 2, 0]),
        ("% sym unweighted/% 2 3 3/1 2/#3 4/2 3", [1, 1, 0]),
        ("# Nodes: 3 Edges: 4/# FromNodeId\tToNodeId/0\t1/1\t0/1\t2/2\t1", [1, 1, 0]),
        ("weight,a,b/5,1,2/4,2,3", [5, 4, 0]),
        ("id,a,b,km/1,7,8,5/2,8,9,4", [5, 4, 0]),
        ("from,to,weight,weight limit/a,b,2,9/b,c,3,9", [2, 3, 0]),
    ],
)
def test_edge_list_variants_give_expected_cuts(text, expected):
    assert evaluate_cuts(rofw.get_problem("maxcut", file=write_file("a.txt", text))) == expected
    assert rofw.get_problem("coloring", file="a.txt", colors=2).space.n == 3


def test_networkx_attribute_is_not_executed():
    with pytest.raises(rofw.InputError, match="line 2: a weight must be a number"):
        rofw.get_problem("maxcut", file=write_file("a.txt", "0 1 {}/1 2 {'weight': 1+2}"))


@pytest.mark.parametrize("symmetry", ["symmetric", "general"])
@pytest.mark.parametrize("form", ["real", "pattern", "dense", "triangle"])
def test_matrix_market_keeps_isolated_vertex(symmetry, form):
    first, second = np.sort(EDGES[:, :2].astype(int)).T
    lower = scipy.sparse.coo_array((EDGES[:, 2], (second, first)), (6, 6))
    matrix = {"dense": (lower + lower.T).toarray(), "triangle": lower}.get(form, lower + lower.T)
    scipy.io.mmwrite("a.mtx", matrix, field=form if form == "pattern" else None, symmetry=symmetry)
    expected = [2, 2, 3, 1, 0, 0] if form == "pattern" else [7, 6.5, 9.75, 7, 0, 0]
    assert evaluate_cuts(rofw.get_problem("maxcut", file="a.mtx")) == expected
    assert rofw.get_problem("coloring", file="a.mtx", colors=2).evaluate([0] * 6) == 5
