"""Weighted MAX-SAT agrees with its definition, and bad files are rejected with their line."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import rofw
from rofw_combinatorial.maxsat import wcnf

# Each has a repeated literal, a tautology and a unit.
HARD = [[1, 1, 2], [3, -3], [-4], [-1, -2, 5]]
SOFT = [(3, [-1]), (5, [-2, -2]), (2, [4, -4, 1]), (7, []), (0, [3]), (4, [4, -5]), (6, [1, 5])]


def load_problem(text):
    Path("a.wcnf").write_text(text.replace("/", "\n"))
    return rofw.get_problem("maxsat", file="a.wcnf")


def format_wcnf(hard, soft, top):
    mixed = itertools.chain(*itertools.zip_longest([(top, c) for c in hard], soft))
    lines = [" ".join(map(str, [row[0], *row[1], 0])) for row in mixed if row]
    header = "" if top == "h" else f"p wcnf 5 {len(lines)} {top}/"
    return f"c a formula/{header}" + "/".join(lines)


def is_satisfied(clause, x):
    return any(x[abs(literal) - 1] == (literal > 0) for literal in clause)


@pytest.mark.parametrize("top", ["h", 28, 2**63])
@pytest.mark.parametrize(("hard", "soft"), [(HARD, SOFT), ([], SOFT), (HARD, [])])
def test_every_solution_has_its_weight_cost_and_violation(hard, soft, top):
    problem, feasible = load_problem(format_wcnf(hard, soft, top)), []
    for x in map(np.array, itertools.product((0, 1), repeat=5)):
        value = sum(weight for weight, clause in soft if is_satisfied(clause, x))
        broken = [not is_satisfied(clause, x) for clause in hard]
        assert (problem.evaluate(x), problem.violation(x)) == (value, sum(broken))
        assert problem.metrics(x) == {"cost": sum(weight for weight, _ in soft) - value}
        assert not hard or problem.constraint.each(x)["hard"].tolist() == broken
        assert problem.draw(x).caption.startswith(f"{sum(broken)} of {len(hard)} hard")
        if not any(broken):
            feasible.append(value)
    assert problem.bound == (20 if soft else 0)
    result = rofw.optimize(problem, "sa", evals=2000, seed=0)
    assert result.best == max(feasible)
    assert problem.violation(result.solution) == 0


def test_empty_hard_clause_is_reported_as_violated():
    result = rofw.optimize(load_problem("h 1 -1 0/2 2 0/h 0/h 1 0"), "sa", evals=200, seed=0)
    assert {name: list(groups) for name, groups in result.broken.items()} == {"hard": [1]}


def test_weights_are_compared_with_top_exactly():
    problem = load_problem(f"p wcnf 1 2 {2**53 + 1}/{2**53} 1 0/{2**53 + 1} -1 0")
    assert (problem.evaluate([1]), problem.violation([1])) == (2**53, 1)


def test_without_top_all_are_soft_and_the_header_counts_the_variables():
    problem = load_problem("p wcnf 3 2/900 1 0/1 -1 0")
    assert (problem.constraint, problem.evaluate([1, 0, 0])) == (None, 900)
    assert problem.names(np.array([1, 0, 0])) == ["1", "-2", "-3"]
    assert load_problem("p wcnf 2 0").evaluate([0, 1]) == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("c nothing", "only comments"),
        ("p cnf 2 1/1 2 0", "line 1: this line must be like"),
        ("p wcnf 2 1 0/1 2 0", "line 1: TOP must be"),
        ("p wcnf 2 2 9/1 2 0", "line 1: the header declares 2 clauses, but the file lists 1"),
        ("p wcnf 2 30000000", "line 1: the number of clauses must be at most"),
        ("h 1 0/p wcnf 2 1 9/1 2 0", "line 1: a clause comes before"),
        ("p wcnf 2 1 9/1 3 0", "line 2: a literal must be at most 2"),
        ("h 1 0/1 20000000 0", "line 2: a literal must be at most"),
        ("h 1 0/c/1 h 0", "line 3: a literal must be a number"),
        *((f"h 1 0/{w} 2 0", f"line 2: .*not '{w}'") for w in ("-1", "1.5", "inf", "nan", "x")),
        ("h 1 0/3 1 2/h 2 0", "line 2: a clause is a weight"),
        ("h 1 0/0", "line 2: a clause is a weight"),
        ("3 1 0 4 2 0", "line 1: 0 ends a clause"),
        (f"{2**53} 1 0/1 2 0", "line 2: .* more than 2\\^53"),
        (f"p wcnf 1 1 {2**63}/{2**63 - 1} 1 0", "line 2: .* more than 2\\^53"),
    ],
)
def test_error_reports_line_and_cause(text, cause):
    with pytest.raises(rofw.InputError, match=cause):
        load_problem(text)


@pytest.mark.parametrize("limit_name", ["clauses", "literals"])
def test_limits_apply_without_a_header(limit_name, monkeypatch):
    monkeypatch.setattr(wcnf, f"MAX_{limit_name.upper()}", 2)
    with pytest.raises(
        rofw.InputError, match=f"line 3: the file is over the limit of 2 {limit_name}"
    ):
        load_problem("h 1 0/h 2 0/1 3 0")
