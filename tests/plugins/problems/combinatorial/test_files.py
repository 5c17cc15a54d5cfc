"""Corrupt files give a valid problem or an error with its location. Formatting has no effect."""

import bz2
import gzip
import lzma
import math
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rofw
from rofw_combinatorial import sections

# The problem, its parameters, and the text, with / for a line's end.
SAMPLES = {
    "a.tsp": (
        "tsp",
        {},
        "TYPE: TSP/DIMENSION: 3/EDGE_WEIGHT_TYPE: EUC_2D/NODE_COORD_SECTION/1 0 0/2 3 0/3 3 4/EOF",
    ),
    "a.atsp": (
        "tsp",
        {},
        "DIMENSION: 3/EDGE_WEIGHT_TYPE: EXPLICIT/EDGE_WEIGHT_FORMAT: UPPER_ROW/"
        "EDGE_WEIGHT_SECTION/3 5/4",
    ),
    "a.col": ("coloring", {"colors": 2}, "c a path/p edge 4 3/e 1 2/e 2 3/e 3 4"),
    "gset.txt": ("maxcut", {}, "3 3/1 2 1/2 3 -1/1 3 5"),
    "a.mtx": ("maxcut", {}, "%%MatrixMarket matrix coordinate real symmetric/4 4 2/2 1 1.5/3 2 -1"),
    "a.cnf": ("maxsat", {}, "c a formula/p cnf 3 3/1 -2 0/2 3/-1 0/-3 0/%/0"),
    "old.wcnf": ("maxsat", {}, "c a formula/p wcnf 3 3 9/9 1 -2 0/2 3 -1 0/4 -3 0"),
    "new.wcnf": ("maxsat", {}, "c a formula/h 1 -2 0/2 3 -1 0/4 -3 0"),
    "a.qubo": ("qubo", {}, "c a form/p qubo 0 3 2 1/0 0 -1/2 2 1.5/0 1 4"),
    "biqmac.txt": ("qubo", {}, "3 3/1 1 -1/1 2 2/2 3 5"),
    "bqp.txt": ("qubo", {"sense": "max", "instance": 2}, "2/2 1/1 2 5/2 2/1 1 -1/1 2 3"),
    "a.dat": ("qap", {}, "2/0 1/2 0/0 3/4 0"),
    "plain": ("knapsack", {}, "3 5/3 4/2.5 2/2 3/0 1 1"),
    "named.csv": ("knapsack", {}, "one/n 2/c 5/z 3/time 0.00/1,3,4,1/2,2,2,0/-----"),
    "cities.csv": ("tsp", {}, "name,lat,lon/a,0,0/b,3,0/c,3,4"),
    "matrix.csv": ("tsp", {}, ",a,b,c/a,0,3,5/b,3,0,4/c,5,4,0"),
    "items.csv": ("knapsack", {"capacity": 5}, "item,weight,value/a,4,3/b,2,2.5/c,3,2"),
    "edges.csv": ("maxcut", {}, "from,to,weight/a,b,1/b,c,-1/a,c,5"),
    "q.csv": ("qubo", {}, ",a,b,c/a,-1,3,5/b,0,2,-4/c,0,0,1"),
    "entries.csv": ("qubo", {}, "i,j,weight/a,a,1/a,b,-2/b,c,5"),
}
TABLES = ("cities.csv", "matrix.csv", "items.csv", "edges.csv", "q.csv", "entries.csv")
MUTATIONS = [
    "",
    "0",
    "-1",
    "7",
    "1.5",
    "1e400",
    "1e99",
    "nan",
    "x",
    "é",
    "\n",
    ",",
    " ",
    "p",
    "n 1",
    "²",
]


def get_sample_text(file):
    return SAMPLES[file][2].replace("/", "\n") + "\n"


def load_problem(file, text, zipped=False):
    name, params, _ = SAMPLES[file]
    path = Path(f"{file}.gz" if zipped else file)
    path.write_bytes(gzip.compress(text.encode()) if zipped else text.encode())
    return rofw.get_problem(name, file=path, **params)


def evaluate_samples(problem):
    n = problem.space.n
    is_permutation = isinstance(problem.space, rofw.Permutation)
    solutions = [np.arange(n), np.arange(n)[::-1]] if is_permutation else np.tri(n, dtype=int)
    assert len(problem.names(solutions[0])) == n
    assert isinstance(problem.draw(solutions[0]), rofw.Picture)
    return [problem.evaluate(x) for x in solutions]


@pytest.mark.parametrize("file", SAMPLES)
def test_newlines_case_blank_lines_and_gzip_are_ignored(file):
    text = get_sample_text(file)
    saved = "\ufeff" + text.swapcase().replace("\n", " \r\n\r\n")
    assert evaluate_samples(load_problem(file, saved, zipped=True)) == evaluate_samples(
        load_problem(file, text)
    )


