"""Every source of a QUBO gives x'Qx, and ambiguous files are rejected with their line."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import rofw

Q = np.array([[-3, 4, 0, 1], [2, -5, 0, 0], [0, -8, 1.5, 0], [-1, 0, 3, 0]])
EDGES = [[i, j, Q[i, j]] for i, j in np.argwhere(Q)]
SMALL = np.array([[-1, 4, 0], [0, 2, -6], [0, 0, 3]])


def load_problem(text, file="a.txt", **params):
    Path(file).write_text(text.replace("/", "\n") + "\n")
    return rofw.get_problem("qubo", file=file, **params)


def assert_quadratic_form(problem, matrix):
    solutions = np.array(list(itertools.product((0, 1), repeat=len(matrix))))
    expected = [x @ matrix @ x for x in solutions]
    assert [problem.evaluate(x) for x in solutions] == expected
    return expected


@pytest.mark.parametrize(("sense", "best", "bound"), [("min", min, -16), ("max", max, 10.5)])
@pytest.mark.parametrize(
    "source", [{"matrix": Q.tolist()}, {"matrix": scipy.sparse.csr_array(Q)}, {"edges": EDGES}]
)
def test_search_matches_brute_force(source, sense, best, bound):
    problem = rofw.get_problem("qubo", **source, sense=sense)
    result = rofw.optimize(problem, "sa", evals=500, seed=0)
    assert (result.best, problem.bound) == (best(assert_quadratic_form(problem, Q)), bound)
    assert list(result.contributions) == ["linear", "quadratic"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("-1 4 0/0 2 -6/0 0 3", "1"),
        ("a,b,c/-1,4,0/0,2,-6/0,0,3", "a"),
        ("a,-1,4,0/b,0,2,-6/c,0,0,3", "a"),
        (",k,i,j/i,0,-1,4/j,-6,0,2/k,3,0,0", "i"),
        ("a,name,b,c,note/-1,a,4,0,x/0,b,2,-6,y/0,c,0,3,z", "a"),
        ("0 0 -1/0 1 4/1 1 2/1 2 -6/2 2 3", "0"),
        ("value,row,col/-1,1,1/3,1,2/1,2,1/2,2,2/-6,2,3/3,3,3", "1"),
        ("u;v;bias/a;a;-1/a;b;4,0/b;b;2/b;c;-6/c;c;3", "a"),
        ("c qbsolv/p qubo 0 3 3 2/0 0 -1/1 1 2/2 2 3/c couplers/0 1 4/1 2 -6", "0"),
        ("3 5/1 1 -1/1 2 2/2 2 2/3 2 -3/3 3 3", "1"),
        ("3 7/1 1 -1/1 2 2/2 1 2/2 2 2/2 3 -3/3 2 -3/3 3 3", "1"),
        ("3/-1 2 0/2 2 -3/0 -3 3", "1"),
    ],
)
def test_each_format_gives_the_same_problem(text, first):
    problem = load_problem(text)
    assert_quadratic_form(problem, SMALL)
    assert problem.names(np.array([1, 0, 0]))[0] == f"{first}: 1"


@pytest.mark.parametrize("matrix", [Q, Q + Q.T, Q[:2, :2]])
def test_numpy_pandas_and_scipy_exports_are_read(matrix):
    frame = pd.DataFrame(matrix)
    np.savetxt("a.txt", matrix)
    frame.to_csv("a.csv")
    frame.to_csv("b.csv", index=False)
    frame.to_excel("a.xlsx")
    scipy.io.mmwrite("a.mtx", matrix)
    scipy.io.mmwrite("b.mtx", scipy.sparse.coo_array(matrix))
    for file in ("a.txt", "a.csv", "b.csv", "a.xlsx", "a.mtx", "b.mtx"):
        assert_quadratic_form(rofw.get_problem("qubo", file=file), matrix)


def test_or_library_requires_sense_and_instance():
    text = "2/2 1/1 2 5/2 2/1 1 -1/1 2 3"
    assert_quadratic_form(load_problem(text, sense="max", instance=1), np.array([[0, 5], [5, 0]]))
    assert_quadratic_form(load_problem(text, sense="max", instance=2), np.array([[-1, 3], [3, 0]]))
    with pytest.raises(rofw.InputError, match="Give sense=max"):
        load_problem(text, instance=1)
    for instance in (0, 3):
        with pytest.raises(rofw.InputError, match="give instance, from 1 to 2"):
            load_problem(text, sense="max", instance=instance)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 0 1/0 1 -2/1 1 3", "1: this could be a matrix or three entries"),
        ("a,b,c/0,0,1/0,1,-2/1,1,3", "1: this could be a matrix or three entries"),
        (",a,b/a,1,2/b,,3", "3: a blank could be 0"),
        (",a,b/a,1,2/c,0,3", "3: a matrix needs a column for 'c'"),
        ("1 2 3 4/5 6 7 8", "1: 2 rows of 4 cells are no square matrix"),
        ("-1,3.5,5/0,2,-4/0,0,1/1,0,0", "1: 4 rows of 3 cells are no square matrix"),
        ("1,2/nan,3", "2: an entry must be a number"),
        ("i,j/0,1/1,2", "1: an entry is two variables and a weight"),
        ("i,j,q/0,1,2/0,1,3", "3: this entry is also on line 2"),
        ("2 2/1 2 3/2 1 4", "3: this edge is also on line 2"),
        ("2 2/1 2 3", "1: the header declares 2"),
        ("2,2/1,1,3/1,2,4", "1: .*If line 1 gives Biq Mac's"),
        ("A title/2 2/1 1 3/1 2 4", "1: .*If line 2 gives Biq Mac's"),
        ("3/1 2 3/4 5 6", "1: a matrix of size 3 is 9 numbers, not 6"),
        ("3/2 1/1 2 3", "1: the header declares 3 problems, but the file has 1"),
        ("# vartype=SPIN/0 1 2", "1: a QUBO is over bits"),
        ("p qubo 0 2 1 1/0 0 1/0 2 1", "3: a vertex must be at most 1"),
        ("p qubo 0 2 0 2/0 1 1/1 0 1", "3: this entry is also on line 2"),
        ("p qubo 0 2 2 0/0 0 1/0 1 1", "1: the header declares 2 diagonal entries"),
    ],
)
def test_error_reports_line_and_cause(text, cause):
    with pytest.raises(rofw.InputError, match=f"a.txt, line {cause}"):
        load_problem(text)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"matrix": [[1, 2]]}, "must be square"),
        ({"matrix": scipy.sparse.coo_array([[np.nan]])}, "not a finite number"),
        ({"matrix": scipy.sparse.coo_array([[1j]])}, "must be real"),
        ({"edges": [[0, 1]]}, "and a weight"),
        ({"edges": [[0, -1, 2]]}, "from 0"),
        ({"matrix": Q, "degree": 3}, "degree has no meaning"),
    ],
)
def test_invalid_parameters_are_rejected(params, cause):
    with pytest.raises(rofw.InputError, match=cause):
        rofw.get_problem("qubo", **params)
