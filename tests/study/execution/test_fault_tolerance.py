"""Journals, failures, timeouts and programs."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import rofw
from helpers import ROFW

pytestmark = pytest.mark.filterwarnings("ignore:.* evaluations")
SQUARE = rofw.Reals(2, -1, 1)


class CountingSphere:
    """A shifted sphere function that counts its calls, and is interrupted after `last` calls."""

    def __init__(self, last=None):
        self.calls, self.last = 0, last

    def __call__(self, x):
        if self.calls == self.last:
            raise KeyboardInterrupt
        self.calls += 1
        return float(((x - 0.3) ** 2).sum())


@pytest.mark.parametrize("algorithm", ["auto", "bo", "sa", "de", "cmaes", "nelder-mead", "random"])
def test_resumed_run_matches_uninterrupted_run_without_repeating_calls(algorithm):
    first, second = CountingSphere(last=17), CountingSphere()
    with pytest.raises(rofw.Interrupted):
        rofw.minimize(first, SQUARE, algorithm, evals=40, journal="run.db")
    resumed = rofw.minimize(second, SQUARE, algorithm, evals=40, journal="run.db")
    uninterrupted = rofw.minimize(
        CountingSphere(), SQUARE, algorithm, evals=40, seed=resumed.seed, history=True
    )
    assert first.calls + second.calls == uninterrupted.evaluations
    assert resumed.message == "17 evaluations were taken from the journal"
    assert np.array_equal(resumed.history.solutions, uninterrupted.history.solutions)
    assert resumed.best == uninterrupted.best


def test_changed_budget_or_algorithm_reuses_all_evaluations():
    before = rofw.minimize(CountingSphere(), SQUARE, "sa", evals=30, journal="run.db")
    for algorithm, evals, calls in (("bo", 45, 15), ("bo", 45, 0), ("random", 50, 5)):
        after = rofw.minimize(
            objective := CountingSphere(), SQUARE, algorithm, evals=evals, journal="run.db"
        )
        assert objective.calls <= calls and after.evaluations == evals and after.best <= before.best
        assert np.array_equal(after.history.values[:30], before.history.values)
    with pytest.warns(UserWarning, match="still holds .* that this run did not use"):
        rofw.minimize(CountingSphere(), SQUARE, evals=10, journal="run.db")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SQUARE, rofw.Reals(2, -1, 2)),
        (rofw.Integers(9, 3), rofw.Integers(9, 4)),
        (rofw.Subset(9, 3), rofw.Subset(9, 4)),
    ],
    ids=str,
)
def test_journal_of_another_space_or_sense_is_rejected(first, second):
    rofw.minimize(np.sum, first, "random", evals=3, journal="run.db")
    for solve, space in ((rofw.maximize, first), (rofw.minimize, second)):
        with pytest.raises(rofw.InputError, match="this journal is of min over"):
            solve(np.sum, space, "random", evals=3, journal="run.db")


def test_journal_rejects_previous_owner():
    def start_second_writer(x):
        calls.append(x)
        if len(calls) == 2:
            rofw.minimize(start_second_writer, SQUARE, "random", evals=9, journal="run.db")
        return x.sum()

    calls = []
    with pytest.raises(OSError, match="another process has taken this journal over"):
        rofw.minimize(start_second_writer, SQUARE, "random", evals=9, journal="run.db")


@pytest.mark.parametrize(
    "space", [SQUARE, {"n": rofw.Int(0, 5), "r": rofw.Real(1, 9, log=True)}], ids=["reals", "named"]
)
def test_tell_accepts_any_order_across_restarts(space):
    def compute_value(x):
        return sum(x.values() if isinstance(x, dict) else x)

    algorithm, reported = rofw.get_algorithm("de", population=4), 0
    while not (search := rofw.Search(space, algorithm, sense="min", evals=10, journal="j.db")).done:
        last = search.ask()[-1]
        with pytest.raises(rofw.InputError, match="has been told already"):
            search.tell([0] * 5, candidates=[last] * 5)
        search.tell([compute_value(last)], candidates=[last])
        reported += 1
    uninterrupted = rofw.minimize(
        compute_value, space, algorithm, evals=10, seed=search.result.seed, history=True
    )
    assert reported == 10 and np.array_equal(
        search.result.history.values, uninterrupted.history.values
    )


def evaluate_unreliably(x):
    if x[0] < -0.5:
        raise ValueError("too cold")
    return np.nan if x[1] < -0.5 else -((x - 0.3) ** 2).sum()


@pytest.mark.parametrize("constraint", [None, lambda x: [x[0] - 0.2, x[1] - 0.9]])
@pytest.mark.parametrize("algorithm", ["bo", "sa", "de"])
def test_failures_are_counted_with_their_causes_and_are_never_the_best(algorithm, constraint):
    options = {"constraint": constraint, "evals": 60, "seed": 1, "on_error": "skip"}
    result = rofw.maximize(evaluate_unreliably, SQUARE, algorithm, start=[-0.6, 0], **options)
    frame = result.history.to_pandas()
    failed = (frame.x0 < -0.5) | (frame.x1 < -0.5)
    assert len(frame) == 60 and ((frame.status == "failed") == failed).all()
    assert frame.value[failed].isna().all() and f"{failed.sum()} failed" in result.message
    assert set(frame.cause[frame.x0 < -0.5]) == {"ValueError: too cold"}
    assert result.best == frame.value[frame.violation == 0].max()
    if algorithm == "bo":
        assert failed[20:].mean() < 0.2  # random sampling would give 0.44


def test_run_with_only_failures_has_no_best_aborts_and_is_not_replayed():
    options = {"on_error": "skip", "journal": "run.db", "seed": 0}
    assert rofw.minimize(lambda x: np.nan, SQUARE, evals=5, **options).solution is None
    with pytest.raises(rofw.ObjectiveError, match=r"first 20 .* failed: ZeroDivisionError"):
        rofw.minimize(lambda x: 1 / 0, SQUARE, evals=30, **options)
    assert set(rofw.minimize(np.sum, SQUARE, evals=30, **options).history.statuses) == {"ok"}


def test_hang_and_crash_each_fail_one_evaluation_and_leave_no_process():
    def simulate_call(x):
        if x[0] == 1:
            Path("child").write_text(str(subprocess.Popen(["sleep", "60"]).pid))
            time.sleep(60)
        return os._exit(3) if x[0] == -1 else x.sum()

    options = {"start": [[1, 0], [-1, 0]], "timeout": 1, "on_error": "skip", "jobs": 2}
    history = rofw.minimize(simulate_call, SQUARE, "random", evals=6, **options).history
    assert history.statuses == ["timeout", "failed", *["ok"] * 4]
    assert "exit status 3" in history.causes[1] and has_ended(int(Path("child").read_text()))


def test_loading_does_not_count_against_a_timeout_nor_hide_a_hang():
    def simulate_call(x):
        with rofw.exclude_from_timing():
            time.sleep(1.5 * (x[0] == 1))
        while x[0] == -1:
            with rofw.exclude_from_timing():
                pass
        return x.sum()

    options = {"start": [[1, 0], [-1, 0]], "timeout": 1, "jobs": 2}
    history = rofw.minimize(simulate_call, SQUARE, "random", evals=2, **options).history
    assert history.statuses == ["ok", "timeout"] and history.seconds[0] < 1


def test_compilation_on_empty_cache_does_not_time_out(monkeypatch, tmp_path):
    monkeypatch.setenv("ROFW_CACHE", str(tmp_path / "empty"))  # for the worker, which compiles
    options = {"evals": 2, "timeout": 1, "seed": 0}
    result = rofw.minimize(lambda p: p["x"], {"x": rofw.Real(0, 1)}, "random", **options)
    assert result.history.statuses == ["ok", "ok"]


def has_ended(pid):
    for _ in range(100):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def make_command_problem(code, *arguments, **params):
    run = [sys.executable, "-S", "-c", code, *(arguments or ["{a}"])]
    return rofw.get_problem("command", **{"run": run, "variables": {"a": [1]}, **params})


def test_program_receives_values_without_shell_expansion():
    text = "$(touch no); 'x' {b}"
    variables = {"a": [text], "b": {"low": 1, "high": 2, "when": {"on": True}}, "on": [False, True]}
    code = "import sys; open('got', 'w').write(repr(sys.argv[1:])); print('hello\\n2.5\\n')"
    problem = make_command_problem(code, "--a={a}", "--b={b}", "{{{on}}}", variables=variables)
    assert problem.evaluate({"a": text, "on": False}) == 2.5
    assert Path("got").read_text() == repr([f"--a={text}", "{false}"]) and not Path("no").exists()


@pytest.mark.parametrize(
    ("params", "expected_message"),
    [
        ({"run": ["./absent", "{a}"]}, "no program './absent'"),
        ({"run": ["echo", "{b}"]}, "may name only {a}"),
        ({"run": ["echo", "{a.real}"]}, "may name only {a}"),
        ({"run": ["echo", "{a"]}, "lone brace"),
        ({"run": ["echo", "1"]}, "no argument in run has {a}"),
        ({"variables": {"a": {"low": 2, "high": 1}}}, "variables.a: low"),
    ],
)
def test_invalid_command_is_rejected_before_run(params, expected_message):
    with pytest.raises(rofw.InputError, match=expected_message):
        make_command_problem("", **params)


def test_failed_program_reports_stderr_tail_and_leaves_no_child():
    code = """import subprocess, sys