@pytest.mark.parametrize("file", SAMPLES)
@pytest.mark.parametrize("extension", [".bz2", ".xz", ".zip"])
def test_every_format_may_be_compressed(file, extension):
    (name, params, _), text, path = SAMPLES[file], get_sample_text(file), Path(file + extension)
    if extension == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(file, text)
    else:
        path.write_bytes({".bz2": bz2, ".xz": lzma}[extension].compress(text.encode()))
    assert evaluate_samples(rofw.get_problem(name, file=path, **params)) == evaluate_samples(
        load_problem(file, text)
    )


@pytest.mark.parametrize("file", TABLES)
def test_every_table_may_be_a_spreadsheet(file):
    (name, params, _), workbook = SAMPLES[file], openpyxl.Workbook()
    for line in get_sample_text(file).split():
        workbook.active.append([float(c) if rofw.is_number(c) else c for c in line.split(",")])
    workbook.save("a.xlsx")
    from_xlsx = rofw.get_problem(name, file="a.xlsx", **params)
    assert evaluate_samples(from_xlsx) == evaluate_samples(
        load_problem(file, get_sample_text(file))
    )


@pytest.mark.parametrize("file", [file for file in SAMPLES if file not in TABLES])
@pytest.mark.parametrize("mark", "#%")
def test_comments_and_unicode_minus_signs_are_accepted(file, mark):
    text = get_sample_text(file)
    commented = f"{mark} made by: me\n{mark}\n" + text.replace(
        "\n", f" {mark} a note\n{mark}3 4\n", 2
    )
    if file == "a.mtx":
        commented = text.replace("\n", f"\n{mark}\n{mark}3 4\n")
    assert evaluate_samples(
        load_problem(file, re.sub(r"-(?=\d)", "−", commented))
    ) == evaluate_samples(load_problem(file, text))


@pytest.mark.parametrize("file", [file for file in SAMPLES if file not in TABLES])
def test_block_size_does_not_affect_parsing(file, monkeypatch):
    text = get_sample_text(file)
    expected = evaluate_samples(load_problem(file, text))
    monkeypatch.setattr(sections, "_BLOCK_SIZE", 60)
    assert evaluate_samples(load_problem(file, text.replace("\n", "\n" * 7))) == expected


def test_error_reports_line_in_large_file_or_long_line():
    with pytest.raises(rofw.InputError, match="line 600002: a vertex must be a number, not 'x'"):
        load_problem("a.col", "p edge 2 300001\n" + "e 1 2\nc\n" * 300_000 + "e 1 x")
    with pytest.raises(rofw.InputError, match="line 2: a literal must be at most 3, not 44"):
        load_problem("a.cnf", "p cnf 3 400001\n" + "-1 2 3 0 " * 400_000 + "44 0")


def test_parsing_stops_soon_after_declared_count():
    with pytest.raises(rofw.InputError, match=r"declares 1 edges, but the file lists 1\S+ or more"):
        load_problem("gset.txt", "2 1\n" + "1 2 1\n" * 1_000_000)
    with pytest.raises(
        rofw.InputError, match=r"declares 9 clauses, but the file lists \S+ or more"
    ):
        load_problem("a.cnf", "p cnf 999999 9\n" + "1 2 0\n" * 1_000_000)
    with pytest.raises(rofw.InputError, match="the limit is 1,000,018 literals"):
        load_problem("a.cnf", "p cnf 3 3\n" + "1 " * 3_000_000)


def test_an_optimum_must_agree_with_that_of_the_file():
    assert load_problem("named.csv", get_sample_text("named.csv")).optimum == 3
    assert rofw.get_problem("knapsack", file="named.csv", optimum=3).optimum == 3
    assert rofw.get_problem("knapsack", file="named.csv", copies=2).optimum == 4
    with pytest.raises(rofw.InputError, match=r"optimum is 4, but z in named\.csv gives 3"):
        rofw.get_problem("knapsack", file="named.csv", optimum=4)
    items = {"weights": [1, 2], "values": [3, 4], "capacity": 2, "optimum": 9}
    assert rofw.get_problem("knapsack", **items).optimum == 9
    with pytest.raises(rofw.InputError, match="optimum is 9, but solve gives 4"):
        rofw.get_problem("knapsack", **items, solve=True)


def assert_valid_or_rejected(file, text):
    try:
        problem = load_problem(file, text)
    except rofw.InputError as error:
        assert file in str(error)
    else:
        assert all(map(math.isfinite, evaluate_samples(problem)))


