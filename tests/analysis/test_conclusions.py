"""The statements in reports and console summaries agree with the underlying runs."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import rofw


def render_report(**study):
    return rofw.write_report(rofw.run_study(study, jobs=1)).read_text()


def test_runs_at_optimum_rank_by_time_to_target():
    pytest.importorskip("ioh")
    text = render_report(
        problems=[{"name": "ioh", "function": 1, "n": 2}],
        algorithms=["nelder-mead", "de"],
        budget={"evals": 20_000},
        seeds=10,
    )
    assert "nelder-mead wins by speed: it reaches" in text


def test_runs_at_target_rank_by_time_to_target():
    algorithms = ["rhc", {"name": "ga", "population": 300}]
    text = render_report(problems=["onemax"], algorithms=algorithms, budget={"target": 70}, seeds=8)
    assert "rhc wins by speed: it reaches" in text


@pytest.mark.parametrize(("declared", "winner"), [(False, "rhc"), (True, "random")])
def test_only_declared_score_metric_determines_ranking(declared, winner):
    score = {"declared_metrics": [rofw.Metric("regret", "min", "score")]} if declared else {}
    problem = rofw.Problem(sum, rofw.Bits(40), "max", metrics=lambda x: {"regret": sum(x)}, **score)
    text = render_report(
        problems=[problem], algorithms=["rhc", "random"], budget={"evals": 400}, seeds=6
    )
    assert f"In 400 evaluations, {winner} wins" in text


def test_report_has_no_winner_with_three_seeds():
    problems = [{"name": "maxcut", "n": 20}]
    text = render_report(
        problems=problems, algorithms=["sa", "random"], budget={"evals": 3000}, seeds=3
    )
    assert "sa wins" not in text and "<td>0.1</td>" in text


@pytest.mark.parametrize("algorithm", ["rhc", "ga"])
@pytest.mark.parametrize("target", [None, 17_000])
def test_reported_ert_is_exact_or_bounds_true_value(algorithm, target):
    values = []
    problem = rofw.Problem(
        lambda x: values.append(x @ range(200)) or values[-1], rofw.Bits(200), "max"
    )
    budget = {"evals": 20_000 if target else 900, "target": target}
    study = {"problems": [problem], "algorithms": [algorithm], "seeds": 9, "budget": budget}
    results = rofw.run_study(study, jobs=1)
    target_value = target or np.median([result.best for result in results])
    values_by_run = np.split(values, np.cumsum([result.evaluations for result in results])[:-1])
    spent = [
        np.argmax(v >= target_value) + 1 if v.max() >= target_value else len(v)
        for v in values_by_run
    ]
    expected_ert = sum(spent) / sum(v.max() >= target_value for v in values_by_run)
    rofw.write_report(results)
    cell = re.search(
        r"%</td><td>([\d, to]+)</td><td>(about )?[\d.]+ .?s<", Path("report.html").read_text()
    )[1]
    bounds = [int(end.replace(",", "")) for end in cell.split(" to ")]
    assert (
        bounds[0] <= expected_ert <= bounds[1] if bounds[1:] else bounds[0] == round(expected_ert)
    )
    assert len(bounds) == 1 or not target


def test_console_and_report_medians_agree(cli):
    out = cli("run -p flipflop:n=160 -a rhc --evals 900 --seeds 5 --jobs 1 --report r.html").out
    results = rofw.load_study()
    seconds = np.median([result.seconds for result in results])
    gap = f"{100 * np.median([result.gap for result in results]) / 159:.3g}%"
    assert all(text in out for text in (rofw.duration(seconds), rofw.brief(900 / seconds), gap))
    assert f"<td>{gap}</td><td>{rofw.duration(seconds)}</td>" in Path("r.html").read_text()


def test_wrong_optimum_is_reported_and_ignored(cli):
    out = cli("run -p onemax:n=40,optimum=21 -a rhc --seeds 9 --report r.html").out
    assert "the optimum 21 is wrong" in out and "gap" not in out
    assert "the optimum 21 is wrong" in Path("r.html").read_text()


def read_ioh_indices(directory):
    return {path.name: json.loads(path.read_text()) for path in Path(directory).glob("*/*.json")}


@pytest.mark.parametrize(("suite", "function", "instance"), [("bbob", 3, 2), ("pbo", 19, 52)])
def test_ioh_export_matches_ioh_logger(suite, function, instance):
    ioh = pytest.importorskip("ioh")
    entry = {"name": "ioh", "suite": suite, "function": function, "instance": instance}
    study = {"problems": [{**entry, "grid": {"n": [9, 16]}}], "algorithms": ["rhc"]}
    rofw.export_ioh(rofw.run_study({**study, "budget": {"evals": 30}}, jobs=1), "ours")
    logger = ioh.logger.Analyzer(root="theirs")
    for n in (9, 16):
        ioh_problem = ioh.get_problem(function, instance, n, ioh.ProblemClass[suite.upper()])
        ioh_problem.attach_logger(logger)
        rofw_problem = rofw.get_problem(
            "ioh", suite=suite, function=function, instance=instance, n=n
        )
        rofw.optimize(
            rofw.Problem(ioh_problem, rofw_problem.space, rofw_problem.sense),
            "rhc",
            evals=30,
            seed=0,
        )
        ioh_problem.reset()
    logger.close()
    [(name, expected)], [(own_name, written)] = (
        read_ioh_indices("theirs").items(),
        read_ioh_indices("ours").items(),
    )
    assert (own_name, written["function_id"]) == (name, function)
    for own, other in zip(written["scenarios"], expected["scenarios"], strict=True):
        [run], [logged] = own["runs"], other["runs"]
        assert (own["path"], run["instance"]) == (other["path"], instance)
        assert run["best"]["y"] == pytest.approx(logged["best"]["y"])


def test_repeated_ioh_exports_keep_function_ids_distinct():
    for name in ("onemax", "flipflop", "onemax"):
        rofw.export_ioh(rofw.run_study({"problems": [name], "algorithms": ["rhc"]}), "out")
    assert (
        len({index["function_id"] for index in read_ioh_indices("out").values()})
        == 2
        == len(read_ioh_indices("out"))
    )
