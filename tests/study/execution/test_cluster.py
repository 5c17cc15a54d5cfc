"""Studies on a real Dask scheduler, on loopback."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
import pytest

import rofw
from helpers import get_deterministic_fields, start_cli, wait_until, write_text_file
from rofw.study.planning.identity import get_library_versions
from rofw.study.store.journal import read_journals

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}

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


@pytest.fixture
def cluster(tmp_path_factory):
    """A real scheduler and two workers on loopback, in a directory without the client's files."""
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as scheduler:
        address = scheduler.scheduler_address
        options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
        directory = tmp_path_factory.mktemp("workers")
        workers = [
            subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL) for _ in "ab"
        ]
        try:
            wait_until(lambda: len(scheduler.scheduler.workers) == 2)
            yield address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_cluster_matches_local_results_without_shared_files_despite_worker_death(cluster):
    address, workers = cluster
    write_text_file("g.col", "p edge 3 3\ne 1 2\ne 2 3\ne 1 3\n")
    write_text_file("near.py", "import time\ndef pause(): time.sleep(0.002)")
    source = """
        import rofw, near
        problem = rofw.Problem(lambda x: near.pause() or x.sum(), rofw.Bits(99), "max")
    """
    write_text_file("mine.py", source)
    problems = [*STUDY["problems"], {"name": "g.col", "colors": 2}]
    study = {
        **STUDY,
        "problems": [*problems, {"name": "mine.py:problem", "budget": {"evals": 150}}],
    }
    expected, events = run_and_summarize(study, jobs=1), []

    def record_event(event):
        events.append(event)
        if len(events) == 3:
            workers[0].kill()

    class FileDeleter(rofw.Observer):
        def study_started(self, name, runs):
            for file in ("g.col", "mine.py", "near.py"):
                Path(file).unlink()

    assert (
        run_and_summarize(study, cluster=address, observers=[record_event, FileDeleter()])
        == expected
    )
    assert len(events) > 3 and workers[0].poll() is not None


def test_process_exit_fails_only_its_own_run():
    first = rofw.Search(rofw.Bits(40), "rhc", sense="max", seed=2).ask()[0].tolist()
    source = f"lambda x: os._exit(1) if x.tolist() == {first} else x.sum()"
    write_text_file(
        "mine.py", f"import os, rofw\nproblem = rofw.Problem({source}, rofw.Bits(40), 'max')"
    )
    study = {"problems": ["mine.py"], "algorithms": ["rhc"], "seeds": 5, "budget": {"evals": 50}}
    with distributed.LocalCluster(n_workers=2, **LOOPBACK) as cluster:
        before = set(cluster.scheduler.workers)
        results = rofw.run_study(study, cluster=cluster.scheduler_address)
        assert set(cluster.scheduler.workers) == before
    assert [result.status for result in results] == ["ok", "ok", "failed", "ok", "ok"]
    assert "exit status 1" in results[2].message


@pytest.mark.parametrize("minimum", [0, 1])
def test_adaptive_cluster_scales_up(minimum):
    source = """
        import os, pathlib, time, rofw

        def wait_for_second_worker(x):
            pathlib.Path({!r}, f"worker-{{os.getppid()}}").touch()
            for _ in range(600):
                if len(list(pathlib.Path({!r}).glob("worker-*"))) > 1:
                    return 1
                time.sleep(0.1)
            return 0

        problem = rofw.Problem(wait_for_second_worker, rofw.Bits(2), "max")
    """
    write_text_file("mine.py", source.format(str(Path.cwd()), str(Path.cwd())))
    study = {"problems": ["mine.py"], "algorithms": ["rhc"], "seeds": 3, "budget": {"evals": 1}}
    with distributed.LocalCluster(n_workers=minimum, **LOOPBACK) as cluster:
        cluster.adapt(minimum=minimum, maximum=2, interval="200ms")
        results = rofw.run_study(study, cluster=cluster.scheduler_address)
    assert [result.best for result in results] == [1, 1, 1]


def test_lost_scheduler_is_reported_without_traceback():
    arguments = ["run", "-p", "tsp:n=99", "-a", "sa", "--evals=1e12", "--seeds=2", "-o", "log"]
    with distributed.LocalCluster(n_workers=1, **LOOPBACK) as cluster:
        process = start_cli(*arguments, "--cluster", cluster.scheduler_address)
        while "event=iteration" not in process.stderr.readline():
            assert process.poll() is None
    try:
        err = process.communicate(timeout=100)[1]
    finally:
        process.kill()
    assert process.returncode == 1 and "has stopped answering" in err and "Traceback" not in err
    assert any(result.best for result in rofw.load_study())


SIMULATION = """
    import os, time, rofw
    def simulate(p):
        assert os.path.basename(os.getcwd()).startswith("workers")
        time.sleep(60 * (p["x"] > 0.7))
        return os._exit(3) if p["x"] < 0.3 else p["x"]
    problem = rofw.Problem(simulate, {"x": rofw.Real(0, 1)}, "min", timeout=1, on_error="skip")
"""


