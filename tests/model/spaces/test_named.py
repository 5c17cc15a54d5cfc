"""Named variables: user functions receive only dicts of declared values."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rofw
from helpers import get_deterministic_fields, parse_json_lines, write_text_file
from rofw import Choice, Int, Real
from rofw.analysis.effects import estimate_effects

SPACE = {
    "degree": Int(2, 5, when={"kernel": "poly"}),
    "C": Real(1e-4, 1e4, log=True),
    "thickness": Real(0.1, 6.05, step=0.1),
    "depth": Int(1, 600, log=True),
    "kernel": Choice(["rbf", "poly", "a longer name"]),
    "idle": Choice([True, False]),
}
NAMED = rofw.Named(SPACE)


def compute_loss(p):
    kernel_loss = abs(p["degree"] - 3) if p["kernel"] == "poly" else 1.5
    return (
        kernel_loss
        + abs(math.log(p["C"] / 3))
        + abs(p["thickness"] - 2)
        + abs(p["depth"] - 20) / 50
    )


def assert_declared_values(p):
    assert ("degree" in p) == (p["kernel"] == "poly") and p.get("degree", 2) in range(2, 6)
    assert type(p["C"]) is float and 1e-4 <= p["C"] <= 1e4 and type(p["idle"]) is bool
    assert type(p["depth"]) is int and 1 <= p["depth"] <= 600
    assert p["thickness"] in [k / 10 for k in range(1, 61)]


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_any_vector_decodes_to_declared_values_and_round_trips(fractions):
    p = NAMED.shown(NAMED.low + np.array(fractions) * (NAMED.high - NAMED.low))
    assert_declared_values(p)
    assert NAMED.shown(NAMED.check(p)) == p


@pytest.mark.parametrize("name", ["random", "rhc", "sa", "ga", "de", "cmaes", "bo", "auto"])
def test_python_batch_kernel_and_ask_tell_runs_are_identical(name):
    start = {"C": 3.2, "thickness": 0.3, "depth": 7, "kernel": "rbf", "idle": False}
    options, seen = {"evals": 40, "seed": 1, "start": start}, []

    def compute_depth_violation(p):
        return p["depth"] - 15

    def run_minimize(objective, constraint, **extra_options):
        return rofw.minimize(
            objective, SPACE, name, constraint=constraint, name="p", **options, **extra_options
        )

    plain = run_minimize(
        lambda p: seen.append(p) or compute_loss(p), lambda p: compute_depth_violation(p)
    )
    for p in seen:
        assert_declared_values(p)
    assert seen[0] == start and plain.history.solutions == seen
    assert (
        plain.best
        == compute_loss(plain.solution)
        == min(compute_loss(p) for p in seen if p["depth"] <= 15)
    )
    batch_functions = (
        lambda ps, f=f: [f(p) for p in ps] for f in (compute_loss, compute_depth_violation)
    )
    assert get_deterministic_fields(
        run_minimize(*batch_functions, batch=True)
    ) == get_deterministic_fields(plain)
    if name in ("sa", "de"):
        assert get_deterministic_fields(
            run_minimize(rofw.kernel(compute_loss), rofw.kernel(compute_depth_violation))
        ) == get_deterministic_fields(plain)
    search = rofw.Search(SPACE, name, sense="min", **options)
    while not search.done:
        search.tell(
            *([f(p) for p in search.ask()] for f in (compute_loss, compute_depth_violation))
        )
    assert get_deterministic_fields(search.result)[1:] == get_deterministic_fields(plain)[1:]


@pytest.mark.parametrize("name", ["lbfgs", "nelder-mead", "slsqp", "lm", "pso"])
def test_continuous_algorithms_accept_named_reals(name):
    def residuals(p):
        return [math.log(p["a"] / 30), p["b"] - 1]

    space = {"a": Real(1e-3, 1e3, log=True), "b": Real(-4, 4)}
    result = rofw.minimize(
        lambda p: np.square(residuals(p)).sum(), space, name, residuals=residuals, seed=0
    )
    assert result.solution == pytest.approx({"a": 30, "b": 1}, rel=1e-3)


@pytest.mark.parametrize(
    "variable",
    [
        Int(6, 1),
        Int(0.5, 3),
        Real(0, 1, log=True),
        Real(0, 1, step=2),
        Real(0, math.inf),
        Choice([]),
        Choice("ab"),
        Choice([1, 1]),
        (0, 1),
        Int(1, 3, when={"nope": 1}),
        Int(1, 3, when={"kernel": "linear"}),
        Int(1, 3, when={"C": 1}),
        Int(1, 3, when={"mine": 1}),
    ],
    ids=repr,
)
def test_invalid_variable_error_names_variable(variable):
    with pytest.raises(rofw.InputError, match="mine"):
        rofw.minimize(compute_loss, {**SPACE, "mine": variable})


def test_multiple_starts_are_evaluated_first():
    starts, seen = [NAMED.shown(NAMED.low), NAMED.shown(NAMED.high)], []
    rofw.minimize(
        lambda p: seen.append(p) or compute_loss(p), SPACE, start=starts, evals=20, seed=0
    )
    assert seen[:2] == starts and len({repr(p) for p in seen}) == 20


def test_variable_names_appear_in_every_output(cli):
    write_text_file(
        "mine.py",
        """
        import rofw
        space = {"=x": rofw.Real(1, 100, log=True), "idle": rofw.Int(0, 9)}
        space["<b>"] = rofw.Choice(["a", None])
        problem = rofw.Problem(lambda p: abs(p["=x"] - 10), space, "min")
        """,
    )
    command = "run -p mine.py -a random --evals 80"
    [run] = parse_json_lines(cli(f"{command} --json --save best.json --report r.html").out)
    [stored] = rofw.load_study()
    assert run["solution"] == stored.solution == json.loads(Path("best.json").read_text())
    assert "Best, by random: =x=" in cli(command).out and cli("export --out o").status == 0
    assert (
        "value against &lt;b&gt;" in Path("r.html").read_text()
        and "&lt;b&gt;" in stored._repr_html_()
    )
    assert rofw.load_study().to_pandas()["solution.idle"][0] == run["solution"]["idle"]
    assert len(Path("o/evaluations.csv").read_text().splitlines()) == 81
    [first, *others] = estimate_effects([stored.history])
    assert first.name == "=x" and first.importance > 0.9 and len(others) == 2


def test_random_sweep_accepts_variable_objects():
    entry = {"name": "ga", "random": {"draws": 30, "population": Int(10, 30, step=10)}}
    study = rofw.run_study({"problems": ["onemax"], "algorithms": [entry], "budget": {"evals": 5}})
    assert {run.algorithm_params["population"] for run in study} == {10, 20, 30}


def test_importances_match_variance_fractions_and_ignore_inactivity():
    space = {"a": Real(0, 1), "on": Choice([False, True]), "idle": Real(0, 1, when={"on": True})}
    # The variances are 12 / 12 and 4 / 4.
    run = rofw.minimize(
        lambda p: 12**0.5 * p["a"] + 2 * p["on"], space, "random", evals=400, seed=0
    )
    fractions = {effect.name: effect.importance for effect in estimate_effects([run.history])}
    assert fractions == pytest.approx({"a": 0.5, "on": 0.5, "idle": 0}, abs=0.07)


@pytest.mark.parametrize(("algorithm", "evals"), [("bo", 30), ("random", 30), ("de", 2000)])
def test_importances_are_accurate_for_short_or_converged_search(algorithm, evals):
    space = {"on": Choice([False, True]), "heat": Real(-1, 1), "idle": Real(0, 1)}

    def objective(p):
        return p["on"] + 2 * p["heat"] ** 2

    for seed in range(3):
        run = rofw.minimize(objective, space, algorithm, evals=evals, seed=seed, history=True)
        fractions = {effect.name: effect.importance for effect in estimate_effects([run.history])}
        sampled_values = [p["heat"] for p in run.history.solutions]
        variance = np.var(2 * np.linspace(min(sampled_values), max(sampled_values), 1000) ** 2)
        heat = variance / (variance + 1 / 4)
        assert fractions == pytest.approx({"on": 1 - heat, "heat": heat, "idle": 0}, abs=0.03)


@pytest.mark.parametrize("scale", [0, 1e-300, 1e280])
@pytest.mark.parametrize("evals", [1, 2, 40])
def test_importances_are_finite_at_extreme_scales(scale, evals):
    space = {"a": Real(0, 1), "fixed": Choice(["x"]), "b": Int(0, 1)}
    run = rofw.minimize(lambda p: scale * p["a"], space, "random", evals=evals, seed=0)
    fractions = [effect.importance for effect in estimate_effects([run.history])]
    assert sum(fractions) == pytest.approx(1 if scale and evals > 1 else 0)
