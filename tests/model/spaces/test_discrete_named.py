"""Named variables that are all discrete offer domains, an enumeration and value moves."""

import itertools
import math

import numpy as np
import pytest

import rofw
from rofw import Choice, Int, Real

VARIABLES = {
    "degree": Int(2, 5, when={"kernel": "poly"}),
    "kernel": Choice(["linear", "poly", "rbf"]),
    "offset": Real(0, 0.3, step=0.1, when={"degree": [3, 4], "width": range(3, 6)}),
    "width": Int(1, 20, log=True),
    "fixed": Int(7, 7),
}
SOLUTIONS = {
    frozenset(
        {
            "kernel": kernel,
            "width": width,
            "fixed": 7,
            **({"degree": degree} if kernel == "poly" else {}),
            **(
                {"offset": offset}
                if (kernel, degree // 3, degree < 5, width // 3) == ("poly", 1, True, 1)
                else {}
            ),
        }.items()
    )
    for kernel, degree, width, offset in itertools.product(
        ["linear", "poly", "rbf"], range(2, 6), range(1, 21), [0.0, 0.1, 0.2, 0.3]
    )
}


def test_exhaustive_evaluates_each_distinct_solution_once():
    space = rofw.Named(VARIABLES)
    assert space.enumeration.count == round(math.exp(space.log_size)) == len(SOLUTIONS)
    for seed in range(3):  # a random start is not at the coordinates of its values
        evaluated = []

        def record_solution(solution, evaluated=evaluated):
            evaluated.append(frozenset(solution.items()))
            return 0

        result = rofw.minimize(record_solution, space, "exhaustive", evals=1000, seed=seed)
        assert result.stop == "exhausted"
        assert len(evaluated) == len(SOLUTIONS) and set(evaluated) == SOLUTIONS


def test_solution_count_of_many_conditions():
    switches = {f"use{i}": Choice([False, True]) for i in range(100)}
    levels = {f"level{i}": Int(1, 4, when={f"use{i}": True}) for i in range(100)}
    space = rofw.Named(switches | levels)
    assert space.log_size == pytest.approx(100 * math.log(5))
    assert space.enumeration.count == 2**63 - 1


def test_value_indices_round_trip():
    space = rofw.Named({"a": Int(3, 10**9, log=True), "b": Real(-1, 1.1, step=0.25)})
    assert space.domains.sizes.tolist() == [10**9 - 2, 9]
    indices, rows = np.array([[0, 0], [12345, 3], [10**9 - 3, 8]]), np.zeros((3, 2))
    space.domains.write_indices(rows, indices)
    assert space.numbers(rows).tolist() == [[3, -1], [12348, -0.25], [10**9, 1]]
    assert (space.domains.read_indices(rows) == indices).all()


def test_value_moves_change_one_active_variable():
    space, move = rofw.Named(VARIABLES), rofw.new_move()
    moves, start = space.moves["values"], {"kernel": "rbf", "width": 10, "fixed": 7}
    changes = set()
    for index in range(moves.count):
        x = space.check(start)
        moves.nth(moves.state(None), x, index, move)
        moves.apply(x, move)
        [change] = [
            (name, space.shown(x)[name]) for name in start if space.shown(x)[name] != start[name]
        ]
        changes.add(change)
    widths = {(9 + sign * 2**power) % 20 + 1 for sign in (1, -1) for power in range(5)}
    assert changes == {("kernel", "linear"), ("kernel", "poly"), *(("width", w) for w in widths)}


@pytest.mark.parametrize("algorithm", ["tabu", "ils", "gomea", "ea"])
def test_discrete_algorithms_find_the_optimum(algorithm):
    variables = VARIABLES | {f"level{i}": Int(-4, 4) for i in range(8)}

    def compute_loss(solution):
        loss = sum((solution[f"level{i}"] - i + 4) ** 2 for i in range(8))
        loss += abs(solution["width"] - 4) + abs(solution.get("degree", 0) - 3)
        return loss + abs(solution.get("offset", 1) - 0.2)

    for seed in range(3):  # the space has 6e9 solutions
        assert rofw.minimize(compute_loss, variables, algorithm, evals=4000, seed=seed).best == 0


@pytest.mark.parametrize("algorithm", ["tabu", "ils", "gomea", "ea", "exhaustive"])
def test_a_continuous_variable_is_rejected(algorithm):
    with pytest.raises(rofw.InputError, match=f"{algorithm}: requires a space with"):
        rofw.minimize(len, VARIABLES | {"rate": Real(0, 1)}, algorithm, evals=10)
