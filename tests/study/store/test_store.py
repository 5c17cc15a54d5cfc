import os
import shutil
import signal
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import rofw
from helpers import (
    ROFW,
    ROOT,
    get_deterministic_fields,
    parse_json_lines,
    run_subprocess,
    start_cli,
    write_text_file,
)

STUDY = {"problems": [{"name": "flipflop", "n": 40}], "algorithms": ["sa", "ga"], "seeds": 2}
COMMAND = ["run", "-p", "flipflop:n=900", "-a", "sa", "--evals", "2e5", "--json"]


def run_and_list_reused(study, **options):
    return [result.reused for result in rofw.run_study(study, jobs=1, **options)]


def test_result_round_trips_through_store():
    original, loaded = rofw.run_study(STUDY), rofw.load_study()
    assert [get_deterministic_fields(r) for r in loaded] == [
        get_deterministic_fields(r) for r in original
    ]
    assert [r.to_dict() for r in loaded] == [r.to_dict() for r in original]
    assert loaded.software["rofw"] == rofw.__version__


def test_only_missing_or_changed_runs_are_executed():
    assert run_and_list_reused(STUDY) == [False] * 4
    assert run_and_list_reused({**STUDY, "seeds": 3, "name": "other"}) == [True] * 4 + [False] * 2
    assert run_and_list_reused({**STUDY, "observers": ["log"]}) == [True] * 4
    assert (
        run_and_list_reused({**STUDY, "algorithms": ["sa", {"name": "ga", "elite": 1}]})
        == [True, False] * 2
    )
    for change in ({"budget": {"evals": 50}}, {"observers": ["early-stop"]}):
        assert run_and_list_reused({**STUDY, **change}) == [False] * 4
    assert run_and_list_reused(STUDY, fresh=True) == [False] * 4
    assert len(rofw.load_study(study="other")) == 6


def test_source_change_invalidates_stored_runs(monkeypatch):
    run_and_list_reused(STUDY)
    monkeypatch.setattr("rofw.study.planning.identity.compute_source_digest", lambda: "edited")
    assert run_and_list_reused(STUDY) == [False] * 4


def test_user_objectives_are_reused_only_with_resume(cli):
    source = "import rofw\nproblem = rofw.Problem(lambda x: {} * x.sum(), rofw.Bits(5), 'max')"
    write_text_file("mine.py", source.format(1))
    line = "run -p mine.py:problem -a rhc --json"
    cli(line)
    again = cli(line)
    assert not parse_json_lines(again.out)[0]["reused"] and "--resume" in again.err
    assert parse_json_lines(cli(f"{line} --resume").out)[0]["reused"]
    write_text_file("mine.py", source.format(2))
    assert parse_json_lines(cli(f"{line} --resume").out)[0]["best"] == 10


@pytest.mark.parametrize(
    "content", [b"x", b"not a database at all, but somebody's notes" * 9, None]
)
def test_non_store_file_is_rejected_and_unchanged(content, cli):
    if content:
        Path("rofw.db").write_bytes(content)
    else:
        with closing(sqlite3.connect("rofw.db")) as database:
            database.execute("CREATE TABLE runs (x)")
    before = Path("rofw.db").read_bytes()
    response = cli("run -p onemax")
    assert (
        response.status == 2 and "store" in response.err and Path("rofw.db").read_bytes() == before
    )


def test_newer_format_is_rejected_and_unchanged(cli):
    run_and_list_reused(STUDY)
    with closing(sqlite3.connect("rofw.db")) as database:
        database.execute("PRAGMA user_version = 99")
    before = Path("rofw.db").read_bytes()
    assert "a newer rofw" in cli("run -p onemax").err and Path("rofw.db").read_bytes() == before


def test_format_1_store_is_readable():
    shutil.copy(ROOT / "tests/study/store/format-1.db", "rofw.db")
    study = rofw.load_study(study="fixture")
    assert len(study) == study.planned == 8
    for result in study:
        problem = rofw.get_problem(result.problem, **result.problem_params)
        assert result.best == pytest.approx(problem.evaluate(result.solution))
        assert (result.trace.best[-1], result.trace.evaluations[-1]) == (
            result.best,
            result.evaluations,
        )
    assert run_and_list_reused(STUDY) == [False] * 4 and len(rofw.load_study(study="fixture")) == 8


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_killed_study_keeps_printed_runs_and_resumes_to_same_results(signal_number, cli):
    with start_cli(*COMMAND, "--seeds", "400", "--jobs", "2") as process:
        printed = [process.stdout.readline() for _ in range(5)]
        process.send_signal(signal_number)
        printed += process.stdout.readlines()  # ends when the workers do
    assert process.returncode == (130 if signal_number == signal.SIGINT else -signal_number)
    lines = parse_json_lines("".join(line for line in printed if line.endswith("\n")))
    kept = {result.seed for result in rofw.load_study() if result.status == "ok"}
    assert {line["seed"] for line in lines if line["status"] == "ok"} <= kept
    line = " ".join(COMMAND) + " --seeds 40 --jobs 1"
    resumed, fresh = (parse_json_lines(cli(line + more).out) for more in ("", " --no-store"))
    assert {r["seed"] for r in resumed if r["reused"]} == kept & set(range(40))
    assert sorted((r["seed"], r["solution"]) for r in resumed) == [
        (r["seed"], r["solution"]) for r in fresh
    ]


