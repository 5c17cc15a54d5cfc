import os
import signal
import threading
from pathlib import Path

import pytest

import rofw
from helpers import (
    get_deterministic_fields,
    parse_json_lines,
    start_cli,
    wait_until,
    write_text_file,
)

STUDY = {
    "problems": [{"name": "flipflop", "n": 300}, {"name": "tsp", "n": 30}],
    "algorithms": ["sa", "ga"],
    "observers": [{"name": "early-stop", "patience": 2000}],
    "budget": {"evals": 4000},
    "seeds": 3,
}


def run_and_summarize(study=STUDY, **options):
    return [
        get_deterministic_fields(result) for result in rofw.run_study(study, store=None, **options)
    ]


def make_study(objective, **study):
    problem = rofw.Problem(objective, rofw.Bits(8), "max")
    return {"problems": [problem], "algorithms": ["rhc"], "budget": {"evals": 20}, **study}


def test_results_do_not_depend_on_worker_count():
    assert run_and_summarize(jobs=1) == run_and_summarize(jobs=2) == run_and_summarize()


def test_lambdas_run_in_workers_and_their_events_arrive_live():
    class IterationRecorder(rofw.Observer):
        events: list

        def cadence(self):
            return 5

        def iteration(self, event):
            self.events.append((event.run.seed, event.iteration))

    recorder = IterationRecorder(events=[])
    study = rofw.run_study(make_study(lambda x: os.getpid(), seeds=2), jobs=2, observers=[recorder])
    assert os.getpid() not in [result.best for result in study]
    assert sorted(recorder.events) == [(seed, i) for seed in (0, 1) for i in (5, 10, 15)]


def test_unpicklable_objective_runs_in_calling_process():
    lock = threading.Lock()
    study = rofw.run_study(make_study(lambda x: lock.locked() + os.getpid(), seeds=2))
    assert [result.best for result in study] == [os.getpid()] * 2


FAILING_PROBLEM = """
    import os, pathlib, rofw

    def objective(x):
        if pathlib.Path("broken").exists() and x.tolist() == {start}:
            {statement}
        print("chatter")
        return x.sum()

    problem = rofw.Problem(objective, rofw.Bits(40), "max")
"""


@pytest.mark.parametrize(
    ("failing_statement", "expected_message"),
    [("1 / 0", "line 6, in objective"), ("os.abort()", "SIGABRT")],
)
def test_failed_run_is_recorded_and_retried_while_others_continue(
    failing_statement, expected_message, cli
):
    first = rofw.Search(rofw.Bits(40), "rhc", sense="max", seed=1).ask()[0].tolist()
    write_text_file("mine.py", FAILING_PROBLEM.format(start=first, statement=failing_statement))
    Path("broken").touch()
    line = "run -p mine.py:problem -a rhc --evals 9 --seeds 4 --jobs 2 --json --resume"
    response = cli(line)
    assert response.status == 1 and expected_message in response.err
    assert sorted((r["status"], r["seed"]) for r in parse_json_lines(response.out))[:2] == [
        ("failed", 1),
        ("ok", 0),
    ]
    Path("broken").unlink()
    assert [
        (r["seed"], r["status"]) for r in parse_json_lines(cli(line).out) if not r["reused"]
    ] == [(1, "ok")]


HANGING_PROBLEM = """
    import os, pathlib, time, rofw
    calls = []

    def objective(x):
        calls.append(1)
        if len(calls) > 20:
            pathlib.Path(f"asleep-{os.getpid()}").touch()
            time.sleep(600)
        time.sleep(0.02)
        return x.sum()

    problem = rofw.Problem(objective, rofw.Bits(40), "max")
"""


@pytest.mark.parametrize("jobs", [1, 2])
def test_sigint_reports_incumbent_of_hung_objective(jobs):
    write_text_file("mine.py", HANGING_PROBLEM)
    with start_cli(
        "run", "-p", "mine.py:problem", "-a", "rhc", "--seeds", "3", "--json", f"--jobs={jobs}"
    ) as process:
        wait_until(lambda: len(list(Path().glob("asleep-*"))) == jobs)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    lines = parse_json_lines(out)
    assert process.returncode == 130 and "Traceback" not in err and len(lines) == jobs
    assert all(r["status"] == "interrupted" and r["best"] == sum(r["solution"]) for r in lines)


def test_no_worker_outlives_its_parent():
    write_text_file("mine.py", HANGING_PROBLEM)
    with start_cli(
        "run", "-p", "mine.py:problem", "-a", "rhc", "--seeds", "2", "--jobs=2"
    ) as process:
        wait_until(lambda: len(list(Path().glob("asleep-*"))) == 2)
        process.kill()
        # The pipes close only when every process that inherited them has exited.
        assert process.communicate(timeout=60)[0] == ""
