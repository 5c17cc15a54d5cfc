"""An objective's random generators in workers."""

import importlib
import random
import sys
from pathlib import Path

import numpy as np
import pytest

import rofw
from helpers import write_text_file

SQUARE = rofw.Reals(2, -1, 1)
MODULE = """
    import random, types, numpy as np
    generator = np.random.default_rng(0)
    weight = generator.random()
    model = types.SimpleNamespace(legacy=np.random.RandomState(0), standard=random.Random(0))
    model.legacy.normal()  # which caches a second value
    np.random.seed(0)
    random.seed(0)

    def draw():
        nested = model.legacy.normal(), model.standard.random()
        return [generator.random(), *nested, np.random.random(), random.random()]
"""


@pytest.fixture
def objective(monkeypatch, tmp_path):
    """Appends a row to `draws.txt`: data drawn on import, and then one draw from each generator."""
    write_text_file("noise_model.py", MODULE)
    write_text_file("late_model.py", "import numpy as np\ngenerator = np.random.default_rng(1)")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("noise_model")
    generator = np.random.default_rng(2)
    gauss = random.gauss

    def record_draws(x):
        import late_model

        own = generator.random(), generator.spawn(1)[0].random(), gauss(0, 1)
        with Path("draws.txt").open("a") as file:
            print(module.weight, *module.draw(), *own, late_model.generator.random(), file=file)
        return 0

    yield record_draws
    for name in ("noise_model", "late_model"):
        sys.modules.pop(name, None)


def assert_draws_differ(call_count):
    rows = np.loadtxt("draws.txt")
    assert len(rows) == call_count and set(rows[:, 0]) == {np.random.default_rng(0).random()}
    assert len(np.unique(rows[:, 1:])) == rows[:, 1:].size


@pytest.mark.filterwarnings("error")
def test_workers_of_one_run_draw_different_numbers(objective):
    rofw.minimize(objective, SQUARE, "de", evals=60, jobs=2)
    assert_draws_differ(60)


@pytest.mark.filterwarnings("error")
def test_runs_of_study_draw_different_numbers(objective):
    problem = rofw.Problem(objective, SQUARE, "min")
    study = {"problems": [problem], "algorithms": ["random"], "seeds": 4, "budget": {"evals": 3}}
    rofw.run_study(study, jobs=2, store=None)
    assert_draws_differ(12)


def test_single_worker_continues_the_callers_sequences():
    generator, expected = np.random.default_rng(0), np.random.default_rng(0).random(4)
    expected_global = np.random.RandomState(1).random(4)
    np.random.seed(1)

    def draw(x):
        return generator.random() + np.random.random()

    history = rofw.minimize(draw, SQUARE, "random", evals=3, timeout=200, history=True).history
    assert [*history.values, draw(None)] == list(expected + expected_global)
