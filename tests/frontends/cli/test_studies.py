"""The `study` and `tune` commands, and initial solutions in studies."""

import re
import sqlite3
from pathlib import Path

import pytest

import rofw
from helpers import ROFW, get_deterministic_fields, run_subprocess, write_text_file
from rofw.analysis.hypervolumes import convert_to_hypervolume
from rofw.analysis.reports.problem_tables import format_with_spread
from rofw.utils.containers import group_by


def run_flipflop_study(name, n, algorithms, seeds):
    problems, budget = [{"name": "flipflop", "n": n, "label": "f"}], {"evals": 200}
    values = {"name": name, "problems": problems, "algorithms": algorithms, "seeds": seeds}
    return rofw.run_study({**values, "budget": budget}, jobs=1)


def run_command(line, expected_status=0):
    process = run_subprocess(*ROFW, *line.split())
    assert process.returncode == expected_status, process.stderr
    return process.stdout + process.stderr


def test_stored_study_and_its_runs_are_listed(cli):
    cli("run -p onemax -a sa --set name=first")
    assert "first" in cli("study list").out
    assert cli("study runs").out.count("onemax") == 1
    assert cli("list runs").status == 2


def test_combine_deduplicates_runs_and_separates_problems():
    run_flipflop_study("a", 30, ["sa"], 3)
    run_flipflop_study("b", 30, ["sa", "rhc"], [2, 3])
    run_flipflop_study("c", 40, [{"name": "sa", "t0": 5, "label": "sa"}], 1)
    run_flipflop_study("d", 40, ["sa"], 1)
    run_command("study combine a b c d --name all")
    assert sorted(
        (*result.configuration, result.seed) for result in rofw.load_study(study="all")
    ) == [
        *(("f n=30", "rhc", seed) for seed in (2, 3)),
        *(("f n=30", "sa", seed) for seed in range(4)),
        ("f n=40", "sa", 0),
        ("f n=40", "sa t0=5", 0),
    ]
    assert "4 of 4" in run_command("study show all")
    assert run_command("study runs b").count("rhc") == 2


def test_delete_keeps_runs_referenced_by_other_studies():
    run_flipflop_study("a", 30, ["sa", "ga"], 2)
    kept = run_flipflop_study("b", 30, ["sa"], 2)
    assert "--yes" in run_command("study delete a", expected_status=2)
    run_command("study delete a --yes")
    run_command("study rename b c")
    assert [*map(get_deterministic_fields, rofw.load_study(study="c"))] == [
        *map(get_deterministic_fields, kept)
    ]
    assert sqlite3.connect("rofw.db").execute("SELECT count(*) FROM runs").fetchone() == (2,)
    with pytest.raises(rofw.InputError, match="unknown study"):
        rofw.load_study(study=1)


def test_start_precedence_is_entry_then_study_then_problem():
    write_text_file(
        "mine.py",
        """
        import rofw
        problem = rofw.Problem(sum, rofw.Bits(3), "max", start=[1, 0, 0])
        def make(start):
            return rofw.Problem(lambda x: start, rofw.Bits(3), "max")
        """,
    )
    problems = ["mine.py", {"name": "onemax", "n": 3, "start": [0, 1, 0]}]
    values = {"problems": problems, "algorithms": ["sa"], "budget": {"evals": 1}}

    def get_initial_solutions(**overrides):
        return [r.solution.tolist() for r in rofw.run_study({**values, **overrides}, jobs=1)]

    assert get_initial_solutions() == [[1, 0, 0], [0, 1, 0]]
    assert get_initial_solutions(start=[0, 0, 1]) == [[0, 0, 1], [0, 1, 0]]
    assert get_initial_solutions(problems=[{"name": "onemax", "n": 3, "start": [1, 1, 0]}]) == [
        [1, 1, 0]
    ]
    assert (
        rofw.run_study({**values, "problems": [{"name": "mine.py:make", "start": 7}]}, jobs=1)[
            0
        ].best
        == 7
    )


def test_bare_objective_error_suggests_problem_constructor():
    write_text_file("mine.py", "def f(x):\n    return x.sum()")
    assert "rofw.Problem(f, " in run_command("run -p mine.py:f", expected_status=2)


def test_race_is_stored_printed_and_plotted():
    output = run_command(
        "tune -p onemax:n=40 -a sa:decay=0.999 --over t0=[0.01,0.3,1,3] --grid --jobs 1"
    )
    assert all(f"t0={t0}" in output for t0 in (0.01, 0.3, 1, 3))
    assert Path("race.png").stat().st_size
    race = rofw.load_study(study="race of sa on onemax n=40")
    assert len({(r.algorithm_label, r.seed) for r in race}) == len(race) == 5 * 2 + 2 * 4
    assert {result.algorithm_label for result in rofw.load_study()} == {"tuned", "defaults"}


def test_combine_separates_different_starts_code_and_observers():
    study = {"problems": ["mine.py:p"], "algorithms": ["random"], "budget": {"evals": 1}}
    for factor, overrides in (
        (1, {"start": [1, 1, 0]}),
        (1, {"start": [1, 0, 0]}),
        (1, {"start": [1, 0, 0], "observers": ["early-stop"]}),
        (10, {"start": [1, 0, 0]}),
    ):
        source = f"import rofw\np = rofw.Problem(lambda x: {factor} * x.sum(), rofw.Bits(3), 'max')"
        write_text_file("mine.py", source)
        rofw.run_study(study | overrides, jobs=1)
    run_command("study combine 1 2 3 4")
    runs = rofw.load_study()
    assert [run.best for run in runs] == [2, 1, 1, 10]
    assert len({run.problem_label for run in runs}) == 3
    assert len({run.configuration for run in runs}) == 4
    assert re.search(r"mine.py:p start=.?\[1,1,0]", run_command("study show"))


def test_multi_objective_race_uses_one_hypervolume_box():
    output = run_command("tune -p zdt -a nsga2 --evals 500 --draws 4 --seeds 1 --jobs 1")
    volumes = convert_to_hypervolume(rofw.load_study(study=1).results)
    for runs in group_by(volumes, lambda run: run.algorithm_label).values():
        assert format_with_spread([run.best for run in runs], "quartiles") in output
