"""Selection, sizing and layout of figures, and reports on lists of results."""

import itertools
from functools import partial
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
from matplotlib.figure import Figure

import rofw
from rofw.analysis.comparison import compare_entries
from rofw.analysis.entries import make_comparison_entries
from rofw.analysis.reports.options import ReportOptions
from rofw.analysis.study_result import as_study


def run_small_study(*algorithms, problem="flipflop", **overrides):
    values = {"problems": [{"name": problem, "n": 60}], "algorithms": list(algorithms), "seeds": 5}
    return rofw.run_study({**values, "budget": {"evals": 500}, **overrides}, store=None, jobs=1)


def get_convergence_chart(study, band="quartiles"):
    [chart] = (
        c for name, c in rofw.charts_of(study, band).items() if "best value against eval" in name
    )
    return chart


def test_only_selected_outputs_are_written_at_requested_width():
    patterns = ["flipflop value evaluations", "summary table"]
    rofw.write_report(
        run_small_study("sa", "ga"),
        figures="f",
        only=patterns,
        formats=["png", "tex"],
        width="8.382cm",
    )
    picture, table = sorted(Path("f").iterdir())
    assert table.name == "flipflop-n-60-summary-table.tex"
    assert matplotlib.image.imread(picture).shape[1] == pytest.approx(3.3 * 300, abs=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "nothing"}, "no figure"),
        ({"width": "wide"}, "width must be"),
        ({"xlim": [1]}, "two different"),
        ({"colour": 1}, "unknown"),
        ({"formats": "png"}, "--figures"),
    ],
)
def test_invalid_report_options_are_rejected(options, message):
    with pytest.raises(rofw.InputError, match=message):
        rofw.write_report(run_small_study("sa"), **options)


def test_sd_band_shows_mean_and_standard_deviation():
    study = run_small_study("random")
    bests = np.array([result.best for result in study])
    ax = (
        ReportOptions(title="", ylabel="cut", xscale="linear")
        .make_figure(get_convergence_chart(study, "sd"))
        .axes[0]
    )
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(bests.mean())
    edge = ax.collections[0].get_paths()[0].vertices
    assert edge[edge[:, 0] == 500, 1].max() == pytest.approx(bests.mean() + bests.std(ddof=1))
    assert (ax.get_title(), ax.get_ylabel(), ax.get_xscale()) == ("", "cut", "linear")


def test_algorithm_colour_is_stable_across_studies():
    def get_line_colours(study):
        get_convergence_chart(study).draw(ax := Figure().add_subplot())
        return {line.get_label(): line.get_color() for line in ax.lines}

    first = get_line_colours(run_small_study("sa", "ga"))
    second = get_line_colours(run_small_study("rhc", "ga", {"name": "ga", "population": 4}, "sa"))
    assert first.items() <= second.items()
    assert len(set(second.values())) == len(second)


@pytest.mark.parametrize("width", ["column", "page"])
def test_legend_and_overlapping_curves_stay_visible(width):
    duplicates = [{"name": "sa", "label": f"annealing, take {number}"} for number in range(5)]
    layout = ReportOptions(width=width)
    with matplotlib.rc_context(layout.rc_params):
        figure = layout.make_figure(get_convergence_chart(run_small_study(*duplicates)))
        figure.draw_without_rendering()
    ax = figure.axes[0]
    legend = ax.get_legend().get_window_extent()
    assert 0 <= legend.y0 < legend.y1 <= ax.xaxis.label.get_window_extent().y0
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    assert (np.diff([line.get_linewidth() for line in ax.lines[:5]]) < 0).all()


def test_networks_rank_by_test_accuracy():
    values = {
        "problems": ["network"],
        "algorithms": ["rprop", "rhc"],
        "seeds": 3,
        "budget": {"evals": 400},
    }
    study = rofw.run_study(values, store=None, jobs=1)
    ranked = compare_entries(make_comparison_entries(study.results), "evaluations").costs
    for label, costs in ranked.items():
        assert (-costs).tolist() == [
            r.metrics["test_accuracy"] for r in study if r.algorithm == label
        ]


def test_result_list_is_reported_like_study():
    problem = rofw.get_problem("onemax", n=30)
    algorithms = [rofw.get_algorithm("sa", t0=t0, decay=0.999) for t0 in (0.01, 1)]
    results = [
        rofw.optimize(problem, a, evals=20_000, seed=seed) for a in algorithms for seed in range(6)
    ]
    page = rofw.write_report([*results, results[0]], only="summary").read_text()
    assert "sa t0=0.01 wins by speed" in page
    assert "12 runs" in page
    count = itertools.count()
    others = [
        rofw.maximize(lambda x: next(count), rofw.Bits(9), "sa", evals=50, seed=0) for _ in "ab"
    ]
    with pytest.raises(rofw.InputError, match="give each a name"):
        rofw.write_report(others)


def compute_scaled_sum(x, by=1):
    return by * x.sum()


@pytest.mark.parametrize(
    ("problems", "count"),
    [
        ([(compute_scaled_sum, rofw.Bits(9)), (compute_scaled_sum, rofw.Bits(10))], 2),
        ([(compute_scaled_sum, rofw.Reals(2, 0, 1)), (compute_scaled_sum, rofw.Reals(2, 0, 2))], 2),
        ([(lambda x: x[0], rofw.Bits(9)), (lambda x: x[1], rofw.Bits(9))], 2),
        ([(partial(compute_scaled_sum, by=by), rofw.Bits(9)) for by in (1, 2, 1)], 2),
        ([(lambda x, by=by: compute_scaled_sum(x, by), rofw.Bits(9)) for by in (1, 2, 3)], 3),
        ([(lambda x: x.sum(), rofw.Bits(9)) for _ in range(3)], 1),
    ],
)
def test_distinct_custom_problems_get_distinct_labels(problems, count):
    runs = [rofw.maximize(*pair, "random", evals=5, seed=s) for s, pair in enumerate(problems)]
    assert len({run.problem_label for run in as_study(runs)}) == count


def test_problems_with_same_name_get_same_label():
    runs = [
        rofw.maximize(
            partial(compute_scaled_sum, by=s), rofw.Bits(9), "random", evals=5, seed=s, name="sum"
        )
        for s in range(3)
    ]
    assert {run.problem_label for run in as_study(runs)} == {"sum"}


def test_each_algorithm_wins_one_problem_of_tour_study():
    study = rofw.run_study("tour", store=None, jobs=1)
    problems = dict.fromkeys(result.problem for result in study)
    entry_lists = (
        make_comparison_entries([r for r in study if r.problem == name]) for name in problems
    )
    assert [compare_entries(f, "evaluations").verdict for f in entry_lists] == [
        "sa wins",
        "ga wins",
        "mimic wins",
    ]


def test_formats_without_matching_output_are_rejected():
    runs = [rofw.optimize(rofw.get_problem("onemax"), "sa", evals=50)]
    with pytest.raises(rofw.InputError, match="only available as pdf, png, svg"):
        rofw.write_report(runs, figures="out", formats="tex", only="best value against evaluations")
