"""A journal resumes the same problem, and never replays the values of another."""

import shutil
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest

import rofw
from helpers import parse_json_lines, run_subprocess, write_text_file
from rofw.study.store.database import StoreError
from rofw.study.store.journal import Journal

pytestmark = pytest.mark.filterwarnings("ignore:.* evaluations")
SQUARE = rofw.Reals(2, -1, 1)
calls = []


@pytest.fixture(autouse=True)
def clear_calls():
    calls.clear()


def run_with_journal(problem, evals=6):
    return rofw.optimize(problem, "random", evals=evals, seed=0, journal="run.db")


def make_problem(objective=np.sum, space=SQUARE, **options):
    return rofw.Problem(objective, space, "min", **options)


def make_weighted_sum(weights):
    return make_problem(lambda x: weights @ x)


def make_command(argument):
    run = [sys.executable, "-S", "-c", "print(1)", argument, "{a}"]
    return rofw.get_problem("command", run=run, variables={"a": [1, 2]})


class Model:
    def __init__(self, depth):
        self.depth = depth


CHANGES = {
    "parameter instance": lambda i: rofw.get_problem("tsp", n=6, instance=i + 1),
    "tolerance": lambda i: make_problem(equality=np.sum, tolerance=(0.5, 0.1)[i]),
    "list of objectives": lambda i: make_problem(tuple, objectives=[["a", "b"], ["b", "a"]][i]),
    "variable model": lambda i: make_problem(len, {"model": rofw.Choice([Model(i), Model(1 - i)])}),
    "parameter run": lambda i: make_command(f"--mesh={i}"),
    "constraint": lambda i: make_problem(constraint=[lambda x: [x[0]], lambda x: [x[0], x[1]]][i]),
    "array weights": lambda i: make_weighted_sum(np.array([1, 1 + i * 1e-15])),
    "data": lambda i: make_problem(np.dot, data=np.array([1.0, i])),
    "argument weight": lambda i: make_problem(rofw.Terms(lambda v, t: v[0], [[0]], weight=i + 1)),
    "code of the objective": lambda i: make_weighted_sum((1, i + 2)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_journal_of_another_problem_is_rejected_with_the_change_named(change):
    first = run_with_journal(CHANGES[change](0))
    with pytest.raises(rofw.InputError, match=f"{change}.*give journal= another file"):
        run_with_journal(CHANGES[change](1))
    again = run_with_journal(CHANGES[change](0))
    assert "6 evaluations were taken" in again.message and again.best == first.best


def test_edited_code_with_the_same_values_costs_one_call():
    run_with_journal(make_problem(lambda x: x[0] + x[1]))

    def compute_sum(x):
        calls.append(x)
        return x.sum()

    for expected_calls in (1 + 4, 1 + 4):
        assert run_with_journal(make_problem(compute_sum), evals=10).evaluations == 10
        assert len(calls) == expected_calls


def test_edited_noisy_objective_is_rejected():
    run_with_journal(make_problem(lambda x: x[0], noisy=True))
    with pytest.raises(rofw.InputError, match="noisy objective cannot show"):
        run_with_journal(make_problem(lambda x: x[1], noisy=True))


def test_edited_residuals_are_not_replayed():
    call_counts = []
    for target in (0.3, 0.3, 0.6):

        def compute_residuals(x, target=target):
            calls.append(x)
            return x - target

        calls.clear()
        problem = make_problem(residuals=compute_residuals)
        rofw.optimize(problem, "lm", evals=1, seed=0, journal="run.db")
        call_counts.append(len(calls))
    assert call_counts[0] == call_counts[2] > call_counts[1] == 0


RESTARTED = """
    import sys, rofw
    space = {
        "k": rofw.Choice(["a", "b", "c", "d"]),
        "members": rofw.Choice([frozenset("abc"), frozenset("cdef")]),
        "x": rofw.Real(0, 1, when={"k": {"a", "b", "c"}}),
    }
    def f(p):
        print(end=".")
        return p.get("x", 2) + len(p["members"]) + (p["k"] in {"a", "d"})
    space = dict(list(space.items())[:: int(sys.argv[1])])
    result = rofw.minimize(f, space, "random", evals=8, journal="run.db")
    print(sorted(result.history.values), result.solution["k"])
"""


def test_journal_resumes_after_a_restart_with_sets_and_reordered_keys():
    write_text_file("script.py", RESTARTED)
    first = run_subprocess(sys.executable, "script.py", "1", PYTHONHASHSEED=1).stdout
    second = run_subprocess(sys.executable, "script.py", "-1", PYTHONHASHSEED=2).stdout
    assert second and first == "." * 8 + second


def simulate_with_outage(x):
    calls.append(x)
    if len(calls) > 1 and Path("outage").exists():
        raise ConnectionError("no licence server")
    return x.sum()


@pytest.mark.parametrize("is_study", [False, True])
def test_trailing_failures_are_retried(is_study):
    problem = make_problem(simulate_with_outage, on_error="skip")
    study = {"problems": [problem], "algorithms": ["random"], "budget": {"evals": 50}}

    def run_once():
        return (
            rofw.run_study(study, jobs=1, resume=True)[0]
            if is_study
            else run_with_journal(problem, 50)
        )

    Path("outage").touch()
    assert run_once().history.statuses.count("failed") == 49
    Path("outage").unlink()
    assert run_once().history.statuses == ["ok"] * 50 and len(calls) == 50 + 49


def simulate_until_interrupted(x):
    if Path(f"interrupt-{len(calls)}").exists():
        raise KeyboardInterrupt
    calls.append(x)
    return x.sum() + float(Path("offset").read_text())


def run_study_until(call_count, **options):
    problem = make_problem(simulate_until_interrupted, on_error="skip")
    study = {"problems": [problem], "algorithms": ["random"], "budget": {"evals": 50}}
    calls.clear()
    (marker := Path(f"interrupt-{call_count}")).touch()
    [result] = rofw.run_study(study, jobs=1, **options)
    marker.unlink()
    return result


def test_resume_selects_longest_journal():
    write_text_file("offset", "0")
    run_study_until(44)
    run_study_until(3)
    assert run_study_until(None, resume=True).evaluations == 50 and len(calls) == 6


def test_resume_after_fresh_continues_the_fresh_run():
    write_text_file("offset", "0")
    run_study_until(None)
    write_text_file("offset", "100")
    run_study_until(10, fresh=True)
    assert run_study_until(None, resume=True).best > 90 and len(calls) == 40


def test_edited_program_is_another_problem_for_resume_and_combine(cli):
    study = f"""
        algorithms = ["random"]
        budget = {{ evals = 2 }}
        [[problems]]
        name = "command"
        run = [{sys.executable!r}, "-S", "simulate.py", "{{a}}"]
        variables = {{ a = [1, 2] }}
    """
    write_text_file("study.toml", study)
    for value in (1, 2):
        write_text_file("simulate.py", f"print({value})")
        response = cli("run study.toml --resume --json")
        assert parse_json_lines(response.out)[0]["best"] == value
    assert cli("study combine 1 2 --name both").status == 0
    combined = rofw.load_study(study="both")
    assert len({result.problem_label for result in combined}) == len(combined) == 2


def test_edited_data_file_is_not_resumed(cli):
    source = "import rofw, numpy\nw = numpy.loadtxt('w.txt')\n"
    write_text_file(
        "mine.py", source + "problem = rofw.Problem(lambda x: w * x[0], rofw.Bits(1), 'max')"
    )
    study = {"problems": ["mine.py:problem"], "algorithms": ["random"], "budget": {"evals": 9}}
    for weight in (1, 2):
        write_text_file("w.txt", str(weight))
        assert rofw.run_study(study, jobs=1, resume=True)[0].best == weight


@pytest.mark.parametrize("recreates", [False, True])
def test_deleted_journal_is_restored_during_the_run(recreates):
    def delete_directory(x):
        calls.append(x)
        if len(calls) == 3:
            shutil.rmtree("work")
            Path("work").mkdir() if recreates else None
        return x.sum()

    Path("work").mkdir()
    for _ in range(2):
        rofw.minimize(delete_directory, SQUARE, "random", evals=6, journal="work/run.db")
    assert len(calls) == 6


@pytest.mark.parametrize("evals", [3, 9])
def test_call_whose_write_fails_is_counted(monkeypatch, evals):
    def fill_disk(x):
        calls.append(x)
        if len(calls) == 3:
            monkeypatch.setattr(Journal, "_open_transaction", raise_store_error)
        return -len(calls)

    def raise_store_error(*arguments, **options):
        raise StoreError("database or disk is full")

    with pytest.raises(OSError, match="disk is full") as caught:
        run_with_journal(make_problem(fill_disk), evals)
    assert (caught.value.result.evaluations, caught.value.result.best, len(calls)) == (3, -3, 3)


def test_run_options_do_not_make_another_problem():
    run_with_journal(problem := make_problem(constraint=np.sum))
    changed = attrs.evolve(problem, on_error="skip", penalty=2.0, optimum=-5, name="other")
    assert "6 evaluations were taken" in run_with_journal(changed).message
