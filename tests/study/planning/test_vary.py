"""The base configuration of an entry with `vary`, and the labels and columns of sweeps."""

import attrs
import pytest
from matplotlib.figure import Figure

import rofw
from helpers import write_text_file
from rofw.analysis.entries import make_comparison_entries
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.plan import make_plan
from synthetic import make_result


def plan_runs(algorithm, problem="onemax"):
    plan = make_plan(
        StudyDefinition.from_source({"problems": [problem], "algorithms": [algorithm]})
    )
    return [task.info for task in plan.tasks]


def make_results(runs):
    return [
        make_result(
            "", best=1, **attrs.asdict(run, recurse=False, filter=lambda f, _: f.name != "seed")
        )
        for run in runs
    ]


def test_base_and_variant_run_under_their_own_labels():
    runs = plan_runs({"name": "rhc", "vary": {"ties": [False]}})
    ties = {run.algorithm_label: run.algorithm_params["ties"] for run in runs}
    assert ties == {"rhc": True, "rhc ties=false": False}
    results = make_results(runs)
    assert [c.label for c in make_comparison_entries(results)] == ["rhc (best configuration)"]
    [chart] = (c for name, c in rofw.charts_of(results).items() if name.endswith("by ties"))
    chart.draw(ax := Figure().add_subplot())
    assert ax.get_legend_handles_labels()[1][:2] == ["rhc", "ties=false"]


def test_configurations_of_one_entry_form_one_comparison_entry():
    runs = plan_runs({"name": "sa", "t0": 1, "decay": 0.5, "vary": {"t0": [2], "decay": [0.9]}})
    configurations = [(run.algorithm_params["t0"], run.algorithm_params["decay"]) for run in runs]
    assert configurations == [(1, 0.5), (2, 0.5), (1, 0.9)]
    assert [c.label for c in make_comparison_entries(make_results(runs))] == ["sa"]


def test_single_grid_configuration_keeps_its_label():
    results = make_results(plan_runs({"name": "rhc", "grid": {"ties": [False]}}))
    assert [c.label for c in make_comparison_entries(results)] == ["rhc ties=false"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [({"n": 5, "vary": {"n": [6]}}, [5, 6]), ({"n": 5, "vary": {"n": [6, 5]}}, [6, 5])],
)
def test_base_problem_runs_exactly_once(entry, expected):
    runs = plan_runs("rhc", {"name": "onemax", **entry})
    assert [run.problem_params["n"] for run in runs] == expected


@pytest.mark.parametrize("sweep", ["grid", "vary"])
def test_swept_parameter_of_a_users_problem_is_a_column(sweep):
    write_text_file(
        "mine.py", "import rofw\ndef make(n): return rofw.Problem(sum, rofw.Bits(n), 'max')"
    )
    runs = plan_runs("rhc", {"name": "mine.py:make", sweep: {"n": [4, 6]}})
    study = rofw.StudyResult("study", make_results(runs), 2, {}, {})
    assert study.to_pandas()["problem.n"].tolist() == [4, 6]
