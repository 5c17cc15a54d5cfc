"""Plugins extend `auto` with strategies, and the built-in ones use what a problem offers."""

import itertools
import re

import numpy as np
import pytest

import rofw
from helpers import ROOT, write_text_file

PLUGIN = """
    import numpy as np
    import rofw

    def guess_ones(run):
        run.explain("a guess")
        yield np.ones((1, run.space.n))

    @rofw.hookimpl
    def rofw_strategies():
        return [rofw.Strategy("guess", 95, lambda run: True, guess_ones)]
"""


def list_stages(result):
    return [stage["algorithm"] for stage in result.algorithm_params["stages"]]


def load_strategy(source=PLUGIN):
    rofw.load_plugin(write_text_file("guess.py", source))


@pytest.fixture
def example(monkeypatch, fresh_host):
    monkeypatch.syspath_prepend(ROOT / "plugins/example")
    rofw.load_plugin(ROOT / "plugins/example/rofw_example/__init__.py")


@pytest.mark.usefixtures("fresh_host")
def test_next_strategy_continues_from_best_solution():
    load_strategy()
    assert rofw.list_strategies()[0].name == "guess"
    result = rofw.maximize(np.sum, rofw.Bits(50), evals=100, seed=0, history=True)
    assert result.chose.startswith("a guess, then sa") and result.evaluations == 100
    assert result.history.solutions[:2].all()


@pytest.mark.usefixtures("fresh_host")
def test_strategy_that_did_not_run_is_not_explained():
    load_strategy()
    assert rofw.maximize(np.sum, rofw.Bits(50), target=50, seed=0).chose == "a guess"


@pytest.mark.usefixtures("fresh_host")
def test_exception_in_applies_skips_strategy():
    load_strategy(PLUGIN.replace("lambda run: True", "lambda run: 1 / 0"))
    with pytest.warns(RuntimeWarning, match="strategy guess.*ZeroDivisionError"):
        assert rofw.maximize(np.sum, rofw.Bits(4), seed=0).stop == "exhausted"


@pytest.mark.usefixtures("fresh_host")
@pytest.mark.parametrize(
    ("old", "new", "message"), [("95", "101", "from 0 to 100"), ('"guess"', '"reals"', "is taken")]
)
def test_invalid_strategy_is_rejected(old, new, message):
    before = rofw.list_strategies()
    with pytest.raises(rofw.InputError, match=message):
        load_strategy(PLUGIN.replace(old, new))
    assert rofw.list_strategies() == before


@pytest.mark.usefixtures("fresh_host")
def test_changed_strategies_make_only_auto_runs_stale(cli):
    def count_reused_runs(options=""):
        line = f"run -p onemax -a auto -a random --evals 20 --jobs 1 --store runs.db {options}"
        output = cli(line)
        return sum(map(int, re.findall(r"(\d+) of 2 runs came from the store", output.out)))

    assert [count_reused_runs(), count_reused_runs()] == [0, 2]
    write_text_file("guess.py", PLUGIN)
    assert [count_reused_runs("--plugin guess.py") for _ in range(2)] == [1, 2]
    write_text_file("guess.py", PLUGIN.replace("np.ones", "np.zeros"))
    assert count_reused_runs("--plugin guess.py") == 1


def test_example_strategy_beats_threshold_accepting(example):
    problem = rofw.get_problem("partition", n=100)
    result = rofw.optimize(problem, evals=200, seed=0)
    assert result.chose.startswith("differencing") and list_stages(result)[0] == "threshold"
    assert result.best < rofw.optimize(problem, "threshold", evals=200, seed=0).best / 100


@pytest.mark.parametrize("options", [{"noisy": True}, {"objectives": 2}], ids=str)
def test_space_with_only_moves_gets_valid_plan(example, options):
    def evaluate_allocation(x):
        assert x.sum() == 12 and x.min() >= 0
        return (x @ x, -x[0]) if "objectives" in options else x @ x

    space = rofw.get_problem("allocation", n=4, units=12).space
    result = rofw.minimize(evaluate_allocation, space, evals=1500, seed=0, **options)
    assert len(result.front) == 10 if "objectives" in options else result.best == 36


def test_discrete_named_variables_are_enumerated():
    seen, space = [], {"a": rofw.Int(1, 6), "b": rofw.Choice([1, 2, 5])}
    result = rofw.minimize(lambda p: seen.append((p["a"], p["b"])) or 0, space, evals=1200, seed=0)
    assert sorted(seen) == list(itertools.product(range(1, 7), [1, 2, 5]))
    assert (result.stop, list_stages(result)) == ("exhausted", ["exhaustive"])


def test_hessian_solves_ill_conditioned_quadratic():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(30, 30)))[0]
    matrix = rotation * np.geomspace(1, 1e6, 30) @ rotation.T
    derivatives = {"gradient": lambda x: matrix @ x, "hessian": lambda x: matrix}
    problem = rofw.Problem(lambda x: x @ matrix @ x / 2, rofw.Reals(30), "min", **derivatives)
    assert rofw.optimize(problem, evals=60, seed=0).best < 1e-12


def test_minibatch_alone_provides_gradient():
    targets = np.random.default_rng(0).normal(size=(40, 30))

    def evaluate_minibatch(x, rows):
        errors = x - targets[rows]
        return (errors**2).sum(axis=1).mean(), 2 * errors.mean(axis=0)

    problem = rofw.Problem(
        lambda x: evaluate_minibatch(x, slice(None))[0],
        rofw.Reals(30),
        "min",
        minibatch=evaluate_minibatch,
        samples=40,
    )
    result = rofw.optimize(problem, evals=60, seed=0)
    assert result.best == pytest.approx(targets.var(axis=0).sum(), rel=1e-3)
