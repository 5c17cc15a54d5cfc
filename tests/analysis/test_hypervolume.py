"""Hypervolumes of many objectives, against inclusion-exclusion."""

import numpy as np
import pytest

import rofw
from rofw.analysis.comparison import compare_entries
from rofw.analysis.entries import make_comparison_entries
from rofw.analysis.hypervolumes import convert_to_hypervolume
from synthetic import make_result


def make_front(values, earlier=()):
    objectives = {f"f{i}": "min" for i in range(values.shape[1])}
    return rofw.Front(objectives, values, np.zeros((len(values), 1)), earlier)


def compute_exact_volume(values):
    sides, signs = np.ones((1, values.shape[1])), np.array([-1.0])
    for row in 1 - values:
        sides, signs = np.vstack([sides, np.minimum(sides, row)]), np.append(signs, -signs)
    return (signs * sides.prod(axis=1))[1:].sum()


@pytest.mark.parametrize("objective_count", [5, 10, 15, 30])
@pytest.mark.parametrize("high", [0.05, 0.5, 0.99])
def test_estimate_is_within_two_percent(objective_count, high):
    values = np.random.default_rng(objective_count).uniform(0, high, (12, objective_count))
    volume = make_front(values).hypervolume(np.ones(objective_count))
    assert volume == pytest.approx(compute_exact_volume(values), rel=0.02, abs=0)


def test_thousands_of_dominated_points_add_no_volume():
    generator = np.random.default_rng(0)
    values = generator.uniform(0, 0.9, (8, 15))
    dominated = 1 - (1 - values.repeat(300, axis=0)) * generator.uniform(0.2, 1, (2400, 15))
    volume = make_front(np.vstack([dominated, values])).hypervolume(np.ones(15))
    assert volume == pytest.approx(compute_exact_volume(values), rel=0.02, abs=0)


def test_thinned_snapshot_gives_no_winner_between_equal_fronts():
    values = 1 - np.eye(6)
    results = []
    for label, counts in {"short": [1, 100], "long": [1, 100, 200]}.items():
        front = make_front(values, earlier=[values[:2]] * (len(counts) - 1))
        columns = {"front size": np.full(len(counts), 6)}
        fields = {"front": front, "objectives": front.objectives, "columns": columns}
        results += [make_result(label, seed, counts=counts, **fields) for seed in range(8)]
    assert (
        "wins"
        not in compare_entries(
            make_comparison_entries(convert_to_hypervolume(results)), "evaluations"
        ).verdict
    )
