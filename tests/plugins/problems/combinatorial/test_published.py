"""The published instances load, and their published solutions have the published values."""

import csv

import numpy as np
import pytest

import rofw


def list_instances(data, *kinds):
    with (data / "optima.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] in kinds]
    assert rows
    return [(data / row["file"], int(row["size"]), float(row["value"])) for row in rows]


def test_optimal_tours_have_published_lengths(data):
    checked = set()
    for path, size, value in list_instances(data, "tsp", "atsp"):
        tour = path.with_suffix(".opt.tour")
        problem = rofw.get_problem("tsp", file=path, tour=tour if tour.exists() else None)
        assert (problem.space.n, problem.optimum) == (size, value if tour.exists() else None), path
        checked.add(tour)
    assert checked >= set(data.glob("tsplib/*.opt.tour"))


def test_qap_solutions_have_published_costs(data):
    for path, _, value in list_instances(data, "qap"):
        problem = rofw.get_problem("qap", file=path)
        order = np.array(path.with_suffix(".sln").read_text().split()[2:], int) - 1
        inverted = path.stem == "kra30a"
        assert problem.evaluate(order.argsort() if inverted else order) == value >= problem.bound


def test_knapsacks_have_published_optima(data):
    for path, size, value in list_instances(data, "knapsack"):
        file, _, instance = str(path).partition("#")
        problem = rofw.get_problem(
            "knapsack", file=file, instance=instance or None, solve=size < 20
        )
        assert problem.space.n == size
        assert problem.optimum in (None if size > 5000 else value, pytest.approx(value, abs=1e-4))


@pytest.mark.parametrize(
    ("name", "params"), [("coloring", {"colors": 3}), ("maxcut", {}), ("maxsat", {})]
)
def test_graphs_and_formulas_load(data, name, params):
    for path, size, value in list_instances(data, name):
        problem = rofw.get_problem(name, file=path, **params)
        assert problem.space.n == size
        assert problem.sign * problem.bound <= problem.sign * value


def test_cut_weight_matches_file_parsed_by_numpy(data):
    for path, size, _ in list_instances(data, "maxcut"):
        first, second, weights = np.loadtxt(path, int, skiprows=1).T
        x = np.random.default_rng(0).integers(2, size=size)
        cut = weights[x[first - 1] != x[second - 1]].sum()
        assert rofw.get_problem("maxcut", file=path).evaluate(x) == cut
