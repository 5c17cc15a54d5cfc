"""Every form of TSPLIB file, on samples whose distances can be worked out by hand."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import rofw

MATRIX = np.array([[0, 1, 20, 300], [1, 0, 4000, 50000], [20, 4000, 0, 6], [300, 50000, 6, 0]])
IS_LISTED = {
    "FULL": lambda i, j: True,
    "UPPER": lambda i, j: i < j,
    "LOWER": lambda i, j: i > j,
    "UPPER_DIAG": lambda i, j: i <= j,
    "LOWER_DIAG": lambda i, j: i >= j,
}
LAYOUTS = [
    "FULL_MATRIX",
    *(f"{part}_{direction}" for part in list(IS_LISTED)[1:] for direction in ("ROW", "COL")),
]


def load_problem(text, **params):
    Path("sample.tsp").write_text(text)
    return rofw.get_problem("tsp", file="sample.tsp", **params)


def build_distance_matrix(problem):
    get_distance, n = rofw.compiled(problem.distances.between), problem.space.n
    return [[get_distance(problem.distances.data, a, b) for b in range(n)] for a in range(n)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_matrix_layouts_give_the_same_distances(layout):
    part, _, direction = layout.rpartition("_")
    cells = [(j, i) if direction == "COL" else (i, j) for i in range(4) for j in range(4)]
    numbers = [str(MATRIX[cell]) for cell in cells if IS_LISTED[part](*cell)]
    wrapped = "\n".join(" ".join(numbers[i : i + 3]) for i in range(0, len(numbers), 3))
    problem = load_problem(
        f"TYPE: TSP (a remark)\nDIMENSION : 4\nEDGE_WEIGHT_TYPE:EXPLICIT\n"
        f"EDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{wrapped}\n"
        "DISPLAY_DATA_SECTION\n1 0 0\n2 1 0\n3 1 1\n4 0 1\n  EOF\n"
    )
    assert build_distance_matrix(problem) == MATRIX.tolist()
    assert problem.draw(range(4)).points.tolist() == [[0, 0], [1, 0], [1, 1], [0, 1]]


@pytest.mark.parametrize(
    ("kind", "first", "second", "distance"),
    [
        ("EUC_2D", "0 0", "1.5 2", 3),  # 2.5 rounds up, and not to the even number
        ("EUC_2D", "0 0", "1 1", 1),
        ("EUC_2D", "1e2 7", "1.0e+02 7", 0),
        ("EUC_3D", "0 0 0", "2 3 6.1", 7),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("CEIL_2D", "0 0", "3 4", 5),
        ("ATT", "0 0", "30 10", 10),
        ("ATT", "0 0", "30 11", 11),
        ("MAN_2D", "0 0", "1.25 -3.25", 5),
        ("MAN_3D", "0 0 1", "1 -3 3", 6),
        ("MAX_2D", "0 0", "1 -3.4", 3),
        ("MAX_3D", "0 0 1", "1 -3 8", 7),
        ("GEO", "0 0", "0 1", 112),  # a degree is 111.3 km, and 1 is added before truncating
        ("GEO", "0 -0.30", "0 0.30", 112),  # minutes, and degrees truncate toward zero
    ],
)
def test_metrics_match_tsplib_definitions(kind, first, second, distance):
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n2 {first}\n1 {second}"
    assert load_problem(text).evaluate([0, 1]) == 2 * distance


ASYMMETRIC_FILE = (
    "TYPE: ATSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
    "EDGE_WEIGHT_SECTION\n1e20 1 20\n300 1e20 4000\n50000 600000 1e20\n"
)


def test_atsp_file_gives_directed_lengths_optimum_and_names():
    Path("best.tour").write_text("TYPE: TOUR\nTOUR_SECTION\n1 2\n3\n-1\nEOF")
    problem = load_problem(ASYMMETRIC_FILE, tour="best.tour")
    assert (problem.optimum, problem.evaluate([0, 2, 1])) == (54001, 600320)
    assert problem.names(np.array([2, 0, 1])) == ["3", "1", "2"]


@pytest.mark.parametrize(
    ("tour", "cause"),
    [
        ("1 2 -1", "1: there are 3 cities"),
        ("1\n2\n2", "4: city 2 occurs"),
        ("0 1 2", "2: a city's"),
    ],
)
def test_invalid_tour_is_rejected(tour, cause):
    Path("best.tour").write_text(f"TOUR_SECTION\n{tour}")
    with pytest.raises(rofw.InputError, match=f"best.tour, line {cause}"):
        load_problem(ASYMMETRIC_FILE, tour="best.tour")


def test_a_saved_tour_is_read_back():
    family, tour = load_problem(ASYMMETRIC_FILE).family, np.array([0, 2, 1], np.uint8)
    assert family.solution_text(tour, ".csv") is None
    Path("best.tour").write_text(family.solution_text(tour, ".tour"))
    assert load_problem(ASYMMETRIC_FILE, tour="best.tour").optimum == 600320
    assert load_problem(ASYMMETRIC_FILE, tour="best.tour", optimum=600320).optimum == 600320
    with pytest.raises(rofw.InputError, match=r"optimum is 5, but the tour in best\.tour gives"):
        load_problem(ASYMMETRIC_FILE, tour="best.tour", optimum=5)


def test_a_symmetric_type_needs_a_symmetric_matrix():
    with pytest.raises(rofw.InputError, match="line 1: from city 1 to 2"):
        load_problem(ASYMMETRIC_FILE.replace("ATSP", "TSP"))


def test_near_moves_enumerate_all_two_opt_and_or_opt_moves():
    n = 7
    problem = rofw.get_problem("tsp", n=n)
    moves, start = problem.moves["near"], np.arange(n, dtype=problem.space.dtype)
    tour, move = moves.state(None), rofw.new_move()
    rofw.compiled(moves.delta.reset)(tour, start)

    def to_edge_set(x):
        return frozenset(frozenset(map(int, pair)) for pair in zip(x, np.roll(x, 1), strict=True))

    reached, expected = set(), set()
    for index in range(moves.count):
        x = start.copy()
        rofw.compiled(moves.nth)(tour, x, index, move)
        rofw.compiled(moves.apply)(x, move)
        reached.add(to_edge_set(x))
    for rotation, length in itertools.product(range(n), range(1, n)):
        segment, rest = (part.tolist() for part in np.split(np.roll(start, rotation), [length]))
        for insertion_index in range(len(rest) if length <= 3 else 1):
            expected |= {
                to_edge_set(rest[:insertion_index] + segment[::direction] + rest[insertion_index:])
                for direction in (1, -1)
            }
    assert reached | {to_edge_set(start)} == expected
