"""Every pair of options and spaces keeps the guarantees of docs/python.md.

A seeded covering array puts each pair of levels in some case. Each case is compared with the same
search made in the simplest way: a plain function, minimized, without the options that only observe.
"""

import itertools
import random
import runpy
from pathlib import Path

import numpy as np
import pytest

import rofw
from helpers import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
N, EVALS = 6, 240
GROUPS = np.c_[: N - 1, 1:N]
NAMES = [f"x{i}" for i in range(N)]
EXAMPLE = runpy.run_path(str(ROOT / "plugins/example/rofw_example/allocation.py"))
SPACES = {
    "bits": rofw.Bits(N),
    "subset": rofw.Subset(N, 3),
    "integers": rofw.Integers(N, 5),
    "permutation": rofw.Permutation(N),
    "reals": rofw.Reals(N, 0, 4),
    "named": rofw.Named({n: rofw.Real(0, 4) if n < "x3" else rofw.Int(0, 4) for n in NAMES}),
    "discrete": rofw.Named({name: rofw.Int(0, 4) for name in NAMES}),
    "plugin": EXAMPLE["Allocations"](N, 9),
}
LEVELS = {
    "space": list(SPACES),
    "form": ["plain", "batch", "kernel", "terms", "tell"],
    "algorithm": ["auto", "local", "population", "sequence"],
    "workers": ["none", "jobs", "timeout"],
    "sense": ["min", "max"],
    **{
        name: [False, True]
        for name in "constraint objectives noisy journal skip start history metrics".split()  # noqa: SIM905
    },
}
# `Search` has no such arguments, and a local search has one current cost.
EXCLUDED_PAIRS = [
    {"form": "tell", "workers": "timeout"},
    {"form": "tell", "history": True},
    {"form": "tell", "metrics": True},
    {"algorithm": "local", "objectives": True},
]


def list_pairs(case):
    return set(itertools.combinations(case.items(), 2))


def is_allowed(case):
    return not any(pair.items() <= case.items() for pair in EXCLUDED_PAIRS)


def make_covering_array():
    rng = random.Random(0)
    pool = [{name: rng.choice(levels) for name, levels in LEVELS.items()} for _ in range(1500)]
    pool = [(case, list_pairs(case)) for case in pool if is_allowed(case)]
    uncovered, cases = set().union(*(pairs for _, pairs in pool)), []
    while uncovered:
        case, pairs = max(pool, key=lambda entry: len(entry[1] & uncovered))
        cases.append(case)
        uncovered -= pairs
    return cases


CASES = make_covering_array()


def test_cases_cover_every_allowed_pair():
    covered = set().union(*map(list_pairs, CASES))
    for first, second in itertools.combinations(LEVELS, 2):
        for pair in itertools.product(*([(n, v) for v in LEVELS[n]] for n in (first, second))):
            assert pair in covered or not is_allowed(dict(pair))


@rofw.kernel
def compute_term(values, t):
    return abs(values[0] - values[1] - t % 2) * (t + 1) + values[0] / 4


@rofw.kernel
def compute_other_term(values, t):
    return (4 - values[1]) * (N - t)


def compute_excess(x):
    return x[0] + x[1] - x[2] - 1


def to_vector(solution):
    return np.array([solution[name] for name in NAMES]) if isinstance(solution, dict) else solution


@rofw.kernel
def is_failing(x):
    return x[3] > x[4] > x[5] or x[1] == x[4] == x[5] == 1


def count_calls(path):
    return Path(path).stat().st_size if Path(path).exists() else 0


def make_objective(case, sign, calls_path):
    terms = [compute_term, compute_other_term][: 1 + case["objectives"]]

    def compute_objective(solution):
        with Path(calls_path).open("a") as file:  # workers count there too
            file.write(".")
        x = to_vector(solution)
        if case["skip"] and is_failing(x):
            return np.full(len(terms), np.nan).squeeze()
        values = [sign * sum(term(x[group], t) for t, group in enumerate(GROUPS)) for term in terms]
        return values if case["objectives"] else values[0]

    return compute_objective


def make_kernel(case, sign):
    first, second = compute_term, compute_other_term
    is_named, has_objectives, skips = (
        bool(SPACES[case["space"]].variables),
        case["objectives"],
        case["skip"],
    )

    @rofw.kernel
    def compute_objective(p):
        x = np.array([p["x0"], p["x1"], p["x2"], p["x3"], p["x4"], p["x5"]]) if is_named else p
        if skips and is_failing(x):
            raise ValueError("unstable")
        value = other = 0.0
        for t in range(N - 1):
            value, other = value + first(x[t : t + 2], t), other + second(x[t : t + 2], t)
        return (sign * value, sign * other) if has_objectives else sign * value

    return compute_objective


def make_terms(case, sign):
    groups = np.array(NAMES)[GROUPS].tolist() if SPACES[case["space"]].variables else GROUPS

    def compute_first_term(values, t):
        if case["skip"] and t == 3 and values[0] > values[1]:
            raise ValueError("unstable")
        return compute_term(values, t)

    terms = [sign * rofw.Terms(term, groups) for term in (compute_first_term, compute_other_term)]
    return terms if case["objectives"] else terms[0]


