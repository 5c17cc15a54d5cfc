"""Scaling exponents, against theory and synthetic power laws."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import rofw
from rofw.analysis.entries import make_comparison_entries
from rofw.analysis.plotting.style import LineStyles
from rofw.analysis.reports.scaling import make_scaling_sections
from rofw.analysis.scaling import ScalingPoint, find_problem_series, fit_power_law
from rofw.engine.results.result import Design
from rofw.utils.containers import group_by
from tests.synthetic import make_result


def make_run(evaluations, budget=10**9, problem="p", optimum=0.0, **varied):
    """Return a run that needs `evaluations` to reach the optimum."""
    is_solved = evaluations <= budget
    return make_result(
        "a",
        best=0 if is_solved else 1,
        counts=[min(evaluations, budget)],
        seconds=min(evaluations, budget) / 10,
        stop="optimum" if is_solved else "evals",
        problem=problem,
        problem_label=f"{problem} {varied}",
        optimum=optimum,
        design=Design(problem, varied, "a"),
    )


def make_entries(runs):
    problems = group_by(runs, lambda run: run.problem_label)
    return {label: make_comparison_entries(group) for label, group in problems.items()}


def find_series(runs):
    return find_problem_series(make_entries(runs).values())


def test_exponent_on_leading_ones_matches_theory():
    """Flipping one random bit needs n^2 / 2 evaluations in expectation."""
    study = rofw.run_study(
        {
            "problems": [{"name": "leading-ones", "n": n} for n in (16, 32, 64, 128)],
            "algorithms": ["rhc"],
            "seeds": 30,
            "budget": {"evals": 50_000},
        },
        store=None,
        jobs=1,
    )
    [series] = find_series(study)
    fit = fit_power_law(series.compute_points("ERT")["rhc"])
    assert fit.exponent == pytest.approx(2, abs=0.15)
    assert fit.coefficient * 64**fit.exponent == pytest.approx(64**2 / 2, rel=0.15)


def test_interval_has_nominal_coverage():
    rng, sizes = np.random.default_rng(0), (10, 20, 40, 80)
    fits = [
        fit_power_law(ScalingPoint(n, n**1.5 * rng.lognormal(0, 0.2), False) for n in sizes)
        for _ in range(1000)
    ]
    coverage = np.mean([fit.interval[0] < 1.5 < fit.interval[1] for fit in fits])
    assert coverage == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("quantity", ["evaluations", "ERT", "search time"])
def test_censored_sizes_are_excluded_from_the_fit(quantity):
    [series] = find_series(make_run(n**3, budget=10**5, n=n) for n in (10, 20, 40, 80, 160))
    points = series.compute_points(quantity)["a"]
    assert [point.size for point in points if point.is_censored] == [80, 160]
    assert fit_power_law(points).exponent == pytest.approx(3)


def test_censored_points_are_hollow_and_the_exponent_is_reported():
    runs = [make_run(n**3, budget=10**5, n=n) for n in (10, 20, 40, 80)]
    [section] = make_scaling_sections(make_entries(runs), LineStyles())
    section.charts[0].draw(ax := Figure().add_subplot())
    hollow = [x for line in ax.lines if line.get_fillstyle() == "none" for x in line.get_xdata()]
    assert hollow == [80] and ax.get_xscale() == ax.get_yscale() == "log"
    assert "a (exponent 3.00)" in ax.get_legend_handles_labels()[1]
    assert "n^3.00 for a" in section.findings[0]
    assert ["a", "ERT", "3.00", "3.00 to 3.00", "10, 20, 40", "80"] in section.tables[0].rows


def test_budget_proportional_to_size_gives_no_exponent():
    [series] = find_series(make_run(10**9, 100 * n, optimum=None, n=n) for n in (10, 20, 40))
    assert "ERT" not in series.quantities
    assert fit_power_law(series.compute_points("evaluations")["a"]) is None


def test_instances_pool_and_unsuccessful_runs_count():
    [series] = find_series(
        make_run(n * factor, budget=50 * n, n=n, instance=instance)
        for n in (10, 20)
        for instance, factor in enumerate((1, 3, 99))
    )
    assert series.compute_points("evaluations")["a"][0] == (10, 30, False)
    assert series.compute_points("ERT")["a"][0] == (10, (10 + 30 + 500) / 2, False)


def test_suite_has_bounded_figures_and_ids_are_categories():
    runs = [make_run(n * i, problem="zdt", function=i, n=n) for i in range(1, 41) for n in (5, 10)]
    [section] = make_scaling_sections(make_entries(runs), LineStyles())
    assert len(section.charts) == 4 and len(section.tables[0].rows) == 40
    section.charts[0].draw(ax := Figure().add_subplot())
    assert ax.get_xlabel() == "n" and len(ax.child_axes) == 6
