"""The text of a comparison that has no winner."""

import pytest

from rofw.analysis.comparison import compare_entries
from rofw.analysis.entries import make_comparison_entries
from rofw.analysis.findings import describe_comparison
from synthetic import make_result


def describe_values(values_by_label):
    entries = make_comparison_entries(
        [
            make_result(label, seed, value)
            for label, values in values_by_label.items()
            for seed, value in enumerate(values)
        ]
    )
    return describe_comparison(entries, compare_entries(entries, "evaluations"))


def make_separated_values(algorithm_count, seed_count):
    return {f"a{i}": range(100 * i, 100 * i + seed_count) for i in range(algorithm_count)}


@pytest.mark.parametrize(("algorithm_count", "required"), [(2, 4), (3, 5), (5, 6), (8, 7)])
def test_too_few_seeds_reports_required_seed_count(algorithm_count, required):
    text = describe_values(make_separated_values(algorithm_count, required - 1))
    assert f"{required - 1} seeds cannot reach significance" in text
    assert f"at least {required} seeds are required" in text
    assert "no significant difference" not in text
    assert "a0 wins" in describe_values(make_separated_values(algorithm_count, required))


@pytest.mark.parametrize(
    "values_by_label",
    [
        {"a": [3] * 9, "b": [3] * 9},
        {"a": [3] * 2, "b": [3] * 2},
        {"a": [None] * 9, "b": [None] * 9},
        {"a": [3] * 9, "b": [3] * 9, "c": [7] * 9},
        {"a": range(9), "b": range(9)},
    ],
)
def test_tied_algorithms_have_no_first_rank(values_by_label):
    text = describe_values(values_by_label)
    assert "a and b tie" in text
    assert "ranks first" not in text
