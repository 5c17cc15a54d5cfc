"""Exports contain every run, no stale table and no spreadsheet formula."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import rofw
from synthetic import make_result


def make_history(solutions, variables=None):
    count = len(solutions)
    zeros, statuses = np.zeros(count), ["ok"] * count
    columns = np.arange(1, count + 1), solutions, zeros, zeros, statuses, zeros, [""] * count
    return rofw.History(*columns, variables or {})


def make_front_result():
    front = rofw.Front({"f": "min", "g": "min"}, np.eye(2), np.eye(2), [np.ones((1, 2))])
    return make_result(
        "a", front=front, objectives=front.objectives, history=make_history(np.eye(2))
    )


def list_files(directory):
    return sorted(path.name for path in Path(directory).rglob("*") if path.is_file())


def read_ioh_scenarios():
    [path] = Path("out").glob("*/*.json")
    scenarios = json.loads(path.read_text(), parse_constant=pytest.fail)["scenarios"]
    return [s | {"data": (path.parent / s["path"]).read_text()} for s in scenarios]


def test_second_export_deletes_stale_tables():
    rofw.export_csv([make_front_result()], "out")
    assert {"fronts.csv", "evaluations.csv"} <= set(list_files("out"))
    rofw.export_csv([make_result("a", best=1)], "out")
    assert list_files("out") == ["runs.csv", "solutions.csv", "traces.csv"]


def test_export_keeps_inputs_and_other_programs_files():
    rofw.export_csv([make_front_result()], "out")
    Path("out/evaluations.csv").write_text("student,grade\n")
    rofw.export_csv([make_result("a", best=1, problem_params={"file": "out/fronts.csv"})], "out")
    assert {"fronts.csv", "evaluations.csv"} <= set(list_files("out"))


def test_second_ioh_export_deletes_unlisted_data():
    for size in (2, 3):
        rofw.export_ioh([make_result("a", best=1, solution=np.zeros(size))], "out")
    assert list_files("out") == ["IOHprofiler_f1001_DIM3.dat", "IOHprofiler_f1001_p.json"]


def test_ioh_export_has_infeasible_and_unfinished_runs():
    results = [
        make_result("a", 0, 5, solution=np.zeros(3)),
        make_result("a", 1, closest=np.ones(3)),
        make_result("a", 2, 7, solution=np.zeros(3), counts=[1, 40], status="interrupted"),
    ]
    rofw.export_ioh(results, "out")
    [scenario] = read_ioh_scenarios()
    assert [run["evals"] for run in scenario["runs"]] == [100, 100, 40]
    blocks = scenario["data"].split("evaluations raw_y\n")[1:]
    assert blocks == ["1 5.0\n100 5.0\n", "1 inf\n100 inf\n", "1 7.0\n40 7.0\n"]


def test_ioh_export_has_the_hypervolume_of_a_front():
    rofw.export_ioh([make_front_result()], "out")
    [run] = read_ioh_scenarios()[0]["runs"]
    assert run["best"]["y"] == pytest.approx(1 - 1 / 1.1**2)


def test_conditional_variables_give_one_dimension():
    solutions, variables = [{"a": 1}, {"a": 2, "c": 3}], dict.fromkeys("abc", "linear")
    results = [
        make_result("a", seed, 1, solution=x, history=make_history([x], variables))
        for seed, x in enumerate(solutions)
    ]
    rofw.export_ioh(results, "out")
    [scenario] = read_ioh_scenarios()
    assert scenario["dimension"] == 3
    assert [run["best"]["x"] for run in scenario["runs"]] == [[1, None, None], [2, None, 3]]


def test_csv_cells_are_never_formulas():
    results = [
        make_result("a", 0, -1.5, solution={"choice": "-1+1"}),
        make_result("a", 1, -1.5, solution=np.array([-1.5, -2.5])),
    ]
    rofw.export_csv(results, "out")
    runs, solutions = (
        list(csv.DictReader(Path(f"out/{name}.csv").read_text().splitlines()))
        for name in ("runs", "solutions")
    )
    assert (runs[0]["solution.choice"], runs[0]["best"]) == ("'-1+1", "-1.5")
    assert solutions[1]["solution"] == "'-1.5 -2.5"


@pytest.mark.parametrize("text", ["\n=1+1", "\u00a0=1+1", "\uff1d1+1", "-1,2,3"])
def test_disguised_formula_gets_an_apostrophe(text):
    assert rofw.spreadsheet_text(text) == f"'{text}"