open('child', 'w').write(str(subprocess.Popen(['sleep', '60'], process_group=0).pid))
print('x' * 10**7); sys.stderr.write('y' * 10**7 + 'no mesh')"""
    [cause] = rofw.optimize(make_command_problem(code), evals=1).history.causes
    assert "no number" in cause and cause.endswith("no mesh") and len(cause) < 1000
    assert has_ended(int(Path("child").read_text()))


SIMULATOR = """
import os, sys, time
gain = float(sys.argv[1])
try:
    os.symlink(str(os.getpid()), "hung")  # only one of those that start together can
    time.sleep(60)
except FileExistsError:
    time.sleep(0.15)
open("calls", "a").write(sys.argv[1] + "\\n")
sys.exit("unstable") if gain > 4 else print((gain - 1) ** 2)
"""


def test_parallel_command_study_resumes_after_two_sigkills():
    Path("lab").mkdir()
    Path("lab/simulate.py").write_text(SIMULATOR)
    Path("lab/study.toml").write_text(f"""
        budget = {{ evals = 40 }}
        [[problems]]
        name = "command"
        run = [{json.dumps(sys.executable)}, "-S", "simulate.py", "{{gain}}"]
        timeout = 2
        variables = {{ gain = {{ low = 0.01, high = 10.0 }} }}
    """)
    line = [*ROFW, "run", "lab/study.toml", "--jobs=4", "--resume", "--json"]
    calls = Path("lab/calls")
    calls.touch()
    for min_call_count in (8, 20):
        with subprocess.Popen(line) as process:
            while len(calls.read_text().split()) < min_call_count:
                assert process.poll() is None
                time.sleep(0.02)
            process.send_signal(signal.SIGKILL)
        assert has_ended(int(Path("lab/hung").readlink().name))
    result = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    [stored], logged_calls = rofw.load_study("rofw.db"), calls.read_text().split()
    assert result["evaluations"] == 40 and result["best"] < 0.01 and "failed" in result["message"]
    assert stored.history.to_pandas().cause.str.contains("unstable").any()
    # Only a call that completed at the moment of a kill can have been repeated.
    finished = stored.history.to_pandas().query("status != 'timeout'").gain
    assert set(map(float, logged_calls)) == set(finished) and 39 <= len(logged_calls) <= 40 + 2 * 4


CRASHING_PROBLEM = """
import os, time, rofw
def f(p):
    if os.path.exists("fault") and len(open("calls").read()) == 5:
        os._exit(9)
    time.sleep({pause})
    open("calls", "a").write(".")
    return p["x"]
