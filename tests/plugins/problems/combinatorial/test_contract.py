"""Deltas, moves and optima of the classic problems agree with their objectives."""

from pathlib import Path

import numpy as np
import pytest

import rofw
from rofw.testing import check_problem

ASYMMETRIC = np.random.default_rng(0).integers(1, 99, (12, 12))
CASES = [
    *((name, {"n": n}) for name in ("onemax", "flipflop", "leading-ones") for n in (1, 2, 9)),
    *(
        (name, {"n": n, "t": t})
        for name in ("four-peaks", "six-peaks", "continuous-peaks")
        for n, t in ((1, 0), (2, 0), (3, 0), (6, 1), (64, 2), (150, 5))
    ),
    ("onemax", {"n": 9, "k": 4}),
    ("trap", {"n": 12, "k": 3}),
    *(("queens", {"n": n, "encoding": e}) for n in (1, 2, 7) for e in ("rows", "permutation")),
    ("knapsack", {"n": 12}),
    ("knapsack", {"n": 12, "copies": 3, "fill": 1.5, "penalty": "zero"}),
    ("knapsack", {"weights": [0.1, 0.2, 0.35], "values": [1.5, 2.25, 3.1], "capacity": 0.3}),
    ("coloring", {"n": 15, "colors": 3}),
    ("coloring", {"edges": [[0, 1], [1, 1]], "colors": 1}),
    *((name, {"n": n}) for name in ("maxcut", "maxsat", "qap", "qubo") for n in (1, 2, 3, 14)),
    ("maxcut", {"edges": [[0, 1, 0.1], [1, 2, -0.7], [2, 0, 3], [0, 1, 2]]}),
    ("qubo", {"matrix": ASYMMETRIC / 7 - 7, "sense": "max"}),
    ("qubo", {"matrix": [[0, 0], [0, 0]]}),
    *(("tsp", {"n": n}) for n in (1, 2, 3, 4, 5, 6, 20, 400)),
    *(("tsp", {"distances": ASYMMETRIC[:n, :n]}) for n in (2, 3, 4, 12)),
    ("tsp", {"coordinates": [[i // 2, 0] for i in range(30)]}),
    ("tsp", {"coordinates": [[i // 2, i // 2] for i in range(30)]}),
]


@pytest.mark.parametrize(
    ("name", "params"), CASES, ids=[f"{n}-{i}" for i, (n, _) in enumerate(CASES)]
)
def test_deltas_equal_full_evaluation(name, params):
    check_problem(rofw.get_problem(name, **params))


@pytest.mark.parametrize(
    "text",
    [
        "h 1 2 0/h 3 -3 0/h -1 -4 5 0/3 -1 -1 0/2 0/5 4 -2 3 0",
        "2 1 -2 0/3 2 0/1 0",
        "h 1 2 0",
        "h 0",
    ],
)
def test_weighted_formulas_pass_check_problem(text):
    Path("a.wcnf").write_text(text.replace("/", "\n"))
    check_problem(rofw.get_problem("maxsat", file="a.wcnf"))


def test_focused_moves_recolour_exactly_the_vertices_in_conflict():
    problem = rofw.get_problem("coloring", n=20, colors=4)
    moves, generator, move = problem.moves["focused"], np.random.default_rng(0), rofw.new_move()
    state, x = moves.state(None), generator.integers(4, size=20).astype(problem.space.dtype)
    rofw.compiled(moves.delta.reset)(state, x)
    for _ in range(30):
        conflicting = set(problem.draw(x).stressed.ravel().tolist()) or range(20)
        offered = set()
        for index in generator.permutation(moves.count):
            rofw.compiled(moves.nth)(state, x, index, move)
            offered.add((move.i, move.j))
        assert offered == {(v, color) for v in conflicting for color in range(4) if color != x[v]}
        rofw.compiled(moves.delta.commit)(state, x, move)
