"""Parameter tables, scatter plots, panels, labels and colours."""

import itertools

import attrs
import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import rofw
from rofw.analysis.entries import make_comparison_entries
from rofw.analysis.plotting.colours import (
    SPARE_COLOURS,
    choose_colours,
    compute_min_difference,
    get_reserved_colours,
)
from rofw.analysis.reports.charts import draw_picture
from rofw.analysis.reports.options import ReportOptions
from rofw.analysis.reports.parameters import make_parameters_table
from rofw.engine.results.result import Design
from rofw.host import get_host
from tests.synthetic import make_result


def draw_chart(results, name):
    [chart] = (c for key, c in rofw.charts_of(results).items() if key.endswith(f": {name}"))
    chart.draw(ax := Figure().add_subplot())
    return ax


def make_sweep_runs(configurations):
    return [
        make_result(
            f"a {i}", best=i, index=i, design=Design("p", {}, "a", values, is_random_sweep=True)
        )
        for i, values in enumerate(configurations)
    ]


def test_parameter_table_gives_values_and_sources():
    given = {"t0": None, "decay": 0.5, "schedule": "geometric"}
    runs = [
        make_result("sa", seed, 1, given_params=given, algorithm_params=given | {"t0": seed + 1.0})
        for seed in range(5)
    ]
    assert make_parameters_table(make_comparison_entries(runs)).rows == [
        ["sa", "t0", "1 to 5", "resolved"],
        ["sa", "decay", "0.5", "set"],
        ["sa", "schedule", "geometric", "default"],
    ]


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ({"grid": {"t0": [1, 0.5, 2]}}, False),
        ({"random": {"draws": 2, "t0": {"low": 0.1, "high": 1.0}}}, True),
    ],
)
def test_random_sweeps_are_distinguished_from_grids(sweep, expected):
    study = {
        "problems": ["onemax"],
        "algorithms": [{"name": "sa", **sweep}],
        "budget": {"evals": 5},
    }
    rofw.run_study(study, jobs=1)
    assert {run.design.is_random_sweep for run in rofw.load_study()} == {expected}


def test_random_sweep_has_sorted_scatter_plots_and_no_heat_map():
    runs = make_sweep_runs({"x": x, "y": y} for x, y in [(10, "c"), (0.01, "a"), (1, "b")])
    assert not [name for name in rofw.charts_of(runs) if "x and y" in name]
    ax = draw_chart(runs, "a by x")
    assert ax.lines[0].get_xydata().tolist() == [[0.01, 1], [1, 2], [10, 0]]
    assert ax.get_xscale() == "log"
    assert [text.get_text() for text in draw_chart(runs, "a by y").get_xticklabels()] == [*"abc"]


def test_each_algorithm_has_a_panel_with_every_split():
    splits = ("train", "validation", "test")
    fields = {
        "declared_metrics": [rofw.Metric(split, quantity="loss", split=split) for split in splits],
        "metrics": dict.fromkeys(splits, 1.0),
    }
    runs = [
        make_result(label, best=1, columns=dict.fromkeys(splits, np.array([y, 1.0])), **fields)
        for label, y in (("a", 2), ("b", 50))
    ]
    ax = draw_chart(runs, "loss")
    assert [(panel.get_title(), len(panel.lines)) for panel in ax.child_axes] == [
        ("a", 3),
        ("b", 3),
    ]
    assert all(panel.get_ylim()[1] >= 50 for panel in ax.child_axes)


@pytest.mark.parametrize("width", ["column", "page"])
@pytest.mark.parametrize("count", [30, 500])
def test_bar_labels_do_not_overlap(width, count):
    bars = rofw.Bars(np.arange(count), [f"worst concave points {i}" for i in range(count)])
    options = ReportOptions(width=width)
    with matplotlib.rc_context(options.rc_params):
        figure = options.make_figure(rofw.Chart("", "", lambda ax: draw_picture(ax, bars, "")))
        boxes = [text.get_window_extent() for text in figure.axes[0].get_xticklabels()]
    assert len(boxes) >= 30
    assert all(left.x1 <= right.x0 + 1 for left, right in itertools.pairwise(boxes))


def test_objective_label_survives_the_store_as_plain_text():
    problem = attrs.evolve(rofw.get_problem("flipflop", n=20), objective_label="cost_in $")
    definition = {"problems": [problem], "algorithms": ["rhc"], "seeds": 1, "budget": {"evals": 50}}
    rofw.run_study(definition, store="labels.db", jobs=1)
    ax = draw_chart(rofw.load_study(store="labels.db"), "best value against evaluations")
    assert ax.get_ylabel() == r"cost_in \$"


def test_built_in_problems_have_objective_labels():
    families = {
        name: family
        for plugin in get_host().plugins
        if plugin.is_built_in
        for name, family in plugin.items_by_kind["problem"].items()
    }
    multi_objective = {"zdt", "dtlz"}  # their axes are the objectives and the hypervolume
    assert {name for name in families if not families[name].objective_label} == multi_objective


@pytest.mark.parametrize("declared", [None, "#009e73", "#019E74", "green", "no colour"])
def test_plugins_and_variants_cannot_take_reserved_colours(monkeypatch, declared):
    plugin_class = type("Plugin", (), {"colour": declared})
    monkeypatch.setitem(get_host().catalog["algorithm"], "plugin", plugin_class)
    reserved = get_reserved_colours()
    pairs = [("plugin", "plugin"), ("ga population=4", "ga"), ("ga", "ga"), ("sa t0=1", "sa")]
    colours, *others = (choose_colours(dict(p), {}) for p in itertools.permutations(pairs))
    assert all(other == colours for other in others)
    assert (colours["ga"], colours["sa t0=1"]) == (reserved["ga"], reserved["sa"])
    for label in ("plugin", "ga population=4"):
        assert compute_min_difference(colours[label], reserved.values()) >= 10


def test_ten_algorithms_have_distinguishable_colours():
    reserved, rng = get_reserved_colours(), np.random.default_rng(0)
    assert min(compute_min_difference(c, reserved.values()) for c in SPARE_COLOURS) >= 10
    policies = {"epsilon-greedy", "gittins", "ucb", "thompson"}  # compared only with each other
    for built_in_count in list(range(11)) * 5:
        names = rng.choice(sorted(reserved.keys() - policies), built_in_count, replace=False)
        names = [*names, *(f"plugin {i}" for i in range(10 - built_in_count))]
        colours = choose_colours({name: name for name in names}, {}).values()
        assert (
            min(compute_min_difference(a, [b]) for a, b in itertools.combinations(colours, 2)) > 15
        )


def test_table_headers_use_standard_terms():
    runs = make_sweep_runs([{"x": 1}, {"x": 2}])
    runs += [make_result(label, seed, best=seed) for label in "bc" for seed in range(4)]
    page = rofw.write_report(runs, only="table").read_text()
    assert all(f">{name}<" in page for name in ("better", "worse", "significant", "configuration"))
