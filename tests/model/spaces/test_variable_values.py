"""Named variables take exactly their declared values, and calls cannot mutate those."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import rofw


def test_each_call_gets_its_own_copy_of_a_choice():
    layers, models = [[8], [8, 4]], [Ridge(alpha=1), Ridge(alpha=2)]

    def objective(p):
        p["layers"].append(1)
        p["model"].set_params(alpha=p["model"].alpha * 10)
        return len(p["layers"]) + p["model"].alpha

    space = {"layers": rofw.Choice(layers), "model": rofw.Choice(models)}
    problem = rofw.Problem(objective, space, "max")
    result = rofw.optimize(problem, "random", evals=30, seed=0)
    assert layers == [[8], [8, 4]] and [model.alpha for model in models] == [1, 2]
    assert (result.solution["layers"], result.solution["model"].alpha) == ([8, 4], 2)
    assert result.best == problem.evaluate(result.solution) == 23


def test_functions_and_sentinels_keep_their_identity():
    values = [np.median, object(), np]
    result = rofw.minimize(lambda p: 0, {"v": rofw.Choice(values)}, "random", evals=30, seed=0)
    assert {id(p["v"]) for p in result.history.solutions} == set(map(id, values))


@pytest.mark.parametrize(
    ("low", "step", "count"),
    [(1e9, 1e-4, 11), (-1e12, 1e-2, 8), (123456.789, 1e-9, 5), (0, 0.1, 4)],
)
def test_small_steps_far_from_zero_give_every_value(low, step, count):
    space = {"x": rofw.Real(low, low + (count - 1) * step, step=step)}
    problem = rofw.Problem(lambda p: p["x"], space, "min")
    values = np.unique(rofw.optimize(problem, "random", evals=300, seed=0).history.values)
    assert (values - low) / step == pytest.approx(range(count), abs=0.02)
    assert [problem.evaluate({"x": value}) for value in values] == values.tolist()


def test_step_below_the_resolution_of_a_double_is_rejected():
    with pytest.raises(rofw.InputError, match="does not suit"):
        rofw.Problem(len, {"x": rofw.Real(1e15, 1e15 + 1, step=0.01)}, "min")


@pytest.mark.parametrize("allowed", [range(1, 3), range(-(10**12), 3), [1, 2], frozenset({0, 2})])
@pytest.mark.parametrize("layers", [rofw.Int(2, 3), rofw.Choice([2, 3])], ids=["int", "choice"])
def test_when_takes_the_overlap_with_the_variables_values(layers, allowed):
    space = {"layers": layers, "width": rofw.Int(1, 9, when={"layers": allowed})}
    history = rofw.minimize(len, space, "random", evals=20, seed=0).history
    assert {(p["layers"], "width" in p) for p in history.solutions} == {(2, True), (3, False)}


@pytest.mark.parametrize("when", [{"layers": range(5, 9)}, {"kind": ["a", "typo"]}])
def test_when_without_overlap_or_with_unknown_text_is_rejected(when):
    space = {"layers": rofw.Int(2, 3), "kind": rofw.Choice(["a", "b"])}
    with pytest.raises(rofw.InputError, match=r"width: .*when"):
        rofw.Problem(len, space | {"width": rofw.Int(1, 9, when=when)}, "min")


CONDITIONAL = {"kind": rofw.Choice(["a", "b"]), "x": rofw.Real(-1, 1, when={"kind": "a"})}


def test_kernel_that_reads_an_absent_variable_fails_as_python_does():
    with pytest.raises(KeyError, match="x is absent"):
        rofw.minimize(rofw.kernel(lambda p: p["x"]), CONDITIONAL, "random", evals=20, seed=0)


@pytest.mark.parametrize("debug", ["0", "1"])
def test_kernel_tests_for_an_absent_variable_as_python_does(debug, monkeypatch):
    monkeypatch.setenv("ROFW_DEBUG", debug)

    def objective(p):
        return p.get("x", 5.0) + (p["x"] if "x" in p else 1.0)

    plain = rofw.minimize(objective, CONDITIONAL, "random", evals=20, seed=0)
    compiled = rofw.minimize(rofw.kernel(objective), CONDITIONAL, "random", evals=20, seed=0)
    assert compiled.history.values.tolist() == plain.history.values.tolist()