def test_single_run_evaluates_on_cluster_and_journals_on_client(cluster):
    address, workers = cluster
    write_text_file("own.py", SIMULATION)
    study = {"problems": ["own.py:problem"], "algorithms": ["bo"], "budget": {"evals": 8}}
    [result] = rofw.run_study(study, cluster=address)
    frame = result.history.to_pandas()
    expected = ["timeout" if x > 0.7 else "failed" if x < 0.3 else "ok" for x in frame.x]
    assert frame.status.tolist() == expected and len(set(expected)) == 3
    assert [len(h.values) for h in read_journals("rofw.db").values()] == [8]
    assert not [
        child
        for worker in workers
        for child in psutil.Process(worker.pid).children()
        if "tracker" not in " ".join(child.cmdline())
    ]


def test_worker_with_other_versions_is_rejected_before_any_task(monkeypatch):
    with distributed.LocalCluster(n_workers=1, **LOOPBACK) as cluster:
        monkeypatch.setattr("platform.python_version", lambda: "3.0.1")
        versions = {**get_library_versions(), "scipy": "0.1"}
        monkeypatch.setattr(
            "rofw.study.planning.identity.get_library_versions", lambda *_: versions
        )
        with pytest.raises(rofw.InputError, match=r"scipy .* has 0\.1\), python .* has 3\.0\.1"):
            run_and_summarize(cluster=cluster.scheduler_address)
        assert not cluster.scheduler.transition_log


def test_run_on_empty_cluster_ends_at_its_time_limit(monkeypatch):
    monkeypatch.setattr("rofw.study.execution.remote_calls._STARTUP_SECONDS", 0)
    calls, notices = [], []

    class NoticeRecorder(rofw.Observer):
        def notice(self, text):
            notices.append(text)

    problem = rofw.Problem(lambda x: calls.append(x) or 0, rofw.Reals(2, 0, 1), "min")
    study = {"problems": [problem], "algorithms": ["random"], "budget": {"seconds": 0.2}}
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        address = cluster.scheduler_address
        [result] = rofw.run_study(study, cluster=address, store=None, observers=NoticeRecorder())
    assert not calls and "Waiting for the cluster to get a worker." in notices
    assert (
        result.status == "failed" and "no worker within the limit of seconds=0.2" in result.message
    )


def test_runs_log_to_the_client_and_end_when_it_is_killed():
    source = """
        import logging, os, time, rofw
        logging.basicConfig(format="%(message)s")
        def objective(x):
            open({!r}, "w").write(str(os.getpid()))
            logging.warning("from the cluster")
            time.sleep(600)
        problem = rofw.Problem(objective, rofw.Reals(2, 0, 1), "min")
    """
    write_text_file("mine.py", source.format(str(pid_file := Path("pid").resolve())))
    with distributed.LocalCluster(n_workers=1, **LOOPBACK) as cluster:
        arguments = ["run", "-p", "mine.py", "-a", "random", "--seeds=2"]
        with start_cli(*arguments, "--cluster", cluster.scheduler_address) as client:
            timer = threading.Timer(60, client.kill)
            timer.start()
            is_logged = any(text == "from the cluster\n" for text in client.stderr)
            timer.cancel()
            client.kill()
        wait_until(lambda: not psutil.pid_exists(int(pid_file.read_text())), timeout=20)
    assert is_logged


def test_multi_run_study_resumes_from_journals_in_client_store(cluster, tmp_path):
    calls_path, crash_path = tmp_path / "calls", tmp_path / "crash"

    def simulate_call(x):
        time.sleep(0.03)
        if crash_path.exists() and calls_path.stat().st_size >= 8:
            os._exit(1)
        with calls_path.open("a") as file:
            file.write(".")
        return x.sum()

    problem = rofw.Problem(simulate_call, rofw.Reals(2, 0, 1), "min")
    study = {"problems": [problem], "algorithms": ["random"], "seeds": 2, "budget": {"evals": 10}}
    calls_path.touch()
    crash_path.touch()
    earlier_directories = {*Path(tempfile.gettempdir()).glob("rofw-worker-*")}
    assert [result.status for result in rofw.run_study(study, cluster=cluster[0])] == ["failed"] * 2
    crash_path.unlink()
    wait_until(lambda: {*Path(tempfile.gettempdir()).glob("rofw-worker-*")} <= earlier_directories)
    resumed = rofw.run_study(study, cluster=cluster[0], resume=True)
    assert calls_path.stat().st_size == sum(map(len, read_journals("rofw.db").values())) == 20
    uninterrupted = rofw.run_study(study, store=None, jobs=1)
    assert [result.best for result in resumed] == [result.best for result in uninterrupted]


def test_loading_error_on_cluster_fails_single_run(cluster):
    class UnloadableObjective:
        def __call__(self, x):
            return 0

        def __reduce__(self):
            return int, ("invalid pickle",)

    objective = UnloadableObjective()
    problem = rofw.Problem(lambda x: objective(x), rofw.Reals(2, 0, 1), "min")
    study = {"problems": [problem], "algorithms": ["random"], "budget": {"evals": 2}}
    [result] = rofw.run_study(study, cluster=cluster[0], store=None)
    assert result.status == "failed" and "invalid pickle" in result.message


def test_interrupt_stops_runs_on_cluster_and_stores_their_results(cluster):
    arguments = ["run", "-p", "tsp:n=99", "-a", "sa", "--evals=1e12", "--seeds=2", "-o", "log"]
    process = start_cli(*arguments, "--jobs=1", "--cluster", cluster[0])
    try:
        while "event=iteration" not in process.stderr.readline():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        stderr = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert "Traceback" not in stderr
    assert [(r.status, bool(r.best)) for r in rofw.load_study()] == [("interrupted", True)]
