"""`rofw run --tune`, and the study file that `rofw tune` writes."""

import os
import signal
import tomllib
from pathlib import Path

import pytest

import rofw
from helpers import parse_json_lines, write_text_file
from rofw.study.execution.plan_series import PlanSeries

COMMAND = "run -p 'onemax:n=[20,30]' -a sa:t0=2 -a random --evals 5*n --seeds 2 --tune 4 --jobs 1"


class ConstantSearch(rofw.Algorithm, name="constant"):
    """Evaluate only the point whose coordinates are all `position`."""

    position: int = rofw.param(0, tune=[1, 2, 3])
    unused: int = rofw.param(0, tune=[1, 2])

    def search(self, run):
        while True:
            yield run.sample(1) * 0 + self.position


@pytest.fixture
def tuning_seeds(monkeypatch):
    """The seeds of all tuning runs."""
    seeds, run_plan = set(), PlanSeries.run_plan

    def record_seeds(series, plan):
        seeds.update(task.info.seed for task in plan.tasks)
        return run_plan(series, plan)

    monkeypatch.setattr(PlanSeries, "run_plan", record_seeds)
    return seeds


def test_each_problem_gets_its_optimal_parameter_under_one_label(tuning_seeds):
    problems = [
        rofw.Problem(lambda x, c=c: abs(x[0] - c), rofw.Reals(1, 0, 5), "min", name=f"at {c}")
        for c in (0, 1, 3)
    ]
    seeds = [0, 2_000_001]
    study = {"problems": problems, "algorithms": [ConstantSearch(unused=7)], "seeds": seeds}
    results = rofw.run_study({**study, "budget": {"evals": 2}}, tune=20, jobs=1, store=None).results
    assert [r.algorithm_params for r in results] == [
        {"position": position, "unused": 7} for position in (0, 1, 3)
    ] * 2
    assert {r.algorithm_label for r in results} == {"constant unused=7"}
    assert tuning_seeds and tuning_seeds.isdisjoint(seeds)


def test_repeated_command_reuses_all_runs(cli):
    first = cli(COMMAND)
    assert first.status == 0 and first.out.count("nothing to tune") == 2
    second = cli(f"{COMMAND} --json")
    assert "of them from the store" in second.err and "from the store" not in first.out
    runs = parse_json_lines(second.out)
    assert len(runs) == 8 and all(run["reused"] for run in runs)
    assert {run["algorithm_label"] for run in runs} == {"sa t0=2", "random"}


def test_interrupted_tuning_starts_no_final_run(cli, monkeypatch):
    class Interrupter(rofw.Observer):
        def run_finished(self, result):
            os.kill(os.getpid(), signal.SIGINT)

    target = "rofw.frontends.cli.headless.make_progress_observers"
    with monkeypatch.context() as patch:
        patch.setattr(target, lambda plan: [Interrupter()])
        interrupted = cli(COMMAND)
    assert interrupted.status == 130 and "Interrupted" in interrupted.err and not interrupted.out
    assert "of them from the store" in cli(COMMAND).out


@pytest.mark.parametrize("count", ["0", "-1", "5001"])
def test_invalid_candidate_count_is_rejected(cli, count):
    outcome = cli(f"run -p onemax --tune {count}")
    assert outcome.status == 2 and "tune must be an integer, at least 1" in outcome.err


def test_written_study_file_repeats_validation_runs(cli):
    write_text_file("tuned.toml", "# a user's file")
    arguments = "-p 'onemax:n=[20,30]' -a 'sa:t0=[0.1,50],t_min=0.01' --evals 5*n --seeds 3"
    assert "rofw run tuned-2.toml" in cli(f"tune {arguments} --jobs 1").err
    assert Path("tuned.toml").read_text() == "# a user's file"
    [entry] = tomllib.loads(Path("tuned-2.toml").read_text())["algorithms"]
    assert entry["t_min"] == 0.01 and entry.get("t0") in (None, 0.1)
    runs = parse_json_lines(cli("run tuned-2.toml --json").out)
    assert len(runs) == 6 and all(run["reused"] for run in runs)
