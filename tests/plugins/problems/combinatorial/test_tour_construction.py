"""Constructing a tour and its candidate lists is search time, and adapts to a time limit."""

import attrs
import pytest

import rofw
from rofw_combinatorial.tsp import candidate_builder, greedy


def test_construction_counts_in_every_run(advance_clock, monkeypatch):
    problem = rofw.get_problem("tsp", n=50)
    find_candidates = candidate_builder.build_candidate_lists
    monkeypatch.setattr(
        candidate_builder,
        "build_candidate_lists",
        lambda *args: advance_clock(2) or find_candidates(*args),
    )
    slow = attrs.evolve(problem, construct=lambda: advance_clock(3) or problem.construct())
    assert [rofw.optimize(slow, evals=100, seed=0).seconds for _ in range(2)] == [5, 5]


def test_costly_steps_are_skipped_under_a_short_limit(monkeypatch):
    monkeypatch.setattr(greedy, "build_greedy_tour", pytest.fail)
    monkeypatch.setattr(candidate_builder, "build_candidate_lists", pytest.fail)
    problem = rofw.get_problem("tsp", n=3000)
    result = rofw.optimize(problem, seconds=0.01, seed=0)
    assert result.best == problem.evaluate(result.solution) < 3000**0.5 * 1.1