problem = rofw.Problem(f, {{"x": rofw.Real(0, 1)}}, "min")
"""


@pytest.mark.parametrize(("pause", "calls"), [(0.03, 30), (0, 35)])
def test_study_journals_only_slow_objectives_by_default(cli, pause, calls):
    Path("own.py").write_text(CRASHING_PROBLEM.format(pause=pause))
    for name in ("calls", "fault"):
        Path(name).touch()
    line = "run -p own.py:problem -a random --evals 30"
    assert cli(line).status == 1
    Path("fault").unlink()
    assert cli(f"{line} --resume").status == 0
    # A busy machine can make a quick call slow.
    assert (calls if pause else calls - 2) <= len(Path("calls").read_text()) <= calls


def test_journal_is_exported_and_observers_receive_failure_count(cli):
    def evaluate_slowly(p):
        time.sleep(0.04)
        return 1 / p["n"]

    events, space = [], {"n": rofw.Int(0, 1)}
    options = {"on_error": "skip", "journal": "j.db", "observers": [events.append], "seed": 0}
    history = rofw.minimize(evaluate_slowly, space, "random", evals=8, **options).history
    assert events[-1].activity == [f"{history.statuses.count('failed')} failed"]
    assert cli("export --store j.db --out out").status == 0
    frame = pd.read_csv("out/journals.csv")
    assert frame.status.tolist() == ["ok" if n else "failed" for n in frame.n] == history.statuses


def test_failed_evaluation_is_not_the_closest_solution():
    options = {"constraint": lambda x: 5, "start": [-0.6, 0], "on_error": "skip", "evals": 9}
    closest = rofw.maximize(evaluate_unreliably, SQUARE, "random", seed=0, **options).closest
    assert closest is None or closest.min() >= -0.5


def test_ask_fills_all_jobs_and_tell_records_failures_across_restarts():
    options = {"sense": "max", "evals": 14, "jobs": 3, "on_error": "skip", "journal": "j.db"}
    waiting, reported = None, []
    while not (search := rofw.Search(SQUARE, **options)).done:
        asked = search.ask()
        assert len(asked) == min(3, 14 - len(reported))
        assert waiting is None or np.array_equal(asked[: len(waiting)], waiting)
        waiting, last = asked[:-1], asked[-1]
        reported.append(np.nan if len(reported) % 4 == 1 else -last @ last)
        search.tell(reported[-1:], candidates=[last])
    result = search.result
    assert np.array_equal(result.history.values, reported, equal_nan=True)
    assert result.best == np.nanmax(reported) and "4 failed" in result.message


def test_study_resumes_with_larger_budget(cli):
    Path("own.py").write_text(CRASHING_PROBLEM.format(pause=0.03))
    Path("calls").touch()
    for evals in (10, 16):
        assert cli(f"run -p own.py:problem -a bo --evals {evals} --resume").status == 0
    assert len(Path("calls").read_text()) == 16


FULL_DISK = """
import resource, signal, sys, rofw
def f(x):
    print(end=".", flush=True)
    if len(sys.argv) > 1:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    return x @ x