def test_two_processes_create_and_write_store_concurrently():
    processes = [
        start_cli(*COMMAND, "--evals", evals, "--seeds", "60", "--jobs", "1")
        for evals in ("900", "901")
    ]
    assert [len(process.communicate()[0].splitlines()) for process in processes] == [60, 60]
    assert [len(rofw.load_study(study=number)) for number in (1, 2)] == [60, 60]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a limit on file sizes")
def test_full_disk_aborts_study_without_data_loss():
    rofw.run_study(STUDY)
    limited = 'ulimit -f 600; exec "$@"'
    completed = run_subprocess(
        "sh", "-c", limited, "sh", *ROFW, *COMMAND, "--seeds", "500", "--jobs", "1"
    )
    assert completed.returncode == 1 and "cannot write to the store" in completed.stderr
    assert "Traceback" not in completed.stderr
    assert 0 < len(completed.stdout.splitlines()) == len(rofw.load_study()) < 500
    assert len(rofw.load_study(study=1)) == 4


PLUGIN = """
    import rofw, factor

    class Scaled(rofw.ProblemFamily, name="scaled"):
        N: int = 3

        def build(self):
            return rofw.Problem(lambda x: {} * factor.K * x.sum(), rofw.Bits(self.N), "max")

    @rofw.hookimpl
    def rofw_problems():
        return [Scaled]
"""


@pytest.mark.usefixtures("fresh_host")
def test_edit_to_plugin_or_its_imports_invalidates_runs():
    write_text_file("factor.py", "K = 1")
    study = write_text_file(
        "s.toml", 'plugins = ["p.py"]\nalgorithms = ["rhc"]\n[[problems]]\nname = "scaled"'
    )
    for times in (1, 10):
        write_text_file("p.py", PLUGIN.format(times))
        assert rofw.run_study(study, set={"N": 4})[0].best == 4 * times
    write_text_file("factor.py", "K = 100")
    completed = run_subprocess(*ROFW, "run", "s.toml", "--set", "N=4", "--json")
    assert parse_json_lines(completed.stdout)[0]["best"] == 4000


def test_user_file_is_executed_for_each_study():
    source = "import rofw, numpy\nw = numpy.loadtxt('w.txt')\n"
    write_text_file(
        "mine.py", source + "problem = rofw.Problem(lambda x: w * x[0], rofw.Bits(1), 'max')"
    )
    study = {"problems": [{"name": "mine.py:problem", "optimum": 2}], "algorithms": ["rhc"]}
    for weight, stop in ((1, "evals"), (2, "optimum")):
        write_text_file("w.txt", str(weight))
        [result] = rofw.run_study(study)
        assert (result.best, result.stop) == (weight, stop)


def test_script_classes_and_numba_functions_are_resumable():
    script = """
        import numba, rofw

        class Sum:
            def __call__(self, x):
                return x.sum()

        objectives = Sum(), numba.njit(lambda x: x[0])
        problems = [rofw.Problem(f, rofw.Bits(3), "max") for f in objectives]
        study = rofw.run_study({"problems": problems, "algorithms": ["ga"]}, jobs=1, resume=True)
        print([result.reused for result in study])
    """
    write_text_file("script.py", script)
    printed = [run_subprocess(sys.executable, "script.py").stdout.strip() for _ in range(2)]
    assert printed == ["[False, False]", "[True, True]"]


@pytest.mark.parametrize("version", [1, 2])
def test_every_format_preserves_declared_metrics(version):
    shutil.copy(ROOT / f"tests/study/store/format-{version}-bandit.db", "rofw.db")
    for _ in range(2):  # before and after the store is written to
        study = rofw.load_study(study="bandit")
        assert len(study) == 4 and "bandit: regret against evaluations" in {
            name.replace(" arms=[0.9,0.1]", "") for name in rofw.charts_of(study)
        }
        run_and_list_reused(STUDY)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs permissions on directories")
def test_store_is_readable_in_read_only_directory():
    original = len(rofw.run_study(STUDY))
    with tempfile.TemporaryDirectory() as directory:
        shutil.copy("rofw.db", directory)
        Path(directory).chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # permissions do not hold for root
        try:
            assert len(rofw.load_study(Path(directory) / "rofw.db")) == original
        finally:
            os.seteuid(user)


def test_corrupt_store_is_reported_without_traceback(cli):
    line = "run -p flipflop:n=40 -a sa --seeds 3 --jobs 1"
    cli(line)
    intact, statuses = Path("rofw.db").read_bytes(), []
    for start_of_page in range(0, len(intact), 4096):
        for command in ("study runs", line):
            zeroed = intact[:start_of_page] + bytes(4096) + intact[start_of_page + 4096 :]
            Path("rofw.db").write_bytes(zeroed)
            statuses.append((response := cli(command)).status)
            assert not response.status or response.err.count("rofw.db") == len(
                response.err.splitlines()
            )
    assert any(statuses)


def test_store_on_network_file_system_disables_write_ahead_log(monkeypatch):
    disk = SimpleNamespace(mountpoint=str(Path.cwd()), fstype="nfs4", opts="rw")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [disk])
    rofw.run_study(STUDY)
    with closing(sqlite3.connect("rofw.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)