@pytest.mark.parametrize("file", SAMPLES)
def test_mutated_and_truncated_files_load_or_are_rejected(file):
    tokens = re.findall(r"[\w.]+|\W", get_sample_text(file))
    indices = st.integers(0, len(tokens) - 1)

    # Tables take longer to open.
    @settings(max_examples=12 if file in TABLES else 60)
    @given(st.dictionaries(indices, st.sampled_from(MUTATIONS), max_size=3), st.none() | indices)
    def check_mutation(changes, end):
        assert_valid_or_rejected(
            file, "".join(changes.get(i, token) for i, token in enumerate(tokens[:end]))
        )

    check_mutation()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("a.tsp", "DIMENSION: 3", "DIMENSION: 4", "4: DIMENSION is 4, but 3 cities follow"),
        ("a.tsp", "DIMENSION: 3", "DIMENSION: -3", "2: DIMENSION must be at least 1"),
        ("a.tsp", "TYPE: TSP", "DIMENSION: 2", "2: DIMENSION occurs twice"),
        ("a.tsp", "EUC_2D", "XRAY1", "3: unknown EDGE_WEIGHT_TYPE"),
        ("a.tsp", "2 3 0", "2 nan 0", "6: a coordinate must be a number"),
        ("a.tsp", "2 3 0", "2 3", "6: a city is its number and 2 coordinates"),
        ("a.tsp", "3 3 4", "2 3 4", "7: city 2 occurs twice"),
        ("a.tsp", "EOF", "FIXED_EDGES_SECTION", "8: FIXED_EDGES_SECTION is not supported"),
        ("a.atsp", "3 5", "3", "4: UPPER_ROW for 3 cities is 3 numbers, not 2"),
        ("a.atsp", "3 5", "3 inf", "5: a distance must be a number, not 'inf'. For a missing edge"),
        ("a.tsp", "DIMENSION: 3", "DIMENSION: 11000000", "2: DIMENSION must be at most"),
        ("a.col", "edge 4 3", "edge 4 60000000", "2: the number of edges must be at most"),
        ("a.col", "e 2 3", "2 3", "4: below the p line, a line starts with c or e"),
        ("a.col", "c a path", "e 1 2", "1: an edge comes before"),
        ("a.cnf", "cnf 3 3", "cnf 3 30000000", "2: the number of clauses must be at most"),
        ("a.dat", "2\n0 1", "6000\n0 1", "1: the size must be at most"),
        ("plain", "3 5", "11000000 5", "1: the number of items must be at most"),
        ("a.mtx", "4 4 2", "4 5 2", "2: this line must give the size of a square matrix"),
        ("a.mtx", "1.5", "1,5", "3: a weight must be a number"),
        ("a.mtx", "real", "complex", "1: a graph is a real"),
        ("a.mtx", "3 2 -1", "1 2 -1", "4: this edge is also on line 3"),
        ("a.col", "e 3 4", "e 3 5", "5: a vertex must be at most 4"),
        ("a.col", "e 2 3", "e 2.5 3", "4: a vertex must be an integer"),
        ("a.col", "e 3 4", "", "2: the header declares 3 edges, but the file lists 2"),
        ("a.col", "edge 4", "edge 1e12", "2: the number of vertices must be at most"),
        ("gset.txt", "1 3 5", "0 3 5", "4: a vertex must be at least 1"),
        ("gset.txt", "1 3 5", "1 3 inf", "4: a weight must be a number"),
        ("gset.txt", "1 3 5", "", "1: the header declares 3 edges, but the file lists 2"),
        ("gset.txt", " 1\n2 3 -1\n1 3 5", "\n2 3\n1 3", "1: this could be an edge, or count"),
        ("a.cnf", "-1 0", "-4 0", "5: a literal must be at least -3"),
        ("a.cnf", "-3 0", "", "2: the header declares 3 clauses, but the file lists 2"),
        ("a.cnf", "p cnf", "p wcnf", "2: this line must be like"),
        ("a.dat", "4 0", "4", "1: two matrices of size 2 are 8 numbers, not 7"),
        ("a.dat", "0 3", "0 three", "4: a matrix entry must be a number"),
        ("plain", "2.5 2", "2.5 -2", "3: a weight must be at least 0"),
        ("plain", "3 5", "5 5", "1: the header declares 5 items"),
        ("named.csv", "n 2", "n 3", "2: the header declares 3 items, but 2 follow"),
        ("named.csv", "c 5", "", "2: the capacity is missing"),
    ],
)
def test_error_reports_file_line_and_cause(file, old, new, cause):
    with pytest.raises(rofw.InputError, match=re.escape(f"{file}, line {cause}")):
        load_problem(file, get_sample_text(file).replace(old, new))


def test_solutions_use_the_numbers_of_the_file():
    names = {"a.cnf": ["1", "-2", "3"], "gset.txt": ["1: 1", "2: 0", "3: 1"]}
    for file, expected in names.items():
        assert load_problem(file, get_sample_text(file)).names(np.array([1, 0, 1])) == expected
    assert load_problem("a.dat", get_sample_text("a.dat")).names(np.array([1, 0])) == ["2", "1"]
