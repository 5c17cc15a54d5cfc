"""`bo` proposes no points beyond the run's limits."""

import pytest

import rofw
from rofw_bayesian.surrogate import Surrogate

SECONDS_PER_PROPOSAL = 0.1


@pytest.fixture
def proposals(monkeypatch, advance_clock):
    """Record each proposal, and advance the clock by a fixed time for it."""
    calls, learn = [], Surrogate.update_models

    def record_proposal(*arguments):
        calls.append(advance_clock(SECONDS_PER_PROPOSAL))
        return learn(*arguments)

    monkeypatch.setattr(Surrogate, "update_models", record_proposal)
    return calls


def run_batches(**budget):
    algorithm = rofw.get_algorithm("bo", batch=32, initial=4)
    return rofw.minimize(lambda x: x @ x, rofw.Reals(2, -1, 1), algorithm, seed=0, **budget)


def test_time_limit_ends_a_batch(proposals):
    result = run_batches(seconds=1)
    assert result.stop == "seconds" and result.evaluations == 4 + len(proposals)
    assert result.seconds == pytest.approx(SECONDS_PER_PROPOSAL * len(proposals))
    assert result.seconds == pytest.approx(1, abs=1.5 * SECONDS_PER_PROPOSAL)


@pytest.mark.parametrize(("limit", "value", "expected"), [("evals", 10, 6), ("iterations", 1, 32)])
def test_every_proposal_is_evaluated(proposals, limit, value, expected):
    result = run_batches(**{limit: value})
    assert result.stop == limit and len(proposals) == result.evaluations - 4 == expected
