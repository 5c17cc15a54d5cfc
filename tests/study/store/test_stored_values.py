"""A choice's value comes back from the store, a saved file and an export as it was evaluated."""

import json
import math
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rofw
from helpers import ROFW, run_subprocess, write_text_file
from rofw.utils.literals import dump_json, load_json

DEFINITION = """
    import math, numpy as np, rofw
    space = {
        "limit": rofw.Choice([1.0, math.inf]),
        "reduce": rofw.Choice([np.mean, np.median]),
        "shape": rofw.Choice([[1, 2], (1, 2)]),
        "weights": rofw.Choice([{"0": 1}, {0: 1}]),
        "depth": rofw.Choice([3, None]),
    }
    def count_matches(p):
        matches = p["limit"] > 1, p["reduce"] is np.median, p["shape"] == (1, 2), 0 in p["weights"]
        return sum(matches) + (p["depth"] is None)
    problem = rofw.Problem(count_matches, space, "max")
    front = rofw.Problem(lambda p: [count_matches(p)] * 2, space, "max", objectives=2)
"""
BEST = {"limit": math.inf, "reduce": "median", "shape": (1, 2), "weights": {0: 1}, "depth": None}
TEXTS = {
    "limit": "inf",
    "reduce": "median",
    "shape": "(1, 2)",
    "weights": "{0: 1}",
    "depth": "None",
}


def read_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_choices_survive_the_store_a_saved_file_and_an_export(cli):
    write_text_file("mine.py", DEFINITION)
    assert cli("run -p mine.py:problem -a random --evals 200 --save best.json").status == 0
    [result] = rofw.load_study()
    assert result.solution == BEST and BEST in result.history.solutions
    exec(Path("mine.py").read_text(), scope := {})
    for solution in (result.solution, json.loads(Path("best.json").read_text())):
        assert scope["problem"].evaluate(solution) == result.best == 5
    assert cli("export --out tables").status == 0
    runs, evaluations = read_table("tables/runs.csv"), read_table("tables/evaluations.csv")
    assert {name: runs[f"solution.{name}"][0] for name in TEXTS} == TEXTS
    assert TEXTS in evaluations[list(TEXTS)].to_dict("records")


def test_choices_survive_in_a_front(cli):
    write_text_file("mine.py", DEFINITION)
    assert cli("run -p mine.py:front -a random --evals 200 --save front.csv").status == 0
    assert rofw.load_study()[0].front.solutions == [BEST]
    assert read_table("front.csv")[list(TEXTS)].to_dict("records") == [TEXTS]


def test_data_frame_keeps_none_and_integers():
    result = rofw.minimize(len, {"depth": rofw.Choice([None, 3, 5])}, "random", evals=20, seed=0)
    assert {*map(repr, result.history.to_pandas().depth)} == {"None", "3", "5"}


@pytest.mark.parametrize(
    "value",
    [{"$type": "tuple"}, {(1, 2): frozenset({"a"})}, [{1}, b"\xff", 1j, range(3)], -math.inf],
    ids=str,
)
def test_data_keeps_its_type_in_json(value):
    assert repr(load_json(dump_json(value))) == repr(value)


def test_functions_of_one_name_get_different_names():
    functions = [lambda x, k=k: k * x for k in (1, 2)]
    problem = rofw.Problem(lambda p: p["f"](1), {"f": rofw.Choice(functions)}, "max")
    saved = rofw.optimize(problem, "random", evals=9, seed=0).to_dict()["solution"]
    assert problem.evaluate(saved) == 2


def test_ioh_export_has_every_improvement():
    values = []

    def objective(x):
        values.append(float(x.sum()))
        return values[-1]

    problem = rofw.Problem(objective, rofw.Bits(900), "max")
    study = {"problems": [problem], "algorithms": ["rhc"], "budget": {"evals": 4000}}
    rofw.run_study(study, jobs=1)
    rofw.export_ioh(rofw.load_study(), "out")
    [path] = Path("out").rglob("*.dat")
    best = np.maximum.accumulate([-1, *values])
    expected = {*(np.flatnonzero(best[1:] > best[:-1]) + 1), 4000}
    assert np.loadtxt(path, skiprows=1).tolist() == [[n, best[n]] for n in sorted(expected)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems reject such names")
def test_file_name_that_is_not_utf_8_is_run_stored_and_reported():
    name = os.fsdecode(b"st\xe4dte.csv")
    write_text_file(name, "x,y\n0,0\n3,0\n3,4\n")
    completed = run_subprocess(
        *ROFW, "run", "-p", f"tsp:file={name}", "-a", "rhc", "--report", "report.html"
    )
    assert (completed.returncode, rofw.load_study()[0].best) == (0, 12), completed.stderr
    assert len(rofw.export_csv(rofw.load_study(), "tables")) == 3
