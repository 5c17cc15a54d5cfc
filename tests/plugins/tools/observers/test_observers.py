import csv
from pathlib import Path

import numpy as np
import pytest

import rofw
from helpers import parse_json_lines


def test_log_writes_every_iteration_in_each_format(cli):
    logs = " ".join(f"-o log:file=l.{suffix},every=1" for suffix in ("csv", "jsonl", "txt"))
    assert (
        cli(f"run -p flipflop -a 'sa:t0=2,decay=0.5,label==A1' --iterations 30 {logs}").status == 0
    )
    lines = parse_json_lines(Path("l.jsonl").read_text())
    assert [line["iteration"] for line in lines] == [*range(1, 31), 30]
    assert lines[2]["temperature"] == 0.25 and lines[-1]["stop"] == "iterations"
    rows = list(csv.DictReader(Path("l.csv").read_text().splitlines()))
    assert [float(row["best"]) for row in rows] == [line["best"] for line in lines]
    assert rows[0]["algorithm"] == "'=A1" and len(Path("l.txt").read_text().splitlines()) == 31


def test_plot_saves_a_figure(cli):
    cli("run -p onemax -p flipflop -a sa --evals 500 -o plot")
    assert Path("convergence.png").read_bytes().startswith(b"\x89PNG")


def run_with_early_stop(values, **params):
    feed = iter(values)
    stop = rofw.get_observer("early-stop", **params)
    rhc = rofw.get_algorithm("rhc", restarts=0)
    return rofw.maximize(
        lambda x: next(feed), rofw.Bits(9), rhc, evals=len(values), observers=[stop]
    )


def test_early_stop_counts_patience_from_last_improvement_above_min_gain():
    values = [*range(8), *np.linspace(7.001, 7.1, 50)]
    result = run_with_early_stop(values, patience=5, min_gain=0.5)
    assert (result.stop, result.iterations) == ("early-stop", 12)
    assert run_with_early_stop(values, patience=5).stop == "evals"


@pytest.mark.parametrize("evals", [40, 10_000])
def test_early_stop_on_a_metric_reports_the_solution_where_it_was_best(evals):
    stop = rofw.get_observer("early-stop", patience=99, metric="validation_loss", every=1)
    options = {"metrics": lambda x: {"validation_loss": abs(x.sum() - 12)}, "start": [0] * 60}
    result = rofw.maximize(
        sum, rofw.Bits(60), "rhc", observers=[stop], evals=evals, seed=0, **options
    )
    assert result.best == result.solution.sum() == 12 and result.metrics == {"validation_loss": 0}


@pytest.mark.parametrize(
    ("metric", "message"), [("test_f1", "must not steer"), ("loss", "unknown metric")]
)
def test_early_stop_rejects_invalid_metric(metric, message):
    with pytest.raises(rofw.InputError, match=message):
        run_with_early_stop([0], metric=metric)