def make_problem(case, calls_path):
    sign, form = 1 if case["sense"] == "min" else -1, case["form"]
    objective = make_objective(case, sign, calls_path)
    constraint = (
        (lambda solution: compute_excess(to_vector(solution))) if case["constraint"] else None
    )
    if form == "batch":
        objective, constraint = (
            f and (lambda rows, f=f: [*map(f, rows)]) for f in (objective, constraint)
        )
    elif form in ("kernel", "terms"):
        objective = (make_kernel if form == "kernel" else make_terms)(case, sign)
    return rofw.Problem(
        objective,
        SPACES[case["space"]],
        case["sense"],
        objectives=2 if case["objectives"] else None,
        constraint=constraint,
        batch=form == "batch",
        noisy=case["noisy"],
        on_error="skip" if case["skip"] else "raise",
        timeout=60 if case["workers"] == "timeout" else None,
        metrics=(lambda solution: {"first": float(to_vector(solution)[0])})
        if case["metrics"]
        else None,
    )


def make_algorithm(case):
    population = rofw.get_algorithm("nsga2" if case["objectives"] else "ga", population=12)
    if case["algorithm"] == "sequence":
        stages = [population, "random" if case["objectives"] else "sa"]
        return rofw.get_algorithm("sequence", algorithms=stages)
    return {"auto": "auto", "local": "sa", "population": population}[case["algorithm"]]


def run_case(case, calls_path):
    problem, space = make_problem(case, calls_path), SPACES[case["space"]]
    options = {"evals": EVALS, "seed": 3, "start": space.any_solution() if case["start"] else None}
    options |= {
        "journal": "run.db" if case["journal"] else None,
        "jobs": 1 + (case["workers"] == "jobs"),
    }
    if case["form"] != "tell":
        return rofw.optimize(problem, make_algorithm(case), history=case["history"], **options)
    names = "sense", "objectives", "noisy", "on_error"
    search = rofw.Search(
        space, make_algorithm(case), **options, **{n: getattr(problem, n) for n in names}
    )
    while not search.done:
        rows = search.ask()
        violations = [*map(problem.constraint, rows)] if case["constraint"] else None
        values = [np.broadcast_to(problem.objective(x), np.shape(problem.signs)) for x in rows]
        search.tell(values, violations)
    return search.result


def list_solutions(result):
    """Return the reported solutions, each with its value or values."""
    if result.front is not None:
        return list(zip(result.front.solutions, result.front.values, strict=True))
    return [] if result.best is None else [(result.solution, result.best)]


def summarize_costs(result, case):
    sign = 1 if case["sense"] == "min" else -1
    return sorted((*np.ravel(sign * value), *to_vector(x)) for x, value in list_solutions(result))


def format_case(case):
    return "-".join(n if v is True else v for n, v in case.items() if v not in (False, "none"))


@pytest.mark.parametrize("case", CASES, ids=format_case)
def test_case_keeps_the_guarantees(case):
    result, problem = run_case(case, "calls"), make_problem(case, "uncounted")
    is_counted = case["form"] in ("plain", "batch", "tell")
    assert result.status == "ok" and 0 < result.evaluations <= EVALS
    assert result.evaluations == EVALS or result.stop == "exhausted" or case["noisy"]
    assert not is_counted or count_calls("calls") == result.evaluations

    assert list_solutions(result)
    for solution, value in list_solutions(result):
        assert problem.evaluate(solution) == pytest.approx(value, rel=1e-12)
        assert problem.violation(solution) == 0
    if case["history"]:
        assert len(result.history.values) == result.evaluations
    if case["history"] and not case["noisy"]:
        costs = (problem.signs * result.history.values)[result.history.violations == 0]
        reported = [problem.signs * value for _, value in list_solutions(result)]
        assert np.min(reported, axis=0) == pytest.approx(costs.min(axis=0), rel=1e-12)

    if case["metrics"]:
        assert result.metrics["first"] in [to_vector(x)[0] for x, _ in list_solutions(result)]
    if case["workers"] == "jobs" and case["algorithm"] == "local" and case["form"] != "tell":
        assert case["noisy"] or "jobs=2 had no effect" in result.message

    if case["journal"]:
        call_count, resumed = count_calls("calls"), run_case(case, "calls")
        assert count_calls("calls") == call_count and resumed.evaluations == result.evaluations
        assert summarize_costs(resumed, case) == summarize_costs(result, case)

    # `auto` plans for its workers, and cannot know the constraints of an ask/tell run in advance.
    is_planned = case["workers"] == "jobs" or (case["form"] == "tell" and case["constraint"])
    if not (case["algorithm"] == "auto" and is_planned):
        plain = case | {"sense": "min", "journal": False, "history": False, "metrics": False}
        # Terms also give a search its moves, except under a timeout.
        plain |= {} if case["form"] == "terms" else {"form": "plain", "workers": "none"}
        assert summarize_costs(run_case(plain, "reference"), plain) == summarize_costs(result, case)
