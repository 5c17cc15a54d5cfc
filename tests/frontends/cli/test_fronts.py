"""Multi-objective studies: storing, saving, exporting and reporting Pareto fronts."""

import csv
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rofw
from helpers import ROFW, parse_json_lines, run_subprocess, write_text_file

STUDY = {
    "problems": [{"name": "zdt", "n": 6}],
    "algorithms": ["sms-emoa", "random"],
    "seeds": 5,
    "budget": {"evals": 800},
}


def test_fronts_round_trip_and_share_one_hypervolume_box():
    results = rofw.run_study(STUDY, jobs=1)
    stored = rofw.load_study()
    assert [r.to_dict() for r in stored] == [r.to_dict() for r in results]
    all_values = np.vstack([result.front.values for result in stored])
    low, high = all_values.min(axis=0), all_values.max(axis=0)
    reference = high + (high - low) / 10
    expected = [r.front.hypervolume(reference) / (reference - low).prod() for r in stored]
    assert np.allclose(stored.to_pandas()["hypervolume"], expected)
    assert stored.traces().groupby("run")["hypervolume"].is_monotonic_increasing.all()
    assert "sms-emoa wins" in rofw.write_report(stored).read_text()
    rofw.export_csv(stored, "out")
    assert np.allclose(pd.read_csv("out/fronts.csv")[["f1", "f2"]], all_values)
    assert rofw.plot_curves(stored).get_ylabel() == "hypervolume"


def test_front_is_plotted_for_any_objective_count():
    for count in (2, 3, 6):
        result = rofw.optimize(rofw.get_problem("dtlz", objectives=count), "random", evals=50)
        ax = result.plot()
        assert len(ax.collections if count <= 3 else ax.lines) >= (
            1 if count <= 3 else len(result.front)
        )


def test_bi_objective_command_problem_saves_and_resumes():
    write_text_file(
        "sim.py", "import sys; k = int(sys.argv[1]); print('ready'); print(f'{k}, {k * (6 - k)}')"
    )
    write_text_file(
        "s.toml",
        f"""
        [[problems]]
        name = "command"
        run = [{sys.executable!r}, "-S", "sim.py", "{{k}}"]
        variables = {{ k = [1, 2, 3, 4, 5] }}
        objectives = ["=cost", "gain"]
        sense = ["min", "max"]
        """,
    )
    process = run_subprocess(*ROFW, "run", "s.toml", "--save", "front.csv")
    assert "compromise" in process.stdout, process.stderr
    rows = list(csv.reader(Path("front.csv").read_text().splitlines()))
    assert rows == [
        ["'=cost", "gain", "k"],
        ["1.0", "5.0", "1"],
        ["2.0", "8.0", "2"],
        ["3.0", "9.0", "3"],
    ]
    [run] = parse_json_lines(run_subprocess(*ROFW, "run", "s.toml", "--json", "--resume").stdout)
    assert (run["best"], run["reused"]) == (None, True)
    assert run["front"]["solutions"] == [{"k": 1}, {"k": 2}, {"k": 3}]