print(rofw.minimize(f, rofw.Reals(900, 0, 1), "random", evals=80, seed=0, journal="j.db").best)
"""


def test_full_disk_aborts_run_and_loses_one_call():
    line = [sys.executable, "-c", FULL_DISK]
    full = subprocess.run([*line, "full"], capture_output=True, text=True)
    assert "j.db" in full.stderr.splitlines()[-1] and 1 < len(full.stdout) < 80
    rest = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    uninterrupted = rofw.minimize(
        lambda x: x @ x, rofw.Reals(900, 0, 1), "random", evals=80, seed=0
    )
    assert full.stdout + rest == "." * 81 + f"{uninterrupted.best}\n"


@pytest.mark.parametrize("algorithm", ["ga", "de", "cmaes", "sa", "auto"])
def test_larger_budget_is_spent_only_on_new_calls(algorithm):
    objective = CountingSphere()
    for evals in (30, 400):
        result = rofw.minimize(objective, SQUARE, algorithm, evals=evals, seed=0, journal="j.db")
    assert objective.calls == result.evaluations == len(result.history.values) == 400


def test_unconstrained_journal_is_rejected_for_constrained_problem():
    rofw.minimize(np.sum, SQUARE, "random", evals=3, journal="j.db")
    with pytest.raises(rofw.InputError, match="not of min under constraint over"):
        rofw.minimize(np.sum, SQUARE, "random", evals=6, journal="j.db", constraint=np.sum)


def test_replay_does_not_call_residuals():
    calls, results = [], []

    def compute_residuals(x):
        calls.append(x)
        return np.array([x[0] - 0.3, 5 * (x[1] - x[0] ** 2)])

    for _ in range(2):
        calls.clear()
        options = {"residuals": compute_residuals, "evals": 30, "journal": "j.db"}
        results.append(rofw.minimize(lambda x: x @ x, SQUARE, "lm", **options))
    assert not calls and results[0].best == results[1].best


def test_asked_candidates_can_be_told_after_restart():
    options = {"sense": "min", "jobs": 3, "journal": "j.db"}
    asked = rofw.Search(SQUARE, evals=9, **options).ask()
    for evals, value, x in zip((9, 12, 12), (3, -5, 4), asked, strict=True):
        (search := rofw.Search(SQUARE, evals=evals, **options)).tell([value], candidates=[x])
    with pytest.raises(rofw.InputError, match="told already"):
        search.tell([0], candidates=asked[:1])
    assert (search.result.evaluations, search.result.best) == (3, -5)


def test_worker_exception_keeps_in_flight_calls_and_their_duration():
    def simulate_call(x):
        assert x[0] != 1
        time.sleep(0.3)
        return x[0]

    with pytest.raises(AssertionError) as caught:
        rofw.minimize(simulate_call, SQUARE, "bo", evals=9, jobs=3, start=[1, 0])
    assert caught.value.result.evaluations == 2
    assert rofw.minimize(simulate_call, SQUARE, "bo", evals=2, jobs=2, seed=0).seconds >= 0.3


def test_bo_avoids_failure_region_next_to_optimum():
    def evaluate_with_nan_region(x):
        return np.nan if x[0] > 0 else ((x - 0.6) ** 2).sum()

    result = rofw.minimize(
        evaluate_with_nan_region, SQUARE, "bo", evals=60, seed=0, on_error="skip"
    )
    assert result.best < 0.38 and result.history.statuses[30:].count("failed") < 12
