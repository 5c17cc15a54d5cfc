"""Stores and journals that the release with format 2 wrote."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import rofw
from helpers import ROOT
from study.store import format_2_runs as runs

pytestmark = pytest.mark.filterwarnings("ignore:.* evaluations")
# Format 2 does not know the objective's code, so one stored solution is evaluated again.
EXPECTED_CALLS = runs.EVALS - runs.STORED_CALLS + 1


@pytest.fixture(autouse=True)
def copy_fixtures():
    shutil.copy(ROOT / "tests/study/store/format-2-journals.db", "rofw.db")
    shutil.copy(ROOT / "tests/study/store/format-2-named-journal.db", "named.db")
    runs.calls.clear()


@pytest.mark.parametrize(
    ("run", "path"), [(runs.run_lone, "rofw.db"), (runs.run_named, "named.db")]
)
def test_released_journal_resumes_and_then_replays_without_calls(run, path):
    result = run(path)
    assert (result.evaluations, len(runs.calls)) == (runs.EVALS, EXPECTED_CALLS)
    assert run(path).best == result.best and len(runs.calls) == EXPECTED_CALLS
    history = result.history
    assert history.values.tolist() == [runs.compute_bowl(x) for x in history.solutions]


def test_released_journal_of_another_objective_is_rejected():
    with pytest.raises(rofw.InputError, match="has changed"):
        runs.run_lone("rofw.db", np.sum)


@pytest.mark.parametrize("algorithm", ["random", "sa"])
def test_released_study_resumes_from_its_own_journal(algorithm):
    [interrupted] = rofw.load_study(study=algorithm)
    [result] = runs.run_study("rofw.db", algorithm, resume=True)
    assert len(runs.calls) == EXPECTED_CALLS
    assert result.history.solutions[: runs.STORED_CALLS] == interrupted.history.solutions


def test_released_journal_is_not_given_to_another_algorithm():
    runs.run_study("rofw.db", "rhc", resume=True)
    assert len(runs.calls) == runs.EVALS


def test_reading_a_released_store_does_not_change_it(cli):
    before = Path("rofw.db").read_bytes()
    [result] = rofw.load_study(study="front")
    problem = rofw.get_problem("zdt")
    values = [problem.evaluate(x) for x in result.front.solutions]
    assert np.allclose(values, result.front.values)
    assert cli("export --format journals --out tables").status == 0
    assert len(Path("tables/journals.csv").read_text().splitlines()) == 1 + 3 * runs.STORED_CALLS
    assert Path("rofw.db").read_bytes() == before
